// Picking rows by a condition such as `x > 2 & kind == "A"`.
#pragma once

#include <string>
#include <vector>

#include "kernfit/table.hpp"

namespace kernfit::formula {

// Whether each row passes. An empty condition passes all. Text columns may only be tested with == and !=. A gap in
// one is the empty text, and a gap among numbers compares as NaN does.
std::vector<bool> pick_rows(const Table& table, const std::string& condition, std::vector<std::string>& notes);

}  // namespace kernfit::formula
