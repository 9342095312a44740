// Settling which names of a formula are parameters and which are columns.
#pragma once

#include <string>
#include <vector>

#include "formula/syntax/parser.hpp"
#include "kernfit/table.hpp"

namespace kernfit::formula {

// The graph's inputs are the parameters, then `columns`.
struct Binding {
  Graph graph;
  NodeId model = no_node;
  // It holds no parameter. `no_node` if there is none, or it was not asked for.
  NodeId response = no_node;
  // The model's come first.
  std::vector<const Column*> columns;
  std::size_t model_columns = 0;
  // For each of `columns`, what the formula calls it.
  std::vector<std::string> column_names;
  std::vector<std::string> notes;
};

bool is_pi(const Symbol& symbol);
// Or null. Letter case is forgiven, unless the formula itself tells t from T.
const Column* column_for(const Syntax& syntax, const Symbol& symbol, const Table& table);
// A sentence that lists the first few, for a message.
std::string columns_text(const Table& table);

enum class Sides { model, both };

// A name is a parameter if there is one, else a column, else pi. Throws InputError for any other, pointing at it.
Binding bind_names(const Syntax& syntax, const std::vector<std::string>& parameters, const Table& table, Sides sides);

// Throws OptionError for a parameter that is also a definition, or, if `must_be_used`, that the model does not read.
void check_parameters(const Syntax& syntax, const std::vector<std::string>& parameters, bool must_be_used);

}  // namespace kernfit::formula
