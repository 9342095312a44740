// Scoring a finished model, and finding which columns its score rests on.
#pragma once

#include "mlp/ensemble.hpp"
#include "mlp/score.hpp"

namespace kernfit::mlp {

// Some rows, and the nets that are to predict them.
struct Panel {
  Members members;
  RowList rows;
};

struct Examination {
  Rows purpose;
  const LabelledTable* labelled;
  std::vector<Panel> panels;

  // Those of all the panels, in their order.
  RowList rows() const;
};

// `device` is the one that trained the model. It is used only if the work repays a kernel of its own.
Score examine(const ModelData& model, const Examination& examination, const Device& device);

// The most important first. Of very many rows it takes a sample.
std::vector<Importance> permutation_importance(const ModelData& model, Examination examination, const Device& device,
                                               u64 seed);

}  // namespace kernfit::mlp
