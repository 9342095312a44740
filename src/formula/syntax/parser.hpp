// From a formula's text to its syntax.
#pragma once

#include "formula/syntax/syntax.hpp"

namespace kernfit::formula {

constexpr std::size_t most_formula_bytes = 100'000;

// A condition picks rows, and a slope comes from the table of operations. Throws OptionError.
enum class Dialect { formula, condition, slope };
Syntax parse(std::string text, Dialect dialect);

// Adds a real expression, which may use the definitions, and the name `model` for that node. The syntax's text grows by
// a line, for messages to point at.
NodeId parse_more(Syntax& syntax, const std::string& text, NodeId model);

}  // namespace kernfit::formula
