// One net on plain arrays, an epoch at a time, for callers who bring their own scaling, schedule and stopping rule.
// Its arithmetic is scikit-learn's. For tables, `train` does all that.
#pragma once

#include "kernfit/array.hpp"
#include "kernfit/train.hpp"

namespace kernfit {

/// The last layer's activation, and with it the loss: half the squared error, half the Poisson deviance, or
/// cross-entropy.
enum class Link { identity, exp, logistic, softmax };

struct Net {
  /// The inputs, each hidden layer, and the outputs.
  std::vector<int> sizes;
  Activation activation = Activation::relu;
  Link link = Link::identity;
  /// For each layer, a row-major matrix of (inputs + 1) × outputs whose last row is the biases.
  std::vector<double> weights;
};

/// Rows × `width` in compressed sparse rows, on the host. Entries at the same place add up.
struct SparseView {
  ConstView values;
  /// Integers: each value's column.
  ConstView columns;
  /// Integers: where each row starts among the values, and then where the last one ends.
  ConstView row_starts;
  std::int64_t width = 0;
};

/// The arrays may be of any type, in any memory, and must be finite.
struct NetData {
  /// Rows × inputs. If it is dense and of the net's precision, it is read in place, and must outlive the trainer.
  ConstView inputs;
  /// Rows × outputs or, for `softmax`, each row's class number.
  ConstView targets;
  /// One for each row, none below 0.
  std::optional<ConstView> weights;
  /// If any are held out, the others are listed too, in the order that an unshuffled epoch takes them.
  std::vector<std::uint32_t> held_out_rows;
  std::vector<std::uint32_t> training_rows;
  /// In place of `inputs`. They are copied, and made dense a few batches at a time, or whole for L-BFGS.
  std::optional<SparseView> sparse_inputs;
};

/// What an optimiser has learnt. Each array lies as the weights do, and is empty if there is none.
struct Moments {
  std::uint64_t steps = 0;
  std::vector<double> first;
  std::vector<double> second;
};

struct NetOptions {
  Optimizer optimizer = Optimizer::adam;
  /// SGD's momentum, or Adam's first decay rate.
  double momentum = 0.9;
  bool nesterov = false;
  double square_momentum = 0.999;
  double epsilon = 1e-8;
  /// A step lowers (the batch's weighted loss + l2 / 2 × the sum of squared weights) / the batch's weight.
  double l2 = 1e-4;
  /// L-BFGS has converged once no slope is steeper than this.
  double tolerance = 1e-4;
  int batch = 200;
  bool shuffle = true;
  std::uint64_t seed = 0;
  Precision precision = Precision::f32;
  /// Inputs on a GPU take "auto" there.
  Compute compute;
  /// About how many epochs there will be, which helps "auto" to choose.
  int epochs = 200;
};

struct NetEpoch {
  /// The mean over the steps of what they lowered, each from before it was taken; for L-BFGS, after. The squared
  /// error in it is a mean over the outputs.
  double loss = 0;
  /// If so, the weights are those of a part of the epoch.
  bool was_interrupted = false;
  /// For L-BFGS: whether it can gain no more, and how often it has worked out the loss in all.
  bool has_converged = false;
  int evaluations = 0;
};

/// It serves one thread.
class NetTrainer {
 public:
  NetTrainer(const Net& net, const NetData& data, const NetOptions& options, const Moments& moments = {});

  /// Goes on as `NetTrainer(net, data, options, moments())` would, but on the CPU the weights and moments stay laid out
  /// for the kernels. Empty `net.weights` stand for the trainer's own. Bad arguments lose nothing that it has learnt.
  void resume(const Net& net, const NetData& data, const NetOptions& options);
  /// Lets go of the data and of any GPU. Until `resume`, which any thread may call, it can only be read.
  void release_data();

  /// L-BFGS takes no notice of the rate. `goes_on` is called every few hundredths of a second within a long epoch.
  NetEpoch run_epoch(double rate, const std::function<bool()>& goes_on = {});

  std::vector<double> weights() const;
  Moments moments() const;
  /// Held-out rows × outputs, on the host.
  Array predict_held_out();
  /// "cpu" or "cuda:N".
  std::string device() const;
  /// `mixed` gives way to f32 on the CPU, and wherever it could do harm.
  Precision precision() const;

 private:
  class State;
  std::shared_ptr<State> state_;
};

/// Rows × outputs, of `type` (float32 or float64), on the host.
Array predict(const Net& net, const ConstView& inputs, DType type, const Compute& compute = {});

struct NetPredictOptions {
  /// With `mixed`, a GPU multiplies in fp16, whose 11 bits suit inputs that have been scaled. It goes back to f32 if an
  /// input is over 2,048, or a sum overflows.
  Precision precision = Precision::f32;
  /// Inputs on a GPU take "auto" there.
  Compute compute;
  /// A cudaStream_t, on which the work follows what is already queued. Null is the default stream.
  void* stream = nullptr;
};

/// Fills `outputs`, which are dense, of float32 or float64, and where the inputs are. On a GPU nothing passes through
/// the host, but the call waits for the stream, so that it can throw InputError for an input that is not finite.
void predict(const Net& net, const ConstView& inputs, const View& outputs, const NetPredictOptions& options = {});

/// Rows × outputs on the CPU, where the zeros cost nothing. `threads` is as in `Compute`.
Array predict_sparse(const Net& net, const SparseView& inputs, DType type, int threads = 0);

}  // namespace kernfit
