#pragma once

#include <string_view>

#include "io/limits.hpp"

namespace kernfit::io {

// No file of ours is nested so deeply, and one that is must not reach the JSON library.
inline bool is_too_deep(std::string_view json) {
  int depth = 0;
  bool is_quoted = false;
  for (std::size_t at = 0; at < json.size() && depth >= 0 && depth <= most_json_depth; ++at) {
    const char letter = json[at];
    if (letter == '\\') ++at;
    if (letter == '"') is_quoted = !is_quoted;
    if (!is_quoted) depth += letter == '[' || letter == '{' ? 1 : letter == ']' || letter == '}' ? -1 : 0;
  }
  return depth > most_json_depth;
}

}  // namespace kernfit::io
