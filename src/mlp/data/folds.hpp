// A net's share of a problem: its rows, and what it may learn from them before training.
#pragma once

#include "mlp/data/problem.hpp"
#include "mlp/engine/precision.hpp"

namespace kernfit::mlp {

struct Fold {
  // Without the test rows.
  ByPart<RowList> rows;
  // These three come from the training rows alone.
  InputTransform transform;
  // Empty if they are all equal.
  std::vector<double> class_weights;
  // Brings the training rows' weights, times their classes', to a mean of 1.
  double weight_gain = 1;
  // Of the whole table, after `transform`.
  ValueRanges ranges;

  int inputs() const { return static_cast<int>(transform.inputs.size()); }
  // The sum of these rows' weights in the loss.
  double weight_of(const Targets& targets, const RowList& some) const;
};

struct FoldRequest {
  int folds;
  // Only the first so many are made.
  int wanted;
  u64 seed;
  int threads;
};

// All have the same number of inputs: those with fewer of their own get some that are always 0.
std::vector<Fold> make_folds(const Problem& problem, const Preparation& preparation, const FoldRequest& request,
                             std::vector<std::string>& notes);

// The samples are those of `Problem::samples`. `test` may be null.
template <class Real>
DataView<Real> make_view(const Problem& problem, const Fold& fold, const Samples<Real>& data,
                         const Samples<Real>* test);

}  // namespace kernfit::mlp
