// Where training and prediction meet their back ends.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "kernfit/device.hpp"
#include "mlp/engine/data_view.hpp"
#include "mlp/engine/lbfgs.hpp"
#include "mlp/net/architecture.hpp"
#include "mlp/net/maths/optimizer.hpp"
#include "runtime/isa.hpp"

namespace kernfit::mlp {

struct Method {
  Architecture net;
  Rule rule = Rule::adam;
  RunSettings run;
  // A GPU's matrix products may take fp16 operands. Sums, weights and moments keep their precision.
  bool allows_half = false;
  // In place of `rule`. An epoch is then one batch, and one iteration.
  bool uses_lbfgs = false;
  LbfgsOptions lbfgs;
  // L-BFGS minimises its objective times exp(this × the sum of squared weights / the rows). For squared errors that is
  // a normal prior of this precision under noise of unknown size: it restrains a noisy fit, and lets an exact one be.
  double relative_l2 = 0;
  // A GPU's plan leaves room for so many nets, if that is more than the engine has.
  std::size_t nets_to_plan_for = 0;
};

// One net to train. Its data view, and what that points to, must outlive the engine.
template <class Real>
struct Job {
  Method method;
  Weights start;
  const DataView<Real>* data = nullptr;
  // Empty for zeros. `LbfgsEngine` writes them to the back end.
  Weights first_moments;
  Weights second_moments;
};

using AnyDataView = std::variant<const DataView<float>*, const DataView<double>*>;

// Nets go by their place among the engine's jobs. No net appears twice in one call.
using Nets = std::span<const std::size_t>;

struct StepRequest {
  std::size_t net;
  StepRange range;
};

// The arrays that training changes. Each lies as `Weights` does.
enum class Field { weights, first_moments, second_moments };

// Any number of nets in training on one device. A net's results depend on its plan, but not on the other nets, nor on
// how its epochs are cut into step ranges.
class Engine {
 public:
  virtual ~Engine() = default;

  // How the net's work is laid out, for people to read.
  virtual std::string plan(std::size_t net) const = 0;
  virtual bool uses_half(std::size_t) const { return false; }
  virtual double compile_seconds() const { return 0; }
  // The longest step range that `train` takes, so short that progress and Ctrl-C stay prompt.
  virtual u32 max_steps(std::size_t net) const = 0;

  // Runs the requests side by side. Returns for each the sum of its rows' weighted losses, each from before its own
  // step.
  virtual std::vector<double> train(std::span<const StepRequest> requests) = 0;
  // For each net, the sum of the weighted losses over a part that has rows, without dropout.
  virtual std::vector<double> measure(Nets nets, Part part) = 0;
  // For each net, the last layer's sums for those rows.
  virtual std::vector<std::vector<double>> logits(Nets nets, Part part) = 0;

  // Remembers the present weights. It is cheap enough to call every epoch.
  virtual void keep_weights(Nets nets) = 0;
  // Goes back to the weights last kept, or to the starting ones. The nets can then be measured but not trained.
  virtual void restore_weights(Nets nets) = 0;
  virtual Weights read(std::size_t net, Field field) const = 0;
  virtual void write(std::size_t net, Field field, const Weights& values) = 0;
  Weights weights(std::size_t net) const { return read(net, Field::weights); }

  // Gives the net other rows and settings, and keeps its weights and moments where they lie. Returns false, with
  // nothing changed, if that takes a new engine.
  virtual bool rebind(std::size_t /*net*/, const Method&, AnyDataView) { return false; }
};

// Both must outlive the predictor.
struct TrainedNet {
  const Rules<double>* inputs;
  const Weights* weights;
};

// Maps rows to the last layer's sums, for each of some nets of one shape.
template <class Real>
class Predictor {
 public:
  virtual ~Predictor() = default;
  virtual std::vector<std::vector<double>> logits(const Samples<Real>& samples) = 0;
};

// How many of `threads` it pays to use on `rows` at a time.
int useful_cpu_threads(const Architecture& net, std::size_t rows, int threads);
// How many times as fast as one thread a team takes a step.
double cpu_team_speed(const Method& method, int team);
// The threads that share each step of a net that is one of `nets`. With 1, the nets are spread over the threads.
int cpu_threads_per_net(const Method& method, std::size_t nets, int threads);

template <class Real>
std::unique_ptr<Engine> make_cpu_engine(const std::vector<Job<Real>>& jobs, int threads, Isa isa);
template <class Real>
std::unique_ptr<Predictor<Real>> make_cpu_predictor(const Architecture& shape, const std::vector<TrainedNet>& nets,
                                                    int threads, Isa isa);

template <class Real>
std::unique_ptr<Engine> make_gpu_engine(const std::vector<Job<Real>>& jobs, const GpuInfo& gpu);

}  // namespace kernfit::mlp
