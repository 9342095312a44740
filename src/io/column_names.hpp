// Giving columns distinct names, and finding them again.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/text.hpp"
#include "kernfit/table.hpp"

namespace kernfit::io {

// The index of the item called `name`, by the rule of `Table::find`.
template <class Item, class NameOf = std::identity>
std::optional<std::size_t> find_name(std::string_view name, const std::vector<Item>& items, NameOf name_of = {}) {
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (std::invoke(name_of, items[i]) == name) return i;
  }
  const std::string wanted = lower_case(trim(name));
  std::optional<std::size_t> found;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (lower_case(trim(std::invoke(name_of, items[i]))) != wanted) continue;
    if (found) return std::nullopt;
    found = i;
  }
  return found;
}

// Distinct names for `count` columns: those of `options`, else those of `header` (which may be short), else c1, c2, ...
// Columns from `needed` on hold nothing, so `options` need not name them.
std::vector<std::string> column_names(std::vector<std::string> header, std::size_t needed, std::size_t count,
                                      const ReadOptions& options, Table& table);

}  // namespace kernfit::io
