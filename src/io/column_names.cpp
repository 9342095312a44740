#include "io/column_names.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/format.hpp"
#include "core/text.hpp"
#include "core/unicode.hpp"
#include "io/limits.hpp"
#include "kernfit/error.hpp"

namespace kernfit::io {

std::string loose_name(const std::string& name) {
  constexpr std::string_view no_break_space = "\u00A0";
  std::string loose = case_folded(name);
  for (std::size_t at = 0; (at = loose.find(no_break_space, at)) != std::string::npos;)
    loose.replace(at, no_break_space.size(), " ");
  std::ranges::replace_if(loose, [](char letter) { return letter == '\t' || letter == '\r' || letter == '\n'; }, ' ');
  const auto repeats = std::ranges::unique(loose, [](char left, char right) { return left == ' ' && right == ' '; });
  loose.erase(repeats.begin(), repeats.end());
  return std::string(trim(loose));
}

void NameIndex::add(const std::string& name, int index) {
  exact_.emplace(composed(name), index);
  const auto [entry, is_new] = loose_.emplace(loosen_(name), index);
  if (!is_new && entry->second && !look_alikes) look_alikes = {*entry->second, index};
  if (!is_new) entry->second.reset();
}

std::optional<int> NameIndex::find(const std::string& name) const {
  if (const auto exact = exact_.find(composed(name)); exact != exact_.end()) return exact->second;
  const auto loose = loose_.find(loosen_(name));
  return loose == loose_.end() ? std::nullopt : loose->second;
}

std::vector<std::size_t> NameIndex::places_of(const std::vector<std::string>& names) const {
  std::vector<std::size_t> places;
  for (const std::string& name : names) {
    if (const std::optional<int> place = find(name)) places.push_back(*place);
  }
  return places;
}

void check_width(std::size_t columns, const std::string& place) {
  if (columns <= most_columns) return;
  throw InputError(
      formatted("{} has more than {} columns, the most that a table may have. Write a row for each sample.", place,
                most_columns));
}

std::vector<std::string> column_names(std::vector<std::string> header, std::size_t needed, std::size_t count,
                                      const ReadOptions& options, Table& table) {
  std::vector<std::string> names = std::move(header);
  if (!options.columns.empty()) {
    if (options.columns.size() < needed || options.columns.size() > count) {
      throw InputError(formatted("{} has {}, but --columns gives {}. Give one name for each column.", table.source,
                                 count_of(needed, "column"), count_of(options.columns.size(), "name")));
    }
    names.clear();
    for (const std::string& name : options.columns) names.push_back(valid_utf8(trim(name)));
  }
  names.resize(count);

  // A made-up name must not take one that the file gives to a later column.
  std::unordered_set<std::string> taken;
  for (const std::string& name : names) taken.insert(composed(name));
  std::unordered_map<std::string, std::size_t> uses;
  for (std::size_t i = 0; i < count; ++i) {
    const bool unnamed = names[i].empty();
    const std::string stem = unnamed ? formatted("c{}", i + 1) : composed(names[i]);
    if (!unnamed && ++uses[stem] == 1) continue;
    names[i] = stem;
    for (std::size_t copy = std::max<std::size_t>(2, uses[stem]); !taken.insert(names[i]).second; ++copy) {
      names[i] = formatted("{}_{}", stem, copy);
    }
    if (unnamed) continue;
    table.notes.push_back(formatted("{}: column {} repeats the name {}, so it is called {}.", table.source, i + 1,
                                    in_quotes(stem), in_quotes(names[i])));
  }
  return names;
}

}  // namespace kernfit::io
