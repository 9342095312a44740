#pragma once

#include <algorithm>
#include <string>
#include <vector>

namespace kernfit::mlp {

// For a note that each of many nets or settings might add.
inline void note_once(std::vector<std::string>& notes, const std::string& text) {
  if (std::ranges::find(notes, text) == notes.end()) notes.push_back(text);
}

}  // namespace kernfit::mlp
