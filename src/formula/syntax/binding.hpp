// Settling which names of a formula are parameters and which are columns.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "formula/syntax/parser.hpp"
#include "kernfit/table.hpp"

namespace kernfit::formula {

// A definition of parameters alone, or one part of a complex one.
struct Derived {
  std::string name;
  NodeId node = no_node;
};

// The graph's inputs are the parameters, then `columns`, then any signals. The a of a[run] is one parameter here.
struct Binding {
  Graph graph;
  // What is measured holds no parameter. It is `no_node` if it was not asked for.
  std::vector<Response> responses;
  std::vector<UncertainInput> uncertain;
  std::vector<Derived> derived;
  // Empty if nothing needs one.
  Signals signals;
  // Those of the models come first, then those of what is measured, then those of the sigmas.
  std::vector<const Column*> columns;
  std::size_t model_columns = 0;
  std::size_t formula_columns = 0;
  // For each of `columns`, what the formula calls it.
  std::vector<std::string> column_names;
  // Copies of the columns of text, whose numbers stand for their texts. `columns` points to these.
  std::vector<std::shared_ptr<const Column>> texts;
  std::vector<std::string> notes;

  NodeId model() const { return responses[0].model; }
  bool holds_text(std::size_t column) const;
  // The parameters and columns that these read on their own row. For a state that is the time.
  std::vector<int> inputs_on_row(std::vector<NodeId> roots) const;
};

bool is_pi(const Symbol& symbol);
// Or null. Letter case is forgiven, unless the formula itself tells t from T.
const Column* column_for(const Syntax& syntax, const Symbol& symbol, const Table& table);
// A sentence that lists the first few, for a message.
std::string columns_text(const Table& table);

enum class Sides { model, both };

// A name is a parameter if there is one, else a column, else pi. Throws InputError for any other, pointing at it, and
// for a column that cannot be used.
Binding bind_names(const Syntax& syntax, const std::vector<std::string>& parameters, const Table& table, Sides sides);

// Throws OptionError for a parameter that is also a definition, or, if `must_be_used`, that no model or sigma reads.
void check_parameters(const Syntax& syntax, const std::vector<std::string>& parameters, bool must_be_used);
// Throws OptionError if there are several responses, or an index. `user` is what cannot take them.
void check_is_one_curve(const Syntax& syntax, std::string_view user);
// The same for a state, conv or interp.
void check_is_pointwise(const Syntax& syntax, std::string_view user);

}  // namespace kernfit::formula
