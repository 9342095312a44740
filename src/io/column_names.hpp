// Giving columns distinct names, and finding them again.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "kernfit/table.hpp"

namespace kernfit::io {

// Without letter case, and with one space for any gap, such as the line break of a wrapped heading.
std::string loose_name(const std::string& name);

// Finds a text among known ones: as it is written, or else by a loose spelling that only one of them has. The default
// spelling is that of `Table::find`.
class NameIndex {
 public:
  template <class Item, class NameOf = std::identity>
  explicit NameIndex(const std::vector<Item>& items, NameOf name_of = {}, decltype(&loose_name) loosen = loose_name)
      : loosen_(loosen) {
    for (std::size_t i = 0; i < items.size(); ++i) add(std::invoke(name_of, items[i]), static_cast<int>(i));
  }

  std::optional<int> find(const std::string& name) const;
  // Of those that it finds.
  std::vector<std::size_t> places_of(const std::vector<std::string>& names) const;

  // The first two texts that have one loose spelling, if any do.
  std::optional<std::pair<int, int>> look_alikes;

 private:
  void add(const std::string& name, int index);

  decltype(&loose_name) loosen_;
  std::unordered_map<std::string, int> exact_;
  // Unset for a spelling that several have.
  std::unordered_map<std::string, std::optional<int>> loose_;
};

// Throws InputError, which starts with `place`, if a table may not have so many columns.
void check_width(std::size_t columns, const std::string& place);

// Distinct names for `count` columns: those of `options`, else those of `header` (which may be short), else c1, c2, ...
// Columns from `needed` on hold nothing, so `options` need not name them.
std::vector<std::string> column_names(std::vector<std::string> header, std::size_t needed, std::size_t count,
                                      const ReadOptions& options, Table& table);

}  // namespace kernfit::io
