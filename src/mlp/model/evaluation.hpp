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

// The most important first. Of very many rows it takes a sample.
std::vector<Importance> permutation_importance(const ModelData& model, Evaluation evaluation, const Device& device,
                                               u64 seed);

}  // namespace kernfit::mlp
