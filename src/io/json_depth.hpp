#pragma once

#include <nlohmann/json.hpp>

#include "io/limits.hpp"

namespace kernfit::io {

// No file of ours is nested so deeply. This pass keeps nothing: one that did would take quadratic time on long arrays.
inline bool is_too_deep(std::string_view text) try {
  const auto watch = [](int depth, auto&&...) { return depth > most_json_depth ? throw std::length_error("") : false; };
  std::ignore = nlohmann::json::parse(text, watch, false);
  return false;
} catch (const std::length_error&) {
  return true;
}

}  // namespace kernfit::io
