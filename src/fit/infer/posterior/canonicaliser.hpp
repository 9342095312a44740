// Finds the copy of a point that the folding's cost leaves. A fit may be another, if its rising order is out of range.
#pragma once

#include "fit/infer/posterior/folding.hpp"

namespace kernfit::fitting::sampling {

class Canonicaliser {
 public:
  // Of the `free` parameters, while the `shared` ones stand still. The folding must outlive it.
  Canonicaliser(const Folding& folding, const std::vector<int>& free, const std::vector<int>& shared);

  // Unset if some terms have no order that is in range.
  std::optional<Move> move_of(Values values) const;
  // Then it leaves the values alone.
  void operator()(Values& values) const;

 private:
  // Mirrors that are folded together, and the free parameters that they move.
  struct Group {
    Choices choices;
    std::vector<int> moved;
    // Of exchangeable terms. Each row has the same parameter of every term, and the first has their keys.
    std::vector<std::vector<int>> rows;
  };
  class OrderSearch;

  Move first_signs(const Group& group, const Values& values) const;

  const Folding& folding_;
  std::vector<const Mirror*> mirrors_;
  std::vector<int> moved_;
  std::vector<Group> groups_;
};

}  // namespace kernfit::fitting::sampling
