// The values of a formula that one row alone does not settle: states, convolutions and lookups.
#pragma once

#include <string>
#include <vector>

#include "formula/graph.hpp"
#include "formula/syntax/lexer.hpp"

namespace kernfit::formula {

constexpr int most_states = 64;

// Once names are bound, the inputs from this one on are signals.
constexpr int first_signal = 1 << 24;
constexpr bool is_signal(std::size_t input) { return input >= first_signal; }

struct Signal {
  enum class Kind { state, convolution, lookup };

  Kind kind = Kind::state;
  // The state's or the function's.
  std::string name;
  Span span;
  // A state's rate and first value, or a function's arguments. Once names are bound, a signal that nothing needs has
  // none.
  std::vector<NodeId> parts;
};

struct Dose {
  int state = 0;
  NodeId amount = no_node;
  Span span;
};

struct Signals {
  // The states come first, and a call comes after those in its arguments.
  std::vector<Signal> list;
  std::vector<Dose> doses;
  // `no_node` without states.
  NodeId time = no_node;
  double start_time = 0;

  bool empty() const { return list.empty(); }

  // Calls `visit(node)` with a reference to each.
  template <class Visit>
  void for_each_node(const Visit& visit) {
    if (time != no_node) visit(time);
    for (Signal& signal : list) {
      for (NodeId& part : signal.parts) visit(part);
    }
    for (Dose& dose : doses) visit(dose.amount);
  }

  std::vector<NodeId> nodes() const {
    std::vector<NodeId> all;
    Signals(*this).for_each_node([&](NodeId node) { all.push_back(node); });
    return all;
  }

  // Of the signals of one kind. For states, `part` 0 is the rates and 1 the first values.
  std::vector<NodeId> parts_of(Signal::Kind kind, std::size_t part) const {
    std::vector<NodeId> all;
    for (const Signal& signal : list) {
      if (signal.kind == kind && part < signal.parts.size()) all.push_back(signal.parts[part]);
    }
    return all;
  }
};

}  // namespace kernfit::formula
