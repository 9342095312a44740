// What a Model holds, and its file.
#pragma once

#include <string_view>

#include "mlp/data/encoding.hpp"
#include "mlp/model/noise.hpp"
#include "mlp/model/trend.hpp"
#include "mlp/net/architecture.hpp"

namespace kernfit::mlp {

// The nets of a model differ at most in their inputs, hidden layers and hidden activation.
struct Member {
  Architecture net;
  InputTransform transform;
  Weights weights;
  // Its part in a prediction. Only the ratios matter.
  double share = 1;
};

struct ModelData {
  Encoding encoding;
  // At least one. Those with one architecture and share stand together, the largest such part first.
  std::vector<Member> members;
  // Whether it is stored and evaluated in f64, not f32.
  bool is_double = false;
  // One for each regression target, or none.
  std::vector<NoiseModel> noise;
  Trend trend;

  static Model as_model(std::shared_ptr<const ModelData> data) { return Model(std::move(data)); }
  static const ModelData& of(const Model& model) { return *model.data_; }
};

// docs/stored-files.md describes the format.
std::string encode_model(const ModelData& model);
// Throws InputError with a cause that completes "the file cannot be opened: ...".
ModelData decode_model(std::string_view bytes);

}  // namespace kernfit::mlp
