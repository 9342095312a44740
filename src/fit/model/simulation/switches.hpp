// The jumps in the rates. A step never crosses one: each comparison, floor and lookup is latched, so that the rates are
// smooth, and the step ends where a latch would change.
#pragma once

#include "fit/model/simulation/dynamics.hpp"

namespace kernfit::fitting::simulation {

class Switches {
 public:
  explicit Switches(Dynamics& dynamics) : dynamics_(dynamics), graph_(dynamics.graph) {}

  // As the graph's own, but with latches.
  NodeId make(Op op, NodeId a, NodeId b, NodeId c);
  // The segment of a lookup at `x`. Returns the number of its latch.
  int add_lookup(NodeId x, int knots);

  // Once the rates are made, sets the events:
  //   wait        how long until the next latch changes, if all goes on at its present rate
  //   lateness    how long ago one should have, or 0
  //   is_crossed  whether one should
  //   rate        that of the boundary, which is how far the first of those is from changing
  void finish();

 private:
  // While `holds`, the distance is not negative. It is rounded as a number of `size` is.
  struct Boundary {
    NodeId holds;
    NodeId distance;
    NodeId size;
  };

  bool moves(NodeId node) const { return dynamics_.reads(node, Bank::time) || dynamics_.reads(node, Bank::variable); }
  NodeId within_domain(NodeId base, NodeId exponent);
  int add_latch(NodeId argument, int size, int knots = -1);
  NodeId latched_comparison(Op op, NodeId a, NodeId b);
  void add_interval(NodeId x, NodeId left, NodeId right);

  Dynamics& dynamics_;
  formula::Graph& graph_;
  std::map<NodeId, NodeId> latched_;
  // By the number of a latch: how many passes settle it.
  std::map<int, int> depths_;
  std::vector<Boundary> boundaries_;
};

}  // namespace kernfit::fitting::simulation
