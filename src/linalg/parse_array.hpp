#pragma once

#include "kernfit/array.hpp"

namespace kernfit::linalg {

// `read_array` for bytes that have been read already.
ArrayFile parse_array(const std::string& bytes, const std::string& source, std::optional<DType> text_type,
                      const ReadOptions& options);

}  // namespace kernfit::linalg
