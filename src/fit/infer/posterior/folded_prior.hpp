// A prior in which each canonical point has the mass of all its copies, and the copies have none.
//
// It is folded over one group of mirrors after another. Each fold keeps the mass, whatever the ranges.
#pragma once

#include "fit/infer/posterior/copies.hpp"
#include "fit/infer/posterior/mirror_groups.hpp"

namespace kernfit::fitting::sampling {

class FoldedPrior {
 public:
  struct Factor {
    // 0 or 1. A point can be allowed and have no weight of its own, only that of its copies.
    NodeId is_allowed;
    NodeId weight;
  };

  explicit FoldedPrior(const Copies& copies) : copies_(copies), graph_(copies.graph()) {}

  void weigh(NodeId weight) { factors_.push_back({graph_.constant(1), weight}); }
  void bar(NodeId condition);
  // Bars the copy whatever the ranges, and adds no weight for it.
  void keep_order(const Move& move);
  // Of the copies that are allowed, the first stays. Throws OptionError if they are too many to sum.
  void fold(const Choices& group);
  NodeId cost() const;

 private:
  const Copies& copies_;
  formula::Graph& graph_;
  std::vector<Factor> factors_;
};

}  // namespace kernfit::fitting::sampling
