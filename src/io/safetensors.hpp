// The safetensors container: a 64-bit length, a JSON header of that length, then the tensors' bytes.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace kernfit::io {

struct Tensor {
  // "F32", "F64", ...
  std::string dtype;
  std::vector<std::size_t> shape;
  // Little-endian and row-major.
  std::string bytes;
};

struct Safetensors {
  std::map<std::string, std::string> metadata;
  std::map<std::string, Tensor> tensors;
};

std::string encode_safetensors(const Safetensors& file);
// Throws InputError with a cause that completes "the file cannot be opened: ...".
Safetensors decode_safetensors(std::string_view bytes);

}  // namespace kernfit::io
