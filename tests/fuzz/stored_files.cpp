// Checksums are mended first, or hardly any input would get past them.
#include <cmath>

#include "core/checksum.hpp"
#include "fit/report/curve_data.hpp"
#include "fuzz/targets.hpp"
#include "io/safetensors.hpp"
#include "mlp/model/model_data.hpp"
#include "support/scratch.hpp"

namespace kernfit::fuzz {
namespace {

std::string with_model_checksum(const std::string& bytes) {
  io::Safetensors file = io::decode_safetensors(bytes);
  Checksum sum;
  sum.add(file.metadata["model"]);
  for (const auto& [name, tensor] : file.tensors) sum.add(tensor.bytes);
  file.metadata["checksum"] = sum.text();
  return io::encode_safetensors(file);
}

std::string resealed(std::string text) {
  const std::string key = R"(,"checksum":")";
  const std::size_t place = text.rfind(key);
  if (place == std::string::npos) return text;
  text.resize(place);
  return text + key + Checksum().add(text).text() + "\"}";
}

}  // namespace

void model(const std::string& bytes) {
  if (fitting::looks_like_curve(bytes)) {
    const Curve curve = Curve::from_bytes(bytes);
    Curve::from_bytes(curve.to_bytes()).predict(small_table());
    return;
  }
  const Model net = Model::from_bytes(with_model_checksum(bytes));
  Table rows;
  for (const std::string& name : net.features()) rows.columns.push_back(Column::of_numbers(name, {2e9, NAN}));
  const bool has_classes = net.task() == Task::classification;
  net.predict(rows, {.probabilities = has_classes, .spread = net.nets() > 1, .compute = one_thread()});
  net.gradient(rows, 1);
  const std::vector<mlp::NoiseModel>& noise = mlp::ModelData::of(net).noise;
  if (!noise.empty()) net.predict(rows, {.compute = one_thread(), .interval = noise[0].highest_level()});
}

void checkpoint(const std::string& bytes) {
  static const testing::Scratch folder;
  const auto path = folder.write("saved.json", resealed(bytes));
  if (bytes.find("kernfit-shard") != std::string::npos) {
    const Shards shards({path});
    FitOptions options = shards.options();
    options.compute = one_thread();
    shards.merge(options);
  } else if (bytes.find("kernfit-tune") != std::string::npos) {
    const TrainOptions training{
        .target = "y", .recipe = Recipe::plain, .hidden = {{2}}, .epochs = 2, .compute = one_thread()};
    tune(small_table(), {.training = training, .folds = 2, .checkpoint = path, .train_winner = false});
  } else if (!bytes.empty()) {
    fit(small_table(), Formula("y ~ a*exp(-b*x)"), {{"a", 0, 10, 6}, {"b", 0, 1, 5}},
        {.polish = false, .compute = one_thread(), .checkpoint = path});
  }
}

}  // namespace kernfit::fuzz
