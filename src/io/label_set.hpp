// Numbering the distinct cells of a column.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace kernfit::io {

// Strings numbered in order of appearance. They share one buffer, so that adding one does not allocate.
class LabelSet {
 public:
  std::size_t size() const { return ends_.size(); }
  std::string_view letters() const { return letters_; }

  std::string_view operator[](std::size_t code) const {
    const std::size_t start = code == 0 ? 0 : ends_[code - 1];
    return {letters_.data() + start, ends_[code] - start};
  }

  // The number of `label`, which is added if it is new.
  std::int32_t code_of(std::string_view label) {
    if (size() * 2 >= slots_.size()) grow();
    std::int32_t& slot = slot_of(label);
    if (slot == unused) {
      slot = static_cast<std::int32_t>(size());
      letters_ += label;
      ends_.push_back(letters_.size());
    }
    return slot;
  }

 private:
  static constexpr std::int32_t unused = -1;

  std::int32_t& slot_of(std::string_view label) {
    const std::size_t mask = slots_.size() - 1;
    std::size_t index = std::hash<std::string_view>{}(label)&mask;
    while (slots_[index] != unused && (*this)[slots_[index]] != label) index = (index + 1) & mask;
    return slots_[index];
  }

  void grow() {
    slots_.assign(std::max<std::size_t>(16, slots_.size() * 4), unused);
    for (std::size_t code = 0; code < size(); ++code) slot_of((*this)[code]) = static_cast<std::int32_t>(code);
  }

  std::string letters_;
  std::vector<std::size_t> ends_;
  // An open-addressed hash table whose size is a power of two.
  std::vector<std::int32_t> slots_;
};

}  // namespace kernfit::io
