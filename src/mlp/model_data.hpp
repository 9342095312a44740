// What a Model holds, its file, and its outputs.
#pragma once

#include <string_view>

#include "mlp/encoding.hpp"
#include "mlp/net.hpp"
#include "runtime/devices.hpp"

namespace kernfit::mlp {

struct ModelData {
  Encoding encoding;
  Architecture net;
  Weights weights;
  // Whether it is stored and evaluated in f64, not f32.
  bool is_double = false;

  Model into_model() && { return Model(std::make_shared<const ModelData>(std::move(*this))); }
};

// docs/stored-files.md describes the format.
std::string encode_model(const ModelData& model);
// Throws InputError with a cause that completes "the file cannot be opened: ...".
ModelData decode_model(std::string_view bytes);

// Row-major: for each row, its targets in their own units, or the probability of each class.
struct Outputs {
  std::size_t columns = 0;
  std::vector<double> values;

  std::span<const double> row(std::size_t index) const { return std::span(values).subspan(index * columns, columns); }
  int likeliest_class(std::size_t index) const;
};

Outputs predict_rows(const ModelData& model, const Table& table, const RowList& rows, const Device& device,
                     std::vector<std::string>& notes);

}  // namespace kernfit::mlp
