// A net's share of a problem: its rows, and what it may learn from them before training.
#pragma once

#include <list>

#include "mlp/data/relevance.hpp"
#include "mlp/data/splits.hpp"
#include "mlp/engine/precision.hpp"

namespace kernfit::mlp {

struct Fold : RowSplit {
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

// Makes the same folds for any number of preparations, which share what the trees found in them.
class FoldMaker {
 public:
  FoldMaker(const Problem& problem, const FoldRequest& request, std::vector<std::string>& notes)
      : problem_(problem), request_(request), notes_(notes) {}

  // All have the same number of inputs: those with fewer of their own get some that are always 0. They last as long as
  // this does.
  const std::vector<Fold>& folds(const Preparation& preparation);

 private:
  using FoldRelevance = std::vector<std::vector<Relevance>>;

  std::vector<Fold> make(const Preparation& preparation);
  const FoldRelevance& relevance(const Preparation& preparation, const std::vector<RowList>& training);

  const Problem& problem_;
  FoldRequest request_;
  std::vector<std::string>& notes_;
  std::list<std::pair<Preparation, std::vector<Fold>>> made_;
  // By what decides the validation rows.
  std::map<std::pair<double, bool>, FoldRelevance> relevance_;
};

// The samples are those of `Problem::samples`. `test` may be null.
template <class Real>
DataView<Real> make_view(const Problem& problem, const Fold& fold, const Samples<Real>& data,
                         const Samples<Real>* test);

}  // namespace kernfit::mlp
