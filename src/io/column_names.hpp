// Giving columns distinct names, and finding them again.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/text.hpp"
#include "core/unicode.hpp"
#include "kernfit/table.hpp"

namespace kernfit::io {

// Finds names by the rule of `Table::find`.
class NameIndex {
 public:
  template <class Item, class NameOf = std::identity>
  explicit NameIndex(const std::vector<Item>& items, NameOf name_of = {}) {
    for (std::size_t i = 0; i < items.size(); ++i) add(std::invoke(name_of, items[i]), i);
  }

  std::optional<std::size_t> find(const std::string& name) const;

 private:
  void add(const std::string& name, std::size_t index);

  std::unordered_map<std::string, std::size_t> exact_;
  // Unset where several names differ only in case or spaces.
  std::unordered_map<std::string, std::optional<std::size_t>> loose_;
};

// Throws InputError, which starts with `place`, if a table may not have so many columns.
void check_width(std::size_t columns, const std::string& place);

// Distinct names for `count` columns: those of `options`, else those of `header` (which may be short), else c1, c2, ...
// Columns from `needed` on hold nothing, so `options` need not name them.
std::vector<std::string> column_names(std::vector<std::string> header, std::size_t needed, std::size_t count,
                                      const ReadOptions& options, Table& table);

}  // namespace kernfit::io
