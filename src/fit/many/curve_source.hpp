// The curves of a stack or of a table's groups, as the search for shared parameters reads them.
#pragma once

#include "fit/solve/engine.hpp"

namespace kernfit::fitting::many {

class CurveSource {
 public:
  // Some of the curves as groups, without their missing samples.
  struct Gathered {
    Problem problem;
    std::vector<u64> groups{0};
  };

  // `problem` and `groups` are as for a plan. All must outlive it.
  CurveSource(const Problem& problem, const std::vector<u64>& groups, const batch::Curves& curves);

  FitLoss loss() const { return problem_.loss; }
  // These two leave out the masked curves.
  std::size_t count() const { return count_; }
  std::size_t rows() const { return problem_.rows() * (groups_.empty() ? count_ : 1); }
  std::size_t rows_of(std::size_t curve) const {
    return groups_.empty() ? problem_.rows() : groups_[curve + 1] - groups_[curve];
  }

  // At least so many, if there are, and evenly spread.
  std::vector<std::size_t> pick(std::size_t least) const;
  Gathered gather(const std::vector<std::size_t>& picks) const;

 private:
  Gathered gather_from_stack(const std::vector<std::size_t>& picks) const;

  const Problem& problem_;
  const std::vector<u64>& groups_;
  const batch::Curves& curves_;
  std::size_t count_;
};

}  // namespace kernfit::fitting::many
