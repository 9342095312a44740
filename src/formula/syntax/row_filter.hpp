// Picking rows by a condition such as `x > 2 & kind == "A"`.
#pragma once

#include <string>
#include <vector>

#include "kernfit/table.hpp"

namespace kernfit::formula {

enum class Pick : char { no, yes, lacks_value };

// A verdict for each row. An empty condition picks all. Text columns may only be tested with == and !=.
std::vector<Pick> pick_rows(const Table& table, const std::string& condition, std::vector<std::string>& notes);

}  // namespace kernfit::formula
