// From a formula's text to a graph whose inputs are still only names.
#pragma once

#include <string>
#include <vector>

#include "formula/graph.hpp"
#include "formula/syntax/lexer.hpp"
#include "kernfit/formula.hpp"

namespace kernfit::formula {

constexpr std::size_t most_formula_bytes = 100'000;

// A name, or a text in quotes, where it first appears.
struct Symbol {
  std::string name;
  Span span;
  bool is_text = false;
};

struct Syntax {
  std::string text;
  // Input n is `symbols[n]`.
  Graph graph;
  std::vector<Symbol> symbols;
  std::vector<Symbol> definitions;
  // For each of those.
  std::vector<NodeId> defined_nodes;
  NodeId model = no_node;
  // `no_node` for a bare expression.
  NodeId response = no_node;
  // As written, or the column's name if it is no more than that.
  std::string response_name;

  static const Syntax& of(const Formula& formula) { return *formula.syntax_; }
};

// Only a condition on rows may hold text in quotes. Throws OptionError.
enum class Dialect { formula, condition };
Syntax parse(std::string text, Dialect dialect);

}  // namespace kernfit::formula
