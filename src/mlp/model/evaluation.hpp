// Scoring a finished model, and finding which columns its score rests on.
#pragma once

#include "mlp/model/ensemble.hpp"
#include "mlp/model/score.hpp"

namespace kernfit::mlp {

// Some rows, and the nets that are to predict them.
struct EvaluationSet {
  Members members;
  RowList rows;
};

struct Evaluation {
  Rows purpose;
  const LabelledTable* labelled;
  std::vector<EvaluationSet> sets;

  // Those of all the sets, in their order.
  RowList rows() const;
};

// `device` is the one that trained the model. It is used only if the work repays a kernel of its own.
Score evaluate(const ModelData& model, const Evaluation& evaluation, const Device& device);

FoldPredictions predict_by_folds(const ModelData& model, const Evaluation& folds, const RowList& rows, int threads);

struct ImportanceRequest {
  Metric metric;
  // One shuffle, of few enough rows to take a fraction of a second.
  bool is_rough;
  u64 seed;
};

// The most important first. Of very many rows it takes a sample.
std::vector<Importance> permutation_importance(const ModelData& model, Evaluation evaluation, const Device& device,
                                               const ImportanceRequest& request);

}  // namespace kernfit::mlp
