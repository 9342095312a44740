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
// Version 3 added blends, the cycles of dates, the noise and the trend. A model without those is still written as
// version 2.
constexpr int oldest_format_version = 2;
constexpr int model_format_version = 3;
constexpr std::size_t numbers_per_tree = 2 * (Tree::leaf_count - 1) + Tree::leaf_count;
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
  if (feature.cycle != nullptr) entry.update({{"cycle", feature.cycle->name}, {"date", feature.date}});
  return entry;
}

bool is_blend(const ModelData& model) {
  return std::ranges::any_of(model.members, [&](const Member& member) {
    return member.net != model.members[0].net || member.share != model.members[0].share;
  });
}

json describe(const ModelData& model) {
  const Architecture& net = model.members[0].net;
  std::vector<std::string> names(model.encoding.columns().size());
  std::ranges::transform(model.encoding.columns(), names.begin(), &Feature::name);
  json description{{"nets", model.members.size()},
                   {"sizes", net.sizes},
                   {"activation", name_in(activation_names, net.activation)},
                   {"output_activation", name_in(activation_names, net.output_activation)},
                   {"objective", name_in(objective_names, net.objective)},
                   {"classes", model.encoding.classes},
                   {"targets", model.encoding.targets},
                   {"conventions", io::describe(model.encoding.conventions, names)}};
  for (const Feature& feature : model.encoding.features) description["features"].push_back(describe(feature));
  if (!is_blend(model)) return description;
  for (const Member& member : model.members) {
    description["blend"].push_back({{"sizes", member.net.sizes},
                                    {"activation", name_in(activation_names, member.net.activation)},
                                    {"share", member.share}});
  }
  return description;
}

Scaling read_scaling(const json& entry) { return {entry.at("offset").get<double>(), entry.at("spread").get<double>()}; }

Feature read_feature(const json& entry, const std::vector<Feature>& earlier) {
  Feature feature{.name = entry.at("name").get<std::string>(), .has_gaps = entry.at("has_gaps").get<bool>()};
  if (entry.contains("categories")) {
    entry.at("categories").get_to(feature.categories);
    entry.at("has_rare_categories").get_to(feature.has_rare_categories);
  } else {
    feature.numbers = {read_scaling(entry), entry.at("least").get<double>(), entry.at("most").get<double>()};
    entry.at("is_date").get_to(feature.is_date);
  }
  const bool has_cycle = entry.contains("cycle");
  if (has_cycle) {
    const auto cycle = std::ranges::find(cycles, entry.at("cycle").get<std::string>(), &Cycle::name);
    entry.at("date").get_to(feature.date);
    if (cycle != cycles.end() && !feature.is_categorical() && feature.date < earlier.size() &&
        !earlier[feature.date].is_categorical() && earlier[feature.date].cycle == nullptr)
      feature.cycle = &*cycle;
  }
  require<InputError>(has_cycle ? feature.cycle != nullptr : earlier.empty() || earlier.back().cycle == nullptr,
                      "it is damaged: a cycle has no date.");
  return feature;
}

Encoding read_encoding(const json& description) {
  Encoding encoding{.conventions = io::read_conventions(description.at("conventions"))};
  description.at("classes").get_to(encoding.classes);
  description.at("targets").get_to(encoding.targets);
  for (const json& entry : description.at("features"))
    encoding.features.push_back(read_feature(entry, encoding.features));
  return encoding;
}

