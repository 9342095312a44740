// A matrix from delimited text.
#pragma once

#include "kernfit/array.hpp"

namespace kernfit::linalg {

ArrayFile parse_text_matrix(const std::string& bytes, const std::string& source, std::optional<DType> type,
                            const ReadOptions& options);

}  // namespace kernfit::linalg
