// The mean prediction of some of a model's nets.
#pragma once

#include "mlp/engine.hpp"
#include "mlp/model_data.hpp"
#include "mlp/outputs.hpp"
#include "runtime/devices.hpp"

namespace kernfit::mlp {

using Members = std::vector<const Member*>;
Members all_members(const ModelData& model);

template <class Real>
class Ensemble {
 public:
  Ensemble(const ModelData& model, Members members, const Device& device);

  // Spreads need two nets.
  Outputs outputs(const Samples<Real>& samples, bool with_spreads = false) const;

 private:
  const ModelData& model_;
  Members members_;
  int threads_;
  std::unique_ptr<Predictor<Real>> predictor_;
};

// Some rows of a table to predict.
struct Question {
  const Table& table;
  const FeatureEncoder& features;
  std::span<const u32> rows;
  bool with_spreads = false;
};

// In chunks of bounded size. Throws InputError if a prediction overflows.
Outputs predict_rows(const ModelData& model, const Members& members, const Question& question, const Device& device);

}  // namespace kernfit::mlp
