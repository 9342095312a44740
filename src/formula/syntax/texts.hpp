// Comparing text and dates. Text becomes a number, and equal texts get equal numbers.
#pragma once

#include <map>

#include "formula/syntax/syntax.hpp"
#include "kernfit/table.hpp"

namespace kernfit::formula {

// By the number of the symbol.
struct TextMeanings {
  // Of what is in quotes.
  std::map<int, double> constants;
  // Of the columns of text, for each row. In a condition a gap counts as "". In a model it is NaN, unless the model
  // looks for "".
  std::map<int, std::vector<double>> codes;
};

// For the symbols under `roots`. `column_of` gives a name's column, or null. Throws InputError where text is used in
// any other way.
TextMeanings find_text_meanings(const Syntax& syntax, const std::vector<NodeId>& roots, const Table& table,
                                const std::function<const Column*(const Symbol&)>& column_of, bool is_condition,
                                std::vector<std::string>& notes);

}  // namespace kernfit::formula
