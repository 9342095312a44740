// Where training and prediction meet their back ends.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kernfit/device.hpp"
#include "mlp/maths/optimizer.hpp"
#include "mlp/net.hpp"
#include "runtime/isa.hpp"

namespace kernfit::mlp {

struct Method {
  Architecture net;
  Rule rule = Rule::adam;
  RunSettings run;
};

// The samples must outlive the engine.
template <class Real>
struct Job {
  Method method;
  Weights start;
  // The first is trained on; the others are only measured.
  std::vector<const Samples<Real>*> sets;
};

// One net in training on one device. Its results do not depend on how an epoch is cut into stretches.
class Engine {
 public:
  virtual ~Engine() = default;

  // How the work is laid out, for people to read.
  virtual std::string plan() const = 0;
  virtual double compile_seconds() const { return 0; }
  // The longest stretch that `train` takes: some tens of milliseconds, so that progress and Ctrl-C stay prompt.
  virtual u32 max_stretch() const = 0;

  // Runs the steps. Returns the sum of their rows' weighted losses, each from before its own step.
  virtual double train(const Stretch& stretch) = 0;
  // The sum of the weighted losses over `Job::sets[set]`, without dropout.
  virtual double measure(std::size_t set) = 0;

  // Remembers the present weights. It is cheap enough to call every epoch.
  virtual void keep_weights() = 0;
  // Goes back to the weights last kept, or to the starting ones. The net can then be measured but not trained.
  virtual void restore_weights() = 0;
  virtual Weights weights() const = 0;
};

// Maps rows to the last layer's sums.
template <class Real>
class Predictor {
 public:
  virtual ~Predictor() = default;
  virtual std::vector<Real> logits(const Samples<Real>& samples) = 0;
};

// How many of `threads` it pays to use on `rows` at a time.
int useful_cpu_threads(const Architecture& net, std::size_t rows, int threads);

template <class Real>
std::unique_ptr<Engine> make_cpu_engine(const Job<Real>& job, int threads, Isa isa);
template <class Real>
std::unique_ptr<Predictor<Real>> make_cpu_predictor(const Architecture& net, const Weights& weights, int threads,
                                                    Isa isa);

// `mixed` allows fp16 operands in matrix products. Sums, weights and moments stay in Real.
struct GpuEngine {
  std::unique_ptr<Engine> engine;
  bool uses_half = false;
};
template <class Real>
GpuEngine make_gpu_engine(const Job<Real>& job, const GpuInfo& gpu, bool mixed);
template <class Real>
std::unique_ptr<Predictor<Real>> make_gpu_predictor(const Architecture& net, const Weights& weights,
                                                    const GpuInfo& gpu);

}  // namespace kernfit::mlp
