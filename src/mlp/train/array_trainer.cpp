// The epoch loop's front for plain arrays: one net, whose caller asks for each epoch.
#include <variant>

#include "core/format.hpp"
#include "core/require.hpp"
#include "mlp/data/examples.hpp"
#include "mlp/engine/cost_model.hpp"
#include "mlp/model/predict_in_place.hpp"
#include "mlp/net/link.hpp"
#include "mlp/train/array_options.hpp"
#include "mlp/train/epochs.hpp"
#include "mlp/train/manual_schedule.hpp"
#include "runtime/threads.hpp"

namespace kernfit {

using namespace mlp;

class NetTrainer::State {
 public:
  explicit State(Moments moments) : saved_moments_(std::move(moments)) {}

  void resume(const Net& net, const NetData& data, const NetOptions& options) {
    const bool keeps_weights = net.weights.empty() && net.sizes == method_.net.sizes;
    const Method method = arrays::method_of(arrays::architecture_of(net, !keeps_weights), data, options, steps());
    if (net.sizes != method_.net.sizes) suspend();
    for (const std::size_t size : {saved_moments_.first.size(), saved_moments_.second.size()}) {
      require<OptionError>(size == 0 || size == method.net.parameters(),
                           "the optimiser's moments are those of a net of another shape.");
    }
    const TimeEstimate estimate = estimate_training({Run{method, options.precision, 1.0 * options.epochs}},
                                                    thread_count(options.compute.threads));
    std::vector<std::string> notes;
    run_on_device(arrays::compute_for(data.inputs, options.compute), estimate, notes, [&](const Device& device) {
      options.precision == Precision::f64 ? take_data<double>(net, data, options, method, device)
                                          : take_data<float>(net, data, options, method, device);
    });
  }

  void release_data() {
    // A GPU's engine holds a copy of the rows, and serves only the thread that made it.
    if (device_.gpu) suspend();
    examples_ = {};
  }

  NetEpoch run_epoch(double rate, const std::function<bool()>& goes_on) {
    if (!(rate >= 0)) throw OptionError(formatted("the rate must be 0 or more, not {}.", rate));
    return with_examples([&](auto& examples) {
      NetEpoch epoch;
      u32 rows = 0;
      while (rows < method_.run.rows && !epoch.was_interrupted) {
        const u32 in_view = examples.comes_in_chunks() ? bind_chunk(examples, rows) : method_.run.rows;
        schedule_.add_epoch(rate);
        loop().run({0}, [&](const TrainProgress&) { return schedule_.is_over() || !goes_on || goes_on(); });
        wants_half_ = wants_half_ && !loop().has_retried();
        precision_ = loop().precision(0);
        epoch.loss += schedule_.loss();
        rows += std::min<u64>(u64{schedule_.batches_done()} * method_.run.batch, in_view);
        epoch.was_interrupted = schedule_.was_interrupted() || (rows < method_.run.rows && goes_on && !goes_on());
      }
      ++epochs_;
      epoch.loss /= static_cast<double>(rows) * averaged_outputs();
      if (const Lbfgs* search = loop().engine().search_of(0)) {
        epoch.has_converged = search->is_settled();
        epoch.evaluations = search->evaluations();
      }
      return epoch;
    });
  }

  Weights weights() const { return loop_ ? loop().engine().weights(0) : saved_weights_; }

  Moments moments() const {
    if (!loop_) return {steps(), saved_moments_.first, saved_moments_.second};
    const int count = method_.uses_lbfgs ? 0 : moment_count(method_.rule);
    return {steps(), count > 0 ? loop().engine().read(0, Field::first_moments) : Weights(),
            count > 1 ? loop().engine().read(0, Field::second_moments) : Weights()};
  }

  Array predict_held_out() {
    return with_examples([&]<class Real>(const arrays::Examples<Real>& examples) {
      if (examples.comes_in_chunks()) {
        return predict_sparse(method_.net, weights(), *examples.sparse(), &examples.held_out(), device_.threads);
      }
      Array outputs(dtype_of<Real>, {std::ssize(examples.held_out()), method_.net.outputs()});
      if (examples.held_out().empty()) return outputs;
      const std::array<std::size_t, 1> nets{};
      link_rows<double>(method_.net, loop().engine().logits(nets, Part::validation)[0],
                        static_cast<Real*>(outputs.view().data));
      return outputs;
    });
  }

  std::string device() const { return device_.name(); }
  Precision precision() const { return precision_; }

 private:
  template <class Real>
  using Held = std::unique_ptr<arrays::Examples<Real>>;

  // The squared error that is reported is a mean over the outputs, though the gradient is that of their sum.
  int averaged_outputs() const { return method_.net.objective == Objective::squared ? method_.net.outputs() : 1; }
  u64 steps() const { return saved_moments_.steps + schedule_.steps(); }

