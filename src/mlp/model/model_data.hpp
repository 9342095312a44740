// What a Model holds, and its file.
#pragma once

#include <string_view>

#include "mlp/data/encoding.hpp"
#include "mlp/net/architecture.hpp"

namespace kernfit::mlp {

struct Member {
  InputTransform transform;
  Weights weights;
};

struct ModelData {
  Encoding encoding;
  Architecture net;
  // At least one.
  std::vector<Member> members;
  // Whether it is stored and evaluated in f64, not f32.
  bool is_double = false;

  static Model as_model(std::shared_ptr<const ModelData> data) { return Model(std::move(data)); }
  static const ModelData& of(const Model& model) { return *model.data_; }
};

// docs/stored-files.md describes the format.
std::string encode_model(const ModelData& model);
// Throws InputError with a cause that completes "the file cannot be opened: ...".
ModelData decode_model(std::string_view bytes);

}  // namespace kernfit::mlp
