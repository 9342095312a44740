#pragma once

#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

namespace kernfit {

/// Names of columns. An entry that is not itself a column's name may list several, separated by commas.
struct ColumnList : std::vector<std::string> {
  ColumnList() = default;
  ColumnList(const char* name) : vector{name} {}
  ColumnList(std::string name) : vector{std::move(name)} {}
  ColumnList(std::initializer_list<std::string> names) : vector(names) {}
  ColumnList(std::vector<std::string> names) : vector(std::move(names)) {}
};

}  // namespace kernfit
