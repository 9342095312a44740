// The blended prediction of some of a model's nets.
#pragma once

#include "mlp/engine/gpu_predictor.hpp"
#include "mlp/model/model_data.hpp"
#include "mlp/model/predictions.hpp"
#include "runtime/devices.hpp"

namespace kernfit::mlp {

using Members = std::vector<const Member*>;
Members all_members(const ModelData& model);

// Nets of one architecture and share, which one kernel can take.
struct BlendPart {
  Members members;
  // Of them all together. Those of a blend add up to 1.
  double share;
};

std::vector<BlendPart> blend_parts(const Members& members);
// Of one pass of the nets over so many rows.
TimeEstimate estimate_prediction(const Members& members, std::size_t rows, bool is_double, int threads);

template <class Real>
class Ensemble {
 public:
  Ensemble(const Members& members, const Device& device, bool allows_half = false);

  // Spreads need two nets.
  Predictions predictions(const Samples<Real>& samples, bool with_spreads = false) const;

 private:
  struct Part : BlendPart {
    // One of these.
    std::unique_ptr<Predictor<Real>> on_cpu;
    std::unique_ptr<GpuPredictor> on_gpu;
  };

  int threads_;
  std::vector<Part> parts_;
};

// Some nets' mean prediction, and with more than one, their spreads.
struct PartPredictions {
  Predictions mean;
  double share;
  std::size_t nets;
};

// The spread is that among all the nets, each counting by its share. It needs two.
Predictions blend(std::vector<PartPredictions> parts, bool with_spreads);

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

// One of a model's `blend_parts`, or its trend, for a matrix on a GPU with a column for each feature. The results are
// as in `Predictions`, dense and on that GPU, and the work is queued on the cudaStream_t. Returns false if the rows
// must go through a table after all: for categories or dates, or to get the note or the error that some number
// deserves.
bool predict_gpu_matrix(const ModelData& model, const Members& part, const ConstView& rows, const View& results,
                        bool allows_half, void* stream);

}  // namespace kernfit::mlp
