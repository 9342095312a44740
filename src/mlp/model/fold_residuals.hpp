// From the errors of one fold's nets to those that the whole model would make on new rows.
#pragma once

#include <vector>

namespace kernfit::mlp {

struct FoldResidual {
  // By the nets that held the row out, by those that trained on it, and by all of them.
  double held_out;
  double trained;
  double whole;
  // As for the score, with an epoch and a blend that other rows chose.
  double scored;
  // How far one fold's nets lie from the whole model here.
  double disagreement;
};

// `log_sizes` tell the quieter rows from the noisier.
std::vector<double> whole_model_residuals(const std::vector<FoldResidual>& rows, const std::vector<double>& log_sizes);

}  // namespace kernfit::mlp
