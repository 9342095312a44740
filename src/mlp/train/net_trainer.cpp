#include <variant>

#include "core/format.hpp"
#include "core/require.hpp"
#include "mlp/data/examples.hpp"
#include "mlp/engine/cost_model.hpp"
#include "mlp/engine/lbfgs_engine.hpp"
#include "runtime/threads.hpp"

namespace kernfit {
namespace {

using namespace mlp;

void check(const NetOptions& options, const Moments& moments, std::size_t parameters) {
  const bool is_adam = options.optimizer == Optimizer::adam;
  require<OptionError>(options.optimizer != Optimizer::adamw, "a NetTrainer's optimiser is adam, sgd or lbfgs.");
  require<OptionError>(options.momentum >= 0 && (is_adam ? options.momentum < 1 : options.momentum <= 1) &&
                           options.square_momentum >= 0 && options.square_momentum < 1,
                       "a momentum must lie between 0 and 1.");
  require<OptionError>(options.epsilon > 0 && options.batch > 0, "epsilon and the batch size must be above 0.");
  require<OptionError>(options.l2 >= 0 && options.tolerance >= 0, "l2 and the tolerance must be 0 or more.");
  for (const std::size_t size : {moments.first.size(), moments.second.size()}) {
    require<OptionError>(size == 0 || size == parameters,
                         "the optimiser's moments are those of a net of another shape.");
  }
}

Method method_of(Architecture net, const NetOptions& options, std::size_t rows, u64 earlier_steps) {
  const bool uses_lbfgs = options.optimizer == Optimizer::lbfgs;
  const Rule sgd_rule = options.momentum == 0 ? Rule::sgd : options.nesterov ? Rule::nesterov : Rule::momentum;
  return {.net = std::move(net),
          .rule = options.optimizer == Optimizer::adam ? Rule::adam : sgd_rule,
          // A trainer that takes over from another must not repeat its shuffles.
          .run = {.seed = random_bits(options.seed, earlier_steps),
                  .rows = static_cast<u32>(rows),
                  .batch = static_cast<u32>(uses_lbfgs ? rows : std::min<std::size_t>(options.batch, rows)),
                  .momentum = options.momentum,
                  .square_momentum = options.square_momentum,
                  .epsilon = std::max(options.epsilon, options.precision == Precision::f64 ? 0 : 1e-37),
                  .earlier_steps = earlier_steps,
                  .shuffles = options.shuffle},
          .uses_lbfgs = uses_lbfgs,
          .slope_tolerance = options.tolerance};
}

}  // namespace

class NetTrainer::State {
 public:
  State(const Net& net, const NetData& data, const NetOptions& options, Moments moments)
      : start_(net.weights), start_moments_(std::move(moments)), is_double_(options.precision == Precision::f64) {
    const Architecture shape = arrays::architecture_of(net);
    check(options, start_moments_, shape.parameters());
    const std::size_t rows = arrays::rows_of(data.inputs, shape);
    if (rows == 0) throw InputError("there are no rows to train on.");
    method_ =
        method_of(shape, options, data.training_rows.empty() ? rows : data.training_rows.size(), start_moments_.steps);
    method_.run.reports_objective = options.l2 > 0 || data.weights;
    const TimeEstimate estimate = estimate_training({Run{method_, options.precision, 1.0 * options.epochs}},
                                                    thread_count(options.compute.threads));
    std::vector<std::string> notes;
    run_on_device(arrays::compute_for(data.inputs, options.compute), estimate, notes, [&](const Device& device) {
      device_ = device;
      is_double_ ? pose<double>(data, options) : pose<float>(data, options);
    });
  }

  NetEpoch run_epoch(double rate, const std::function<bool()>& goes_on) {
    if (!(rate >= 0)) throw OptionError(formatted("the rate must be 0 or more, not {}.", rate));
    rates_.push_back(rate);
    NetEpoch epoch = train(rates_.size() - 1, goes_on);
    if (std::isfinite(epoch.loss) || !method_.allows_half) return epoch;
    // fp16 must never be the reason that a fit fails, so the whole run is made again without it.
    method_.allows_half = false;
    begin();
    epoch = {};
    for (u32 number = 0; number < rates_.size() && !epoch.was_interrupted; ++number) epoch = train(number, goes_on);
    return epoch;
  }

  Weights weights() const { return engine_->weights(0); }

