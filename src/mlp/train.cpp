// `train`: pose the problem, pick a device and a precision, run the epochs, score the model.
#include "kernfit/train.hpp"

#include "core/format.hpp"
#include "core/stopwatch.hpp"
#include "mlp/epochs.hpp"
#include "mlp/half_range.hpp"
#include "mlp/score.hpp"
#include "mlp/time_estimate.hpp"
#include "runtime/threads.hpp"

namespace kernfit {
namespace mlp {
namespace {

// A finished training run, and where it ran.
struct Run {
  Training training;
  Device device;
  std::string plan;
  Precision precision = Precision::f32;
  double compile_seconds = 0;
};

template <class Real>
class Trainer {
 public:
  Trainer(const Problem& problem, const Settings& settings, const TrainOptions& options,
          std::vector<std::string>& notes)
      : settings_(settings),
        options_(options),
        notes_(notes),
        samples_(encode_sets<Real>(problem, notes)),
        job_{problem.method, initial_weights(problem.method.net, settings.seed)} {
    for (std::size_t set = 0; set < samples_.size(); ++set) {
      job_.sets.push_back(&samples_[set]);
      sizes_.push_back({problem.sets[set].purpose, samples_[set].rows});
    }
  }

  Run run() {
    const TimeEstimate estimate = estimate_training(job_.method, settings_, thread_count(options_.compute.threads));
    return run_on_device(options_.compute, estimate, notes_, [&](const Device& device) {
      if (device.gpu) return run_on_gpu(device, *device.gpu);
      return run_engine(*make_cpu_engine(job_, device.threads, chosen_isa()), device, full_precision);
    });
  }

 private:
  static constexpr Precision full_precision = sizeof(Real) == 8 ? Precision::f64 : Precision::f32;

  Run run_engine(Engine& engine, const Device& device, Precision precision) {
    compile_seconds_ += engine.compile_seconds();
    return {run_epochs(engine, settings_, job_.method.run, sizes_, options_.on_progress), device, engine.plan(),
            precision, compile_seconds_};
  }

  Run run_on_gpu(const Device& device, const GpuInfo& gpu) {
    if (may_use_half()) {
      const GpuEngine mixed = make_gpu_engine(job_, gpu, true);
      try {
        return run_engine(*mixed.engine, device, mixed.uses_half ? Precision::mixed : full_precision);
      } catch (const DivergenceError&) {
        if (!mixed.uses_half) throw;
        notes_.emplace_back("trained again in f32, as the numbers left the range of fp16.");
      }
    }
    return run_engine(*make_gpu_engine(job_, gpu, false).engine, device, full_precision);
  }

  // The test rows have no say, here or anywhere.
  bool may_use_half() {
    if constexpr (std::is_same_v<Real, float>) {
      if (settings_.precision != Precision::mixed) return false;
      const std::optional<std::string> risk = half_precision_risk(job_.method.net, samples_[0]);
      if (risk) notes_.push_back(formatted("trained in f32, as {}.", *risk));
      return !risk;
    }
    return false;
  }

  const Settings& settings_;
  const TrainOptions& options_;
  std::vector<std::string>& notes_;
  std::vector<Samples<Real>> samples_;
  Job<Real> job_;
  std::vector<SetSize> sizes_;
  double compile_seconds_ = 0;
};

// Scoring is in full precision, so on a GPU it may need a kernel of its own, which only a large job repays.
Score score_model(const ModelData& model, const RowSet& set, Device device) {
  constexpr double worth_a_gpu_seconds = 1;
  if (estimate_prediction(model.net, set.rows.size(), device.threads).cpu < worth_a_gpu_seconds) device.gpu.reset();
  std::vector<std::string> already_noted;
  return score_outputs(model.encoding.task(), set, predict_rows(model, *set.table, set.rows, device, already_noted));
}

}  // namespace
}  // namespace mlp

std::optional<Task> check_options(const TrainOptions& options) {
  mlp::resolve_settings(options);
  check_compute(options.compute);
  return mlp::task_from_options(options);
}

TrainResult train(const Table& table, const TrainOptions& options) {
  const Stopwatch clock;
  const mlp::Settings settings = mlp::resolve_settings(options);
  check_compute(options.compute);
  std::vector<std::string> notes;
  const mlp::Problem problem = mlp::pose_problem(table, options, settings, notes);
  const bool is_double = settings.precision == Precision::f64;
  mlp::Run run = is_double ? mlp::Trainer<double>(problem, settings, options, notes).run()
                           : mlp::Trainer<float>(problem, settings, options, notes).run();

  mlp::ModelData model{problem.encoding, problem.method.net, std::move(run.training.weights), is_double};
  const mlp::RowSet& scored = problem.sets.back();
  const mlp::Score score = mlp::score_model(model, scored, run.device);
  if (score.value <= score.baseline && score.baseline < 1 && run.training.stop != Stop::interrupted) {
    notes.push_back(formatted("on the scored rows, the model does no better than always predicting the {}.",
                              model.encoding.task() == Task::regression ? "mean" : "commonest class"));
  }
  const std::size_t rows = problem.sets.front().outcomes->rows.size();
  return {.model = std::move(model).into_model(),
          .score = score.value,
          .score_on = scored.purpose,
          .score_rows = scored.rows.size(),
          .test_score = scored.purpose == Rows::test ? std::optional(score.value) : std::nullopt,
          .rms_errors = score.rms_errors,
          .train_loss = run.training.train_loss,
          .rows = rows,
          .dropped_rows = table.rows() - rows,
          .epochs = static_cast<int>(run.training.history.size()),
          .best_epoch = run.training.best_epoch,
          .steps = run.training.steps,
          .stop = run.training.stop,
          .history = std::move(run.training.history),
          .device = run.device.name(),
          .plan = run.plan,
          .precision = run.precision,
          .notes = std::move(notes),
          .seconds = {clock.seconds(), run.compile_seconds, run.training.seconds}};
}

}  // namespace kernfit
