// The model file. Every later release must open what this writes, so the names here never change.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>

#include "core/checksum.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "io/conventions_json.hpp"
#include "io/safetensors.hpp"
#include "mlp/model_data.hpp"

namespace kernfit::mlp {
namespace {

using nlohmann::json;

constexpr const char* format_name = "kernfit-mlp";
constexpr int format_version = 1;

// In the order of their enumerations.
constexpr std::array activation_names{"identity", "relu", "tanh", "sigmoid", "gelu", "silu"};
constexpr std::array objective_names{"squared", "absolute", "huber", "poisson", "logistic", "softmax"};

void require(bool holds, std::string_view what) {
  if (!holds) throw InputError(formatted("it is damaged: {}.", what));
}

template <class Enum, class Names>
Enum from_name(const Names& names, const json& name) {
  const auto found = std::ranges::find(names, name.get<std::string>());
  require(found != names.end(), "it names an unknown activation or loss");
  return static_cast<Enum>(found - names.begin());
}

json describe(const Feature& feature) {
  json entry{{"name", feature.name}, {"marks_missing", feature.marks_missing}};
  entry.update(feature.is_categorical()
                   ? json{{"categories", feature.categories}, {"has_rare_categories", feature.has_rare_categories}}
                   : json{{"offset", feature.scaling.offset},
                          {"spread", feature.scaling.spread},
                          {"fill", feature.fill},
                          {"least", feature.least},
                          {"most", feature.most},
                          {"is_date", feature.is_date}});
  return entry;
}

json describe(const ModelData& model) {
  json description{{"sizes", model.net.sizes},
                   {"activation", activation_names.at(static_cast<std::size_t>(model.net.activation))},
                   {"output_activation", activation_names.at(static_cast<std::size_t>(model.net.output_activation))},
                   {"objective", objective_names.at(static_cast<std::size_t>(model.net.objective))},
                   {"classes", model.encoding.classes},
                   {"conventions", io::describe(model.encoding.conventions)}};
  for (const Feature& feature : model.encoding.features) description["features"].push_back(describe(feature));
  for (const Target& target : model.encoding.targets) {
    description["targets"].push_back(
        {{"name", target.name}, {"offset", target.scaling.offset}, {"spread", target.scaling.spread}});
  }
  return description;
}

Scaling read_scaling(const json& entry) { return {entry.at("offset").get<double>(), entry.at("spread").get<double>()}; }

Feature read_feature(const json& entry) {
  Feature feature{.name = entry.at("name").get<std::string>(), .marks_missing = entry.at("marks_missing").get<bool>()};
  if (entry.contains("categories")) {
    entry.at("categories").get_to(feature.categories);
    entry.at("has_rare_categories").get_to(feature.has_rare_categories);
  } else {
    feature.scaling = read_scaling(entry);
    entry.at("fill").get_to(feature.fill);
    entry.at("least").get_to(feature.least);
    entry.at("most").get_to(feature.most);
    entry.at("is_date").get_to(feature.is_date);
  }
  return feature;
}

ModelData read_description(const json& description) {
  ModelData model{.net = {description.at("sizes").get<std::vector<int>>(),
                          from_name<Activation>(activation_names, description.at("activation")),
                          from_name<Activation>(activation_names, description.at("output_activation")),
                          from_name<Objective>(objective_names, description.at("objective"))}};
  Encoding& encoding = model.encoding;
  encoding.conventions = io::read_conventions(description.at("conventions"));
  description.at("classes").get_to(encoding.classes);
  for (const json& entry : description.at("features")) encoding.features.push_back(read_feature(entry));
  for (const json& entry : description.at("targets")) {
    encoding.targets.push_back({entry.at("name").get<std::string>(), read_scaling(entry)});
  }

  const Architecture& net = model.net;
  require(net.layers() >= 1 && net.layers() <= max_layers && std::ranges::min(net.sizes) > 0 &&
              std::cmp_less_equal(std::ranges::max(net.sizes), max_parameters) && net.parameters() <= max_parameters,
          "its layer sizes are impossible");
  const std::size_t classes = encoding.classes.size();
  const bool objective_fits = net.objective == Objective::logistic  ? classes == 2
                              : net.objective == Objective::softmax ? classes > 2
                                                                    : classes == 0;
  require(objective_fits && (classes == 0 || encoding.targets.size() == 1) && net.inputs() == encoding.inputs() &&
              net.outputs() == encoding.outputs(),
          "its encoding does not fit its net");
  return model;
}

// Calls `visit(name, shape, start in Weights, count)` for each tensor, in the order of `Weights`.
template <class Visit>
void for_each_tensor(const Architecture& net, const Visit& visit) {
  for (int layer = 0; layer < net.layers(); ++layer) {
    const std::size_t inputs = net.sizes[layer];
    const std::size_t outputs = net.sizes[layer + 1];
    const std::string prefix = formatted("nets.0.layers.{}.", layer);
    visit(prefix + "weight", std::vector{inputs, outputs}, net.offset(layer), inputs * outputs);
    visit(prefix + "bias", std::vector{outputs}, net.offset(layer) + inputs * outputs, outputs);
  }
}

template <class Real>
std::string to_bytes(std::span<const double> values) {
  const std::vector<Real> stored(values.begin(), values.end());
  return {reinterpret_cast<const char*>(stored.data()), stored.size() * sizeof(Real)};
}

template <class Real>
void append_numbers(Weights& weights, const std::string& bytes, std::size_t count) {
  require(bytes.size() == count * sizeof(Real), "a tensor has the wrong length");
  std::vector<Real> stored(count);
  std::memcpy(stored.data(), bytes.data(), bytes.size());
  weights.insert(weights.end(), stored.begin(), stored.end());
}

void read_weights(ModelData& model, const io::Safetensors& file) {
  require(std::cmp_equal(file.tensors.size(), 2 * model.net.layers()), "it has the wrong number of tensors");
  model.is_double = file.tensors.begin()->second.dtype == "F64";
  for_each_tensor(model.net, [&](const std::string& name, const auto& shape, std::size_t, std::size_t count) {
    const auto found = file.tensors.find(name);
    require(found != file.tensors.end() && found->second.shape == shape &&
                found->second.dtype == (model.is_double ? "F64" : "F32"),
            "its tensors do not fit its net");
    (model.is_double ? append_numbers<double> : append_numbers<float>)(model.weights, found->second.bytes, count);
  });
  require(std::ranges::all_of(model.weights, [](double weight) { return std::isfinite(weight); }),
          "a weight is not finite");
}

std::string checksum_of(const std::string& description, const io::Safetensors& file) {
  Checksum sum;
  sum.add(description);
  for (const auto& [name, tensor] : file.tensors) sum.add(tensor.bytes);
  return sum.text();
}

}  // namespace

std::string encode_model(const ModelData& model) {
  io::Safetensors file;
  for_each_tensor(model.net, [&](const std::string& name, const auto& shape, std::size_t start, std::size_t count) {
    const auto values = std::span(model.weights).subspan(start, count);
    file.tensors[name] = model.is_double ? io::Tensor{"F64", shape, to_bytes<double>(values)}
                                         : io::Tensor{"F32", shape, to_bytes<float>(values)};
  });
  std::string description;
  try {
    description = describe(model).dump();
  } catch (const json::type_error&) {
    throw InputError("the model cannot be saved: a column's name or a label is not valid UTF-8.");
  }
  file.metadata = {{"format", format_name},
                   {"format_version", std::to_string(format_version)},
                   {"checksum", checksum_of(description, file)},
                   {"model", description}};
  return io::encode_safetensors(file);
}

ModelData decode_model(std::string_view bytes) {
  io::Safetensors file = io::decode_safetensors(bytes);
  if (file.metadata["format"] != format_name) throw InputError("it was not written by kernfit train.");
  const std::optional<double> version = text_number(file.metadata["format_version"]);
  if (version > format_version) {
    throw InputError(formatted("it has format version {}, and this kernfit reads up to {}. Use a newer kernfit.",
                               version.value_or(0), format_version));
  }
  require(version == format_version, "its format version cannot be read");
  const std::string& description = file.metadata["model"];
  require(file.metadata["checksum"] == checksum_of(description, file), "its checksum is wrong");
  try {
    ModelData model = read_description(json::parse(description));
    read_weights(model, file);
    return model;
  } catch (const json::exception&) {
    throw InputError("it is damaged: its description cannot be read.");
  }
}

}  // namespace kernfit::mlp
