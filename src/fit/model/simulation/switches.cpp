#include "fit/model/simulation/switches.hpp"

#include <algorithm>

#include "formula/derivative.hpp"

namespace kernfit::fitting::simulation {

NodeId Switches::make(Op op, NodeId a, NodeId b, NodeId c) {
  if ((op == Op::sqrt || op == Op::power) && dynamics_.reads(a, Bank::variable)) a = within_domain(a, b);
  const NodeId plain = graph_.make(op, a, b, c);
  const bool is_kink = op == Op::abs || op == Op::min || op == Op::max;
  const bool is_sum = op == Op::add || op == Op::subtract;
  if (!(has_jumps(op) || is_kink || is_sum) || !moves(plain)) return plain;
  if (op == Op::less || op == Op::less_equal) return latched_comparison(op, a, b);
  if (op == Op::floor) {
    if (latched_.contains(plain)) return latched_.at(plain);
    const NodeId whole = dynamics_.input(Bank::latch, add_latch(plain, 1));
    add_interval(a, whole, graph_.make(Op::add, whole, graph_.constant(1)));
    return latched_[plain] = whole;
  }
  // The error control finds a kink in a state, but a step could pass over all of a pulse in time.
  if (dynamics_.reads(plain, Bank::variable)) return plain;
  const NodeId zero = graph_.constant(0);
  const NodeId time = dynamics_.input(Bank::time, 0);
  if (op == Op::abs)
    return graph_.make(Op::where, latched_comparison(Op::less, a, zero), graph_.make(Op::negate, a), a);
  if (is_kink)
    return graph_.make(Op::where, latched_comparison(Op::less, a, b), op == Op::min ? a : b, op == Op::min ? b : a);
  // So a step also ends at the c of t - c, where a smooth pulse has its peak.
  if ((a == time && !moves(b)) || (b == time && !moves(a))) latched_comparison(Op::less, plain, zero);
  return plain;
}

// A step overshoots a state that runs out, as water does from a tank, and its root would then be NaN.
NodeId Switches::within_domain(NodeId base, NodeId exponent) {
  const NodeId clamped = graph_.make(Op::max, base, graph_.constant(0));
  if (exponent == formula::no_node) return clamped;
  return graph_.make(Op::where, graph_.make(Op::equal, graph_.make(Op::floor, exponent), exponent), base, clamped);
}

int Switches::add_latch(NodeId argument, int size, int knots) {
  int depth = 1;
  for (const int input : graph_.inputs_under(argument)) {
    if (bank_of(input) == Bank::latch) depth = std::max(depth, 1 + depths_.at(input % bank_size));
  }
  const int number = dynamics_.allocate(Bank::latch, size);
  for (int part = 0; part < size; ++part) depths_[number + part] = depth;
  dynamics_.latch_depth = std::max(dynamics_.latch_depth, depth);
  dynamics_.latches.push_back({argument, number, knots});
  return number;
}

NodeId Switches::latched_comparison(Op op, NodeId a, NodeId b) {
  const NodeId test = graph_.make(op, a, b);
  if (latched_.contains(test)) return latched_.at(test);
  const NodeId result = dynamics_.input(Bank::latch, add_latch(test, 1));
  boundaries_.push_back(
      {graph_.make(Op::equal, test, result),
       graph_.make(Op::where, result, graph_.make(Op::subtract, b, a), graph_.make(Op::subtract, a, b)),
       graph_.make(Op::abs, a)});
  return latched_[test] = result;
}

void Switches::add_interval(NodeId x, NodeId left, NodeId right) {
  const NodeId size = graph_.make(Op::abs, x);
  boundaries_.push_back({graph_.make(Op::less_equal, left, x), graph_.make(Op::subtract, x, left), size});
  boundaries_.push_back({graph_.make(Op::less, x, right), graph_.make(Op::subtract, right, x), size});
}

int Switches::add_lookup(NodeId x, int knots) {
  const int number = add_latch(x, segment_size, knots);
  add_interval(x, dynamics_.input(Bank::latch, number + segment_left),
               dynamics_.input(Bank::latch, number + segment_right));
  return number;
}

void Switches::finish() {
  if (boundaries_.empty()) return;
  const auto make = [&](Op op, NodeId a, NodeId b = formula::no_node, NodeId c = formula::no_node) {
    return graph_.make(op, a, b, c);
  };
  std::vector<NodeId> distances(boundaries_.size());
  std::ranges::transform(boundaries_, distances.begin(), &Boundary::distance);
  const NodeId one = graph_.constant(1);
  const std::vector<NodeId> rates = rates_of_change(graph_, distances, [&](int input) {
    return bank_of(input) == Bank::time       ? one
           : bank_of(input) == Bank::variable ? dynamics_.rates[input % bank_size]
                                              : formula::no_node;
  });
  const NodeId zero = graph_.constant(0);
  std::vector<NodeId> events(event_rate + 1, zero);
  events[event_wait] = graph_.constant(1e100);
  NodeId boundary = zero;
  for (std::size_t at = boundaries_.size(); at-- > 0;) {
    const auto [holds, distance, size] = boundaries_[at];
    const NodeId rate = rates[at];
    // Time never goes back to a knot that it has passed.
    if (graph_[rate].op == Op::constant && graph_[rate].value >= 0) continue;
    const NodeId speed = make(Op::abs, rate);
    const NodeId wait =
        make(Op::divide, make(Op::add, distance, make(Op::multiply, graph_.constant(1e-14), size)), speed);
    const NodeId excess =
        make(Op::subtract, make(Op::negate, distance), make(Op::multiply, graph_.constant(1e-12), size));
    const NodeId lateness = make(Op::divide, excess, speed);
    const NodeId is_sooner = make(Op::min, make(Op::less, rate, zero), make(Op::less, wait, events[event_wait]));
    events[event_wait] = make(Op::where, is_sooner, wait, events[event_wait]);
    events[event_lateness] =
        make(Op::where, make(Op::less, events[event_lateness], lateness), lateness, events[event_lateness]);
    events[event_is_crossed] = make(Op::where, holds, events[event_is_crossed], one);
    events[event_rate] = make(Op::where, holds, events[event_rate], rate);
    boundary = make(Op::where, holds, boundary, distance);
  }
  dynamics_.events = std::move(events);
  dynamics_.boundary = {boundary};
}

}  // namespace kernfit::fitting::simulation
