// The mean prediction of some of a model's nets.
#pragma once

#include "mlp/engine/gpu_predictor.hpp"
#include "mlp/model/model_data.hpp"
#include "mlp/model/predictions.hpp"
#include "runtime/devices.hpp"

namespace kernfit::mlp {

using Members = std::vector<const Member*>;
Members all_members(const ModelData& model);

template <class Real>
class Ensemble {
 public:
  Ensemble(const ModelData& model, Members members, const Device& device, bool allows_half = false);

  // Spreads need two nets.
  Predictions predictions(const Samples<Real>& samples, bool with_spreads = false) const;

 private:
  const ModelData& model_;
  Members members_;
  int threads_;
  // One of these.
  std::unique_ptr<Predictor<Real>> predictor_;
  std::unique_ptr<GpuPredictor> on_gpu_;
};

// Some rows of a table to predict.
struct PredictionRequest {
  const Table& table;
  const FeatureEncoder& features;
  std::span<const u32> rows;
  bool with_spreads = false;
  // May be null. It is for a request to all the nets.
  ModelCache* cache = nullptr;
  // Whether a GPU may multiply in fp16.
  bool allows_half = false;
};

// In chunks of bounded size. Throws InputError if a prediction overflows.
Predictions predict_rows(const ModelData& model, const Members& members, const PredictionRequest& request,
                         const Device& device);

// For a matrix on a GPU with a column for each feature. The results are as in `Predictions`, dense and on that GPU, and
// the work is queued on the cudaStream_t. Returns false if the rows must go through a table after all: for categories
// or dates, or to get the note or the error that some number deserves.
bool predict_gpu_matrix(const ModelData& model, const ConstView& rows, const View& results, bool allows_half,
                        void* stream);

}  // namespace kernfit::mlp