  Moments moments() const {
    const int count = method_.uses_lbfgs ? 0 : moment_count(method_.rule);
    return {steps_, count > 0 ? engine_->read(0, Field::first_moments) : Weights(),
            count > 1 ? engine_->read(0, Field::second_moments) : Weights()};
  }

  Array predict_held_out() {
    return std::visit(
        [&]<class Real>(const Held<Real>& examples) {
          const auto rows = static_cast<std::int64_t>(examples->view().parts[Part::validation].size());
          Array outputs(dtype_of<Real>, {rows, method_.net.outputs()});
          if (rows == 0) return outputs;
          const std::array<std::size_t, 1> nets{};
          arrays::link_rows(method_.net, engine_->logits(nets, Part::validation)[0],
                            static_cast<Real*>(outputs.view().data));
          return outputs;
        },
        examples_);
  }

  std::string device() const { return device_.name(); }
  Precision precision() const {
    return is_double_ ? Precision::f64 : engine_->uses_half(0) ? Precision::mixed : Precision::f32;
  }

 private:
  template <class Real>
  using Held = std::unique_ptr<arrays::Examples<Real>>;

  // The squared error that is reported is a mean over the outputs, though the gradient is that of their sum.
  int averaged_outputs() const { return method_.net.objective == Objective::squared ? method_.net.outputs() : 1; }

  template <class Real>
  void pose(const NetData& data, const NetOptions& options) {
    auto examples = std::make_unique<arrays::Examples<Real>>(data, method_.net, device_);
    method_.run.l2 = options.l2 / examples->mean_weight();
    method_.run.reported_l2 = method_.run.l2 * averaged_outputs();
    method_.allows_half = device_.gpu && options.precision == Precision::mixed && !method_.uses_lbfgs &&
                          examples->suits_half(method_.net);
    examples_ = std::move(examples);
    begin();
  }

  void begin() {
    engine_.reset();
    std::visit(
        [&]<class Real>(const Held<Real>& examples) {
          engine_ =
              std::make_unique<LbfgsEngine>(std::vector<Job<Real>>{{method_, start_, &examples->view()}}, device_);
        },
        examples_);
    steps_ = start_moments_.steps;
    if (method_.uses_lbfgs) return;
    if (!start_moments_.first.empty()) engine_->write(0, Field::first_moments, start_moments_.first);
    if (!start_moments_.second.empty()) engine_->write(0, Field::second_moments, start_moments_.second);
  }

  NetEpoch train(u32 number, const std::function<bool()>& goes_on) {
    const RunSettings& run = method_.run;
    NetEpoch epoch;
    u32 done = 0;
    while (done < run.batches_per_epoch() && !epoch.was_interrupted) {
      StepRequest request{
          0, {number, done, std::min(engine_->max_steps(0), run.batches_per_epoch() - done), rates_[number]}};
      const auto divisors =
          std::visit([&](const auto& examples) { return examples->divisors(run, request.range); }, examples_);
      if (!divisors.empty()) request.range.divisors = divisors.data();
      epoch.loss += engine_->train({&request, 1})[0];
      done += request.range.batches;
      epoch.was_interrupted = done < run.batches_per_epoch() && goes_on && !goes_on();
    }
    steps_ += done;
    epoch.loss /= static_cast<double>(std::min<u64>(u64{done} * run.batch, run.rows)) * averaged_outputs();
    if (const Lbfgs* search = engine_->search_of(0)) {
      epoch.has_converged = search->is_settled();
      epoch.evaluations = search->evaluations();
    }
    return epoch;
  }

  Weights start_;
  Moments start_moments_;
  bool is_double_;
  Method method_;
  Device device_;
  std::variant<Held<float>, Held<double>> examples_;
  std::unique_ptr<LbfgsEngine> engine_;
  // Of each epoch so far.
  std::vector<double> rates_;
  u64 steps_ = 0;
};

NetTrainer::NetTrainer(const Net& net, const NetData& data, const NetOptions& options, const Moments& moments)
    : state_(std::make_shared<State>(net, data, options, moments)) {}

NetEpoch NetTrainer::run_epoch(double rate, const std::function<bool()>& goes_on) {
  return state_->run_epoch(rate, goes_on);
}
std::vector<double> NetTrainer::weights() const { return state_->weights(); }
Moments NetTrainer::moments() const { return state_->moments(); }
Array NetTrainer::predict_held_out() { return state_->predict_held_out(); }
std::string NetTrainer::device() const { return state_->device(); }
Precision NetTrainer::precision() const { return state_->precision(); }

}  // namespace kernfit