  EpochLoop& loop() const {
    require<OptionError>(loop_ != nullptr, "this trainer has no data. Call resume first.");
    return *loop_;
  }

  template <class Work>
  std::invoke_result_t<Work, arrays::Examples<float>&> with_examples(const Work& work) {
    return std::visit(
        [&](const auto& examples) {
          require<OptionError>(examples != nullptr, "this trainer has no data. Call resume first.");
          return work(*examples);
        },
        examples_);
  }

  template <class Real>
  void take_data(const Net& net, const NetData& data, const NetOptions& options, const Method& method,
                 const Device& device) {
    // Bad data throws here, and leaves the trainer as it was.
    auto examples = std::make_unique<arrays::Examples<Real>>(data, method, device);
    const bool is_same_device = !device.gpu && !device_.gpu && device.threads == device_.threads;
    const bool is_same_type = (precision_ == Precision::f64) == std::is_same_v<Real, double>;
    const bool is_same_rule = method.rule == method_.rule && !method.uses_lbfgs && !method_.uses_lbfgs;
    if (!is_same_device || !is_same_type || !is_same_rule) suspend();
    device_ = device;
    method_ = method;
    method_.run.l2 = options.l2 / examples->mean_weight();
    method_.run.reported_l2 = method_.run.l2 * averaged_outputs();
    wants_half_ = device.gpu && options.precision == Precision::mixed && !method.uses_lbfgs;
    epochs_ = 0;
    if (!net.weights.empty() && loop_) loop().engine().write(0, Field::weights, net.weights);
    if (!net.weights.empty() && !loop_) saved_weights_ = net.weights;
    arrays::Examples<Real>& own = *examples_.emplace<Held<Real>>(std::move(examples));
    if (own.comes_in_chunks()) {
      bind_chunk(own, 0);
    } else {
      bind(own, method_);
    }
  }

  // Returns the chunk's rows.
  template <class Real>
  u32 bind_chunk(arrays::Examples<Real>& examples, u32 first) {
    Method method = method_;
    method.run.rows = examples.load_chunk(method_.run, epochs_, first);
    method.run.shuffles = false;
    bind(examples, method);
    return method.run.rows;
  }

  // Points the net at the rows in view: where it lies if its engine allows, and otherwise in a new engine.
  template <class Real>
  void bind(const arrays::Examples<Real>& examples, Method method) {
    saved_moments_.steps = method.run.earlier_steps = steps();
    schedule_ = {method.run,
                 [&examples, run = method.run](const StepRange& range) { return examples.divisors(run, range); }};
    method.allows_half = wants_half_ && half_precision_risk(method.net, examples.ranges(method.net)).empty();
    if (loop_ && !method.allows_half && loop().engine().rebind(0, method, &examples.view())) return;
    suspend();
    std::vector<Job<Real>> jobs;
    jobs.push_back({std::move(method), saved_weights_, &examples.view(), saved_moments_.first, saved_moments_.second});
    loop_ = std::make_unique<EpochLoop>(std::move(jobs), std::vector<TrainingSchedule*>{&schedule_}, device_);
    precision_ = loop().precision(0);
    saved_weights_ = Weights();
    saved_moments_ = Moments{.steps = saved_moments_.steps};
  }

  // Brings the net out of its engine, and frees that.
  void suspend() {
    if (!loop_) return;
    saved_weights_ = weights();
    const u64 steps_before_schedule = saved_moments_.steps;
    saved_moments_ = moments();
    saved_moments_.steps = steps_before_schedule;
    loop_.reset();
  }

  // For all the rows, even if they come in chunks.
  Method method_;
  Device device_;
  bool wants_half_ = false;
  Precision precision_ = Precision::f32;
  u32 epochs_ = 0;
  // The arrays are empty while an engine holds the net. The steps leave out those of `schedule_`.
  Weights saved_weights_;
  Moments saved_moments_;
  std::variant<Held<float>, Held<double>> examples_;
  ManualSchedule schedule_;
  std::unique_ptr<EpochLoop> loop_;
};

NetTrainer::NetTrainer(const Net& net, const NetData& data, const NetOptions& options, const Moments& moments)
    : state_(std::make_shared<State>(moments)) {
  state_->resume(net, data, options);
}

void NetTrainer::resume(const Net& net, const NetData& data, const NetOptions& options) {
  state_->resume(net, data, options);
}
void NetTrainer::release_data() { state_->release_data(); }
NetEpoch NetTrainer::run_epoch(double rate, const std::function<bool()>& goes_on) {
  return state_->run_epoch(rate, goes_on);
}
std::vector<double> NetTrainer::weights() const { return state_->weights(); }
Moments NetTrainer::moments() const { return state_->moments(); }
Array NetTrainer::predict_held_out() { return state_->predict_held_out(); }
std::string NetTrainer::device() const { return state_->device(); }
Precision NetTrainer::precision() const { return state_->precision(); }

}  // namespace kernfit
