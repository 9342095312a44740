// Prediction on a GPU: one kernel takes raw rows through each of some nets, their link and their scaling, to the mean.
#pragma once

#include "kernfit/array.hpp"
#include "mlp/engine/engine.hpp"
#include "runtime/devices.hpp"

namespace kernfit::mlp {

// A prediction in its target's own units is the net's × spread + offset.
struct OutputScale {
  double spread = 1;
  double offset = 0;
};

struct PredictionJob {
  Architecture shape;
  // Without rules, which all or none have, a row's numbers are the inputs.
  std::vector<TrainedNet> nets;
  // Empty, or for each net, one for each output.
  std::vector<OutputScale> scales;
  // Of the nets' arithmetic.
  Precision precision = Precision::f32;
  // Whether a logistic output gives the probabilities of both its classes.
  bool gives_both_classes = false;
  // Empty, or one for each column of samples that are raw.
  std::vector<RawColumn> raw_columns;
};

// Its work is queued on one stream. What the job points to need not outlive the making of it.
class GpuPredictor {
 public:
  virtual ~GpuPredictor() = default;

  // `samples` are rows × columns: on the GPU, any that are aligned, and on the host, dense. The results are dense, of
  // one float type, and lie where the samples do. It returns once they are there. `mixed` gives way to f32 if fp16
  // overflows.
  //
  // Returns false if nets without rules got a number that is not finite. For raw samples it does so if one was not
  // taken, or a result is not finite.
  [[nodiscard]] virtual bool predict(const ConstView& samples, const View& means, const View* spreads) = 0;
};

// `stream` is a cudaStream_t.
std::unique_ptr<GpuPredictor> make_gpu_predictor(const PredictionJob& job, const Device& device,
                                                 void* stream = nullptr);

}  // namespace kernfit::mlp