// `own` has the net's sizes and activation.
Architecture read_architecture(const json& description, const json& own, const Encoding& encoding) {
  Architecture net{own.at("sizes").get<std::vector<int>>(),
                   from_name<Activation>(activation_names, own.at("activation")),
                   from_name<Activation>(activation_names, description.at("output_activation")),
                   from_name<Objective>(objective_names, description.at("objective"))};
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
  return net;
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
  const auto& [net, transform, weights, share] = model.members[number];
  const double* next = weights.data();
  for_each_layer_tensor(net, [&](const std::string& name, const Shape& shape) {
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

void write_noise(io::Safetensors& file, const NoiseModel& noise, std::size_t target) {
  Numbers numbers;
  for (const Tree& tree : noise.log_size) {
    for (const Split& split : tree.splits) numbers.insert(numbers.end(), {1.0 * split.column, split.threshold});
    numbers.insert(numbers.end(), tree.leaves.begin(), tree.leaves.end());
  }
  if (!numbers.empty())
    file.tensors[formatted("noise.{}.trees", target)] =
        make_tensor<double>({noise.log_size.size(), numbers_per_tree}, numbers.data());
  file.tensors[formatted("noise.{}.residuals", target)] =
      make_tensor<double>({noise.residuals.size()}, noise.residuals.data());
  if (!noise.drift) return;
  numbers = {1.0 * noise.drift->feature, noise.drift->latest, noise.drift->step};
  numbers.insert(numbers.end(), noise.drift->deviations.begin(), noise.drift->deviations.end());
  file.tensors[formatted("noise.{}.drift", target)] = make_tensor<double>({numbers.size()}, numbers.data());
}

void write_trend(io::Safetensors& file, const Trend& trend) {
  Numbers numbers;
  for (const auto& [feature, from, to, rises] : trend) {
    numbers.insert(numbers.end(), {1.0 * feature, from, to});
    numbers.insert(numbers.end(), rises.begin(), rises.end());
  }
  if (!trend.empty())
    file.tensors["trend"] = make_tensor<double>({trend.size(), numbers.size() / trend.size()}, numbers.data());
}

// Takes the tensors whose names have one beginning out of a file.
class TensorReader {
 public:
  TensorReader(io::Safetensors& file, std::string stem) : file_(file), stem_(std::move(stem)) {}

  // 0 if it is absent.
  std::size_t length(const std::string& name) const {
    const auto found = file_.tensors.find(stem_ + name);
    if (found == file_.tensors.end() || found->second.shape.empty()) return 0;
    return std::min(found->second.shape[0], found->second.bytes.size());
  }

  template <class Real>
  Numbers take(const std::string& name, const Shape& shape) {
    const auto found = file_.tensors.extract(stem_ + name);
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

 private:
  io::Safetensors& file_;
  std::string stem_;
};

bool all_finite(std::span<const double> numbers) {
  return std::ranges::all_of(numbers, [](double number) { return std::isfinite(number); });
}

Weights read_weights(TensorReader& tensors, const Architecture& net, bool is_double) {
  Weights all;
  for_each_layer_tensor(net, [&](const std::string& name, const Shape& shape) {
    const Numbers numbers = is_double ? tensors.take<double>(name, shape) : tensors.take<float>(name, shape);
    all.insert(all.end(), numbers.begin(), numbers.end());
  });
  require<InputError>(all_finite(all), "it is damaged: a weight is not finite.");
  return all;
}

InputTransform read_transform(TensorReader& tensors, const Architecture& net, const Encoding& encoding) {
  InputTransform transform;
  const Numbers rules = tensors.take<double>("inputs", {static_cast<std::size_t>(net.inputs()), numbers_per_rule});
  for (std::size_t at = 0; at < rules.size(); at += numbers_per_rule) {
    require<InputError>(rules[at] >= 0 && rules[at] < static_cast<double>(encoding.features.size()),
                        "it is damaged: an input has no feature.");
    transform.inputs.push_back(
        {static_cast<int>(rules[at]), {rules[at + 1], rules[at + 2], rules[at + 3], rules[at + 4]}});
  }
  if (encoding.task() == Task::classification) return transform;
  const Numbers scalings = tensors.take<double>("targets", {encoding.targets.size(), 2});
  for (std::size_t at = 0; at < scalings.size(); at += 2) transform.targets.push_back({scalings[at], scalings[at + 1]});
  return transform;
}

Drift read_drift(TensorReader& tensors, const std::vector<Feature>& features) {
  Drift drift;
  const Numbers numbers = tensors.take<double>("drift", {3 + drift.deviations.size()});
  require<InputError>(all_finite(numbers) && numbers[0] >= Drift::no_feature &&
                          numbers[0] < static_cast<double>(features.size()) && numbers[2] > 0,
                      "it is damaged: its drift cannot be read.");
  drift = {static_cast<int>(numbers[0]), numbers[1], numbers[2]};
  std::ranges::copy(std::span(numbers).subspan(3), drift.deviations.begin());
  return drift;
}

NoiseModel read_noise(TensorReader tensors, const std::vector<Feature>& features) {
  NoiseModel noise{Forest(tensors.length("trees")), tensors.take<double>("residuals", {tensors.length("residuals")})};
  bool is_sound = !noise.residuals.empty() && all_finite(noise.residuals) && std::ranges::is_sorted(noise.residuals);
  const Numbers numbers =
      noise.log_size.empty() ? Numbers() : tensors.take<double>("trees", {noise.log_size.size(), numbers_per_tree});
  const double* next = numbers.data();
  for (Tree& tree : noise.log_size) {
    for (Split& split : tree.splits) {
      is_sound = is_sound && next[0] >= Split::none && next[0] <= static_cast<double>(features.size());
      split = {.column = is_sound ? static_cast<int>(next[0]) : Split::none, .threshold = next[1]};
      split.is_category =
          split.column >= 0 && split.column < std::ssize(features) && features[split.column].is_categorical();
      next += 2;
    }
    for (double& leaf : tree.leaves) leaf = *next++;
    is_sound = is_sound && all_finite(tree.leaves);
  }
  require<InputError>(is_sound, "it is damaged: its intervals cannot be read.");
  if (tensors.length("drift") > 0) noise.drift = read_drift(tensors, features);
  return noise;
}

Trend read_trend(TensorReader tensors, const Encoding& encoding) {
  const std::size_t width = 3 + encoding.targets.size();
  const Numbers numbers = tensors.take<double>("trend", {tensors.length("trend"), width});
  Trend trend;
  for (std::size_t at = 0; at < numbers.size(); at += width) {
    const std::span row = std::span(numbers).subspan(at, width);
    require<InputError>(
        all_finite(row) && row[0] >= 0 && row[0] < static_cast<double>(encoding.columns().size()) && row[1] != row[2],
        "it is damaged: its trend cannot be read.");
    trend.push_back({static_cast<int>(row[0]), row[1], row[2], {row.begin() + 3, row.end()}});
  }
  return trend;
}

ModelData read_model(const json& description, io::Safetensors& file) {
  ModelData model{read_encoding(description)};
  const auto first = file.tensors.find("nets.0.layers.0.bias");
  model.is_double = first != file.tensors.end() && first->second.dtype == "F64";
  for (std::size_t number = 0; number < description.at("nets").get<std::size_t>(); ++number) {
    const json& own = description.contains("blend") ? description.at("blend").at(number) : description;
    const Architecture net = read_architecture(description, own, model.encoding);
    const double share = own.value("share", 1.0);
    require<InputError>(share >= 1e-9 && share <= 1, "it is damaged: a net's share is impossible.");
    TensorReader tensors(file, formatted("nets.{}.", number));
    model.members.push_back(
        {net, read_transform(tensors, net, model.encoding), read_weights(tensors, net, model.is_double), share});
  }
  if (model.encoding.task() == Task::regression && file.tensors.contains("noise.0.residuals")) {
    for (std::size_t target = 0; target < model.encoding.targets.size(); ++target)
      model.noise.push_back(read_noise({file, formatted("noise.{}.", target)}, model.encoding.features));
  }
  if (model.encoding.task() == Task::regression && file.tensors.contains("trend"))
    model.trend = read_trend({file, ""}, model.encoding);
  require<InputError>(file.tensors.empty() && !model.members.empty(),
                      "it is damaged: it has the wrong number of tensors.");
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
  for (std::size_t target = 0; target < model.noise.size(); ++target) write_noise(file, model.noise[target], target);
  write_trend(file, model.trend);
  const bool fits_oldest =
      !is_blend(model) && model.noise.empty() && model.trend.empty() && model.encoding.features.back().cycle == nullptr;
  std::string description;
  try {
    description = describe(model).dump();
  } catch (const json::type_error&) {
    throw InputError("the model cannot be saved: a column's name or a label is not valid UTF-8.");
  }
  file.metadata = {{"format", model_format_name},
                   {"format_version", std::to_string(fits_oldest ? oldest_format_version : model_format_version)},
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
  require<InputError>(version == model_format_version || version == oldest_format_version,
                      "it is damaged: its format version cannot be read.");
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
