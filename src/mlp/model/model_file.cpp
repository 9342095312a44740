// The model file. Every later release must open what this writes, so the names here never change.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>

#include "core/checksum.hpp"
#include "core/format.hpp"
#include "core/require.hpp"
#include "core/text.hpp"
#include "io/conventions_json.hpp"
#include "io/json_depth.hpp"
#include "io/safetensors.hpp"
#include "kernfit/error.hpp"
#include "mlp/model/model_data.hpp"
#include "mlp/options/names.hpp"

namespace kernfit::mlp {
namespace {

using nlohmann::json;

constexpr const char* model_format_name = "kernfit-mlp";
constexpr int model_format_version = 2;
constexpr std::size_t numbers_per_rule = 5;

// In the order of its enumeration.
constexpr std::array objective_names{"squared", "absolute", "huber", "poisson", "logistic", "softmax"};

template <class Enum, class Names>
Enum from_name(const Names& names, const json& name) {
  const auto found = std::ranges::find(names, name.get<std::string>());
  require<InputError>(found != names.end(), "it is damaged: it names an unknown activation or loss.");
  return static_cast<Enum>(found - names.begin());
}

json describe(const Feature& feature) {
  json entry{{"name", feature.name}, {"has_gaps", feature.has_gaps}};
  entry.update(feature.is_categorical()
                   ? json{{"categories", feature.categories}, {"has_rare_categories", feature.has_rare_categories}}
                   : json{{"offset", feature.numbers.storage.offset},
                          {"spread", feature.numbers.storage.spread},
                          {"least", feature.numbers.least},
                          {"most", feature.numbers.most},
                          {"is_date", feature.is_date}});
  return entry;
}

json describe(const ModelData& model) {
  std::vector<std::string> names(model.encoding.features.size());
  std::ranges::transform(model.encoding.features, names.begin(), &Feature::name);
  json description{{"nets", model.members.size()},
                   {"sizes", model.net.sizes},
                   {"activation", name_in(activation_names, model.net.activation)},
                   {"output_activation", name_in(activation_names, model.net.output_activation)},
                   {"objective", name_in(objective_names, model.net.objective)},
                   {"classes", model.encoding.classes},
                   {"targets", model.encoding.targets},
                   {"conventions", io::describe(model.encoding.conventions, names)}};
  for (const Feature& feature : model.encoding.features) description["features"].push_back(describe(feature));
  return description;
}

Scaling read_scaling(const json& entry) { return {entry.at("offset").get<double>(), entry.at("spread").get<double>()}; }

Feature read_feature(const json& entry) {
  Feature feature{.name = entry.at("name").get<std::string>(), .has_gaps = entry.at("has_gaps").get<bool>()};
  if (entry.contains("categories")) {
    entry.at("categories").get_to(feature.categories);
    entry.at("has_rare_categories").get_to(feature.has_rare_categories);
  } else {
    feature.numbers = {read_scaling(entry), entry.at("least").get<double>(), entry.at("most").get<double>()};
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
  description.at("targets").get_to(encoding.targets);
  for (const json& entry : description.at("features")) encoding.features.push_back(read_feature(entry));

  const Architecture& net = model.net;
  require<InputError>(net.layers() >= 1 && net.layers() <= max_layers && std::ranges::min(net.sizes) > 0 &&
                          std::cmp_less_equal(std::ranges::max(net.sizes), max_parameters) &&
                          net.parameters() <= max_parameters,
                      "it is damaged: its layer sizes are impossible.");
  const std::size_t classes = encoding.classes.size();
  const bool objective_fits = net.objective == Objective::logistic  ? classes == 2
                              : net.objective == Objective::softmax ? classes > 2
                                                                    : classes == 0;
  require<InputError>(
      objective_fits && (classes == 0 || encoding.targets.size() == 1) && net.outputs() == encoding.outputs(),
      "it is damaged: its encoding does not fit its net.");
  return model;
}

using Shape = std::vector<std::size_t>;
using Numbers = std::vector<double>;

// Calls `visit(name, shape)` for each of a net's weights and biases, in the order of `Weights`.
template <class Visit>
void for_each_layer_tensor(const Architecture& net, const Visit& visit) {
  for (int layer = 0; layer < net.layers(); ++layer) {
    const std::size_t inputs = net.sizes[layer];
    const std::size_t outputs = net.sizes[layer + 1];
    visit(formatted("layers.{}.weight", layer), Shape{inputs, outputs});
    visit(formatted("layers.{}.bias", layer), Shape{outputs});
  }
}

std::size_t size_of(const Shape& shape) { return shape[0] * (shape.size() > 1 ? shape[1] : 1); }

template <class Real>
io::Tensor make_tensor(const Shape& shape, const double* values) {
  const std::vector<Real> stored(values, values + size_of(shape));
  return {sizeof(Real) == 8 ? "F64" : "F32",
          shape,
          {reinterpret_cast<const char*>(stored.data()), stored.size() * sizeof(Real)}};
}

void write_member(io::Safetensors& file, const ModelData& model, std::size_t number) {
  const auto tensor = [&](const std::string& name) -> io::Tensor& {
    return file.tensors[formatted("nets.{}.{}", number, name)];
  };
  const auto& [transform, weights] = model.members[number];
  const double* next = weights.data();
  for_each_layer_tensor(model.net, [&](const std::string& name, const Shape& shape) {
    tensor(name) = (model.is_double ? make_tensor<double> : make_tensor<float>)(shape, next);
    next += size_of(shape);
  });
  Numbers numbers;
  for (const auto& [column, rule] : transform.inputs) {
    numbers.insert(numbers.end(), {1.0 * column, rule.offset, rule.gain, rule.limit, rule.if_missing});
  }
  tensor("inputs") = make_tensor<double>({transform.inputs.size(), numbers_per_rule}, numbers.data());
  numbers.clear();
  for (const Scaling& scaling : transform.targets) numbers.insert(numbers.end(), {scaling.offset, scaling.spread});
  if (!numbers.empty()) tensor("targets") = make_tensor<double>({transform.targets.size(), 2}, numbers.data());
}

// Takes one net's tensors out of a file.
class MemberReader {
 public:
  MemberReader(io::Safetensors& file, const ModelData& model, std::size_t number)
      : file_(file), model_(model), number_(number) {}

  Weights weights() {
    Weights all;
    for_each_layer_tensor(model_.net, [&](const std::string& name, const Shape& shape) {
      const Numbers numbers = model_.is_double ? take<double>(name, shape) : take<float>(name, shape);
      all.insert(all.end(), numbers.begin(), numbers.end());
    });
    require<InputError>(std::ranges::all_of(all, [](double weight) { return std::isfinite(weight); }),
                        "it is damaged: a weight is not finite.");
    return all;
  }

  InputTransform transform() {
    InputTransform transform;
    const Numbers rules = take<double>("inputs", {static_cast<std::size_t>(model_.net.inputs()), numbers_per_rule});
    for (std::size_t at = 0; at < rules.size(); at += numbers_per_rule) {
      require<InputError>(rules[at] >= 0 && rules[at] < static_cast<double>(model_.encoding.features.size()),
                          "it is damaged: an input has no feature.");
      transform.inputs.push_back(
          {static_cast<int>(rules[at]), {rules[at + 1], rules[at + 2], rules[at + 3], rules[at + 4]}});
    }
    if (model_.encoding.task() == Task::classification) return transform;
    const Numbers scalings = take<double>("targets", {model_.encoding.targets.size(), 2});
    for (std::size_t at = 0; at < scalings.size(); at += 2)
      transform.targets.push_back({scalings[at], scalings[at + 1]});
    return transform;
  }

 private:
  template <class Real>
  Numbers take(const std::string& name, const Shape& shape) {
    const auto found = file_.tensors.extract(formatted("nets.{}.{}", number_, name));
    require<InputError>(
        found && found.mapped().shape == shape && found.mapped().dtype == (sizeof(Real) == 8 ? "F64" : "F32"),
        "it is damaged: its tensors do not fit its net.");
    const std::string& bytes = found.mapped().bytes;
    require<InputError>(bytes.size() == size_of(shape) * sizeof(Real), "it is damaged: a tensor has the wrong length.");
    std::vector<Real> stored(size_of(shape));
    std::memcpy(stored.data(), bytes.data(), bytes.size());
    require<InputError>(std::ranges::none_of(stored, [](Real number) { return std::isnan(number); }),
                        "it is damaged: a tensor holds a NaN.");
    return {stored.begin(), stored.end()};
  }

  io::Safetensors& file_;
  const ModelData& model_;
  std::size_t number_;
};

ModelData read_model(const json& description, io::Safetensors& file) {
  ModelData model = read_description(description);
  const auto first = file.tensors.find("nets.0.layers.0.bias");
  model.is_double = first != file.tensors.end() && first->second.dtype == "F64";
  for (std::size_t number = 0; number < description.at("nets").get<std::size_t>(); ++number) {
    MemberReader reader(file, model, number);
    model.members.push_back({reader.transform(), reader.weights()});
  }
  require<InputError>(file.tensors.empty() && !model.members.empty(),
                      "it is damaged: it has the wrong number of tensors.");
  require<InputError>(std::cmp_equal(model.members[0].transform.inputs.size(), model.net.inputs()),
                      "it is damaged: its encoding does not fit its net.");
  return model;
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
  for (std::size_t number = 0; number < model.members.size(); ++number) write_member(file, model, number);
  std::string description;
  try {
    description = describe(model).dump();
  } catch (const json::type_error&) {
    throw InputError("the model cannot be saved: a column's name or a label is not valid UTF-8.");
  }
  file.metadata = {{"format", model_format_name},
                   {"format_version", std::to_string(model_format_version)},
                   {"checksum", checksum_of(description, file)},
                   {"model", description}};
  return io::encode_safetensors(file);
}

ModelData decode_model(std::string_view bytes) {
  io::Safetensors file = io::decode_safetensors(bytes);
  if (file.metadata["format"] != model_format_name) throw InputError("it was not written by kernfit train.");
  const std::optional<double> version = text_number(file.metadata["format_version"]);
  if (version > model_format_version) {
    throw InputError(formatted("it has format version {}, and this kernfit reads up to {}. Use a newer kernfit.",
                               version.value_or(0), model_format_version));
  }
  require<InputError>(version == model_format_version, "it is damaged: its format version cannot be read.");
  const std::string& description = file.metadata["model"];
  require<InputError>(file.metadata["checksum"] == checksum_of(description, file),
                      "it is damaged: its checksum is wrong.");
  require<InputError>(!io::is_too_deep(description), "it is damaged: its description cannot be read.");
  try {
    return read_model(json::parse(description), file);
  } catch (const json::exception&) {
    throw InputError("it is damaged: its description cannot be read.");
  }
}

}  // namespace kernfit::mlp
