#include "kernfit/table.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "core/format.hpp"
#include "core/text.hpp"
#include "io/column_names.hpp"
#include "io/columns.hpp"
#include "kernfit/error.hpp"

namespace kernfit {
namespace {

std::string list_of(const std::vector<std::string>& names) {
  constexpr std::size_t most_listed = 12;
  if (names.empty()) return "";
  std::string list = " Its columns are " + in_quotes(names.front());
  for (std::size_t i = 1; i < std::min(names.size(), most_listed); ++i) list += ", " + in_quotes(names[i]);
  return names.size() > most_listed ? formatted("{} and {} more.", list, names.size() - most_listed) : list + ".";
}

}  // namespace

Column Column::of_numbers(std::string name, std::vector<double> values) {
  return {.name = std::move(name), .numbers = std::move(values)};
}

Column Column::of_text(std::string name, const std::vector<std::string>& values) {
  Column column{.name = std::move(name), .is_text = true};
  column.codes.reserve(values.size());
  std::unordered_map<std::string_view, std::int32_t> codes{{"", missing_code}};
  for (const std::string& value : values) {
    const auto [entry, is_new] = codes.try_emplace(value, static_cast<std::int32_t>(column.labels.size()));
    if (is_new) column.labels.push_back(value);
    column.codes.push_back(entry->second);
  }
  io::finish_text(column);
  return column;
}

bool Column::is_missing(std::size_t row) const {
  return is_text ? codes[row] == missing_code : std::isnan(numbers[row]);
}

const Column* Table::find(std::string_view name) const {
  if (const auto same = std::ranges::find(columns, name, &Column::name); same != columns.end()) return &*same;
  const std::optional<std::size_t> index = io::NameIndex(columns, &Column::name).find(std::string(name));
  return index ? &columns[*index] : nullptr;
}

const Column& Table::column(std::string_view name) const {
  if (const Column* found = find(name)) return io::sound(*found);
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const Column& other : columns) names.push_back(other.name);
  const std::string nearest = suggestion(name, names);
  throw InputError(
      formatted("{} has no column {}.{}", source, in_quotes(name), nearest.empty() ? list_of(names) : nearest));
}

}  // namespace kernfit
