// A formula as it is written: a graph whose inputs are still only names.
#pragma once

#include <string>
#include <vector>

#include "formula/syntax/complex.hpp"
#include "formula/syntax/signals.hpp"
#include "kernfit/formula.hpp"

namespace kernfit::formula {

// A name, or a text in quotes, where it first appears.
struct Symbol {
  std::string name;
  Span span;
  bool is_text = false;
  // The run of a[run], or empty.
  std::string index;
  // It is a column even if a parameter has its name.
  bool is_column = false;
  // The signal that it stands for, or -1.
  int signal = -1;
  // It is that state's I(0).
  bool is_first_value = false;
};

struct Definition {
  std::string name;
  Span span;
  Complex value;
};

// One `measured ~ model`.
struct Response {
  NodeId model = no_node;
  // `no_node` for a bare expression.
  NodeId measured = no_node;
  // As written, or the column's name if it is no more than that.
  std::string name;
  // From a fit's options, if they give one: its sigma, or for successes its number of trials.
  NodeId sigma = no_node;
};

// A column that the model reads, and that was measured with an error.
struct UncertainInput {
  int input = 0;
  NodeId sigma = no_node;
};

struct Syntax {
  std::string text;
  // Input n is `symbols[n]`.
  Graph graph;
  std::vector<Symbol> symbols;
  std::vector<Definition> definitions;
  // There is at least one.
  std::vector<Response> responses;
  // From a fit's options.
  std::vector<UncertainInput> uncertain;
  Signals signals;

  // That part of each response that has it.
  std::vector<NodeId> all(NodeId Response::* part) const;
  // `roots`, then all that their signals are made of.
  std::vector<NodeId> with_parts(std::vector<NodeId> roots) const;
  // The models and the sigmas, with those parts.
  std::vector<NodeId> fitted() const;
  // The names, but no text or signal, in the order of their nodes.
  std::vector<Symbol> symbols_under(const std::vector<NodeId>& roots) const;

  static const Syntax& of(const Formula& formula) { return *formula.syntax_; }
};

}  // namespace kernfit::formula
