// Which rows each net trains on, and which it holds out.
#pragma once

#include "mlp/data/problem.hpp"

namespace kernfit::mlp {

struct RowSplit {
  // Without the test rows. The held-out ones are in rising order.
  ByPart<RowList> rows;
  // For each scored row, if those are the validation rows too and count in the score. Each half can choose the epoch at
  // which the other is predicted.
  std::vector<bool> is_in_second_half;
  // In time, a score needs nets that trained on earlier rows alone, and a model needs nets that saw the latest too.
  bool counts_in_score = true;
  bool joins_model = true;
  // Where some rows come more than once, so will some new ones. These training rows stand for those. They are among the
  // scored and the validation rows, to choose the epoch and the blend, but count in no score.
  RowList recalled;

  // The scored rows, without those.
  RowList held_out() const;
};

struct FoldRequest {
  int folds;
  // Only the first so many join a model. With 0 there is no model, and all count in the score.
  int nets;
  u64 seed;
  int threads;
};

// Those that count in the score come first. Each class is spread evenly unless the folds are blocks of time, units stay
// whole, and a row without weight is never held out. Throws InputError if there are too few units for the folds.
std::vector<RowSplit> split_rows(const Problem& problem, const Preparation& preparation, const FoldRequest& request);

}  // namespace kernfit::mlp
