#include "mlp/train/epochs.hpp"

#include <algorithm>

#include "core/stopwatch.hpp"
#include "runtime/threads.hpp"

namespace kernfit::mlp {
namespace {

using NetList = std::vector<std::size_t>;

class Rounds {
 public:
  Rounds(LbfgsEngine& engine, const std::vector<TrainingSchedule*>& schedules, NetList nets, int threads)
      : engine_(engine), schedules_(schedules), threads_(threads), started_(nets.size()), running_(std::move(nets)) {
    measure(running_, Part::training, [](TrainingSchedule& schedule, double loss) { schedule.begin(loss); });
  }

  bool are_over() const { return running_.empty(); }

  void run_one() {
    std::vector<StepRequest> requests(running_.size());
    std::ranges::transform(running_, requests.begin(), [&](std::size_t net) {
      return StepRequest{net, schedules_[net]->next_steps(engine_.max_steps(net))};
    });
    const std::vector<double> losses = engine_.train(requests);
    NetList at_epoch_end;
    for (std::size_t index = 0; index < requests.size(); ++index) {
      const auto& [net, range] = requests[index];
      if (schedules_[net]->record_steps(range, losses[index])) at_epoch_end.push_back(net);
    }
    for (const Part part : {Part::validation, Part::test}) {
      measure(at_epoch_end, part, [&](TrainingSchedule& schedule, double loss) { schedule.record_loss(part, loss); });
    }
    pass_on_logits(those(at_epoch_end, &TrainingSchedule::reads_logits));
    for (const std::size_t net : at_epoch_end) {
      const Lbfgs* const search = engine_.search_of(net);
      if (search != nullptr && search->is_settled()) schedules_[net]->record_convergence();
    }
    const NetList best = those(at_epoch_end, &TrainingSchedule::close_epoch);
    if (!best.empty()) engine_.keep_weights(best);
  }

  TrainProgress progress() const {
    TrainProgress all{.fraction = static_cast<double>(started_ - running_.size())};
    std::vector<EpochRecord> records;
    for (const std::size_t net : running_) {
      const TrainProgress own = schedules_[net]->progress();
      all.fraction += own.fraction;
      all.max_epochs = std::max(all.max_epochs, own.max_epochs);
      if (!schedules_[net]->has_diverged()) records.push_back(own.epoch);
    }
    all.fraction /= static_cast<double>(started_);
    all.epoch = mean_record(records);
    return all;
  }

  void interrupt() {
    for (const std::size_t net : running_) schedules_[net]->interrupt();
  }

  NetList retire() {
    NetList over = those(running_, &TrainingSchedule::is_over);
    std::erase_if(running_, [&](std::size_t net) { return schedules_[net]->is_over(); });
    const NetList sound = those(over, std::not_fn(&TrainingSchedule::has_diverged));
    const NetList past_best = those(sound, &TrainingSchedule::restores_best);
    if (!past_best.empty()) engine_.restore_weights(past_best);
    measure(sound, Part::training, [](TrainingSchedule& schedule, double loss) { schedule.conclude(loss); });
    return over;
  }

 private:
  template <class Test>
  NetList those(const NetList& nets, const Test& test) {
    NetList chosen;
    std::ranges::copy_if(nets, std::back_inserter(chosen), test,
                         [&](std::size_t net) -> TrainingSchedule& { return *schedules_[net]; });
    return chosen;
  }

  template <class Take>
  void measure(const NetList& among, Part part, const Take& take) {
    const NetList nets = those(among, [&](const TrainingSchedule& schedule) { return schedule.measures(part); });
    if (nets.empty()) return;
    const std::vector<double> losses = engine_.measure(nets, part);
    for (std::size_t index = 0; index < nets.size(); ++index) take(*schedules_[nets[index]], losses[index]);
  }

  void pass_on_logits(const NetList& nets) {
    if (nets.empty()) return;
    const std::vector<std::vector<double>> logits = engine_.logits(nets, Part::scored);
    parallel_for(threads_, nets.size(),
                 [&](std::size_t index, int) { schedules_[nets[index]]->record_logits(logits[index]); });
  }

  LbfgsEngine& engine_;
  const std::vector<TrainingSchedule*>& schedules_;
  int threads_;
  std::size_t started_;
  NetList running_;
};

}  // namespace

EpochRecord mean_record(const std::vector<EpochRecord>& records) {
  const auto mean = [&](auto field) -> std::optional<double> {
    double sum = 0;
    int count = 0;
    for (const EpochRecord& record : records) {
      const std::optional<double> value = record.*field;
      sum += value.value_or(0);
      count += value ? 1 : 0;
    }
    return count > 0 ? std::optional(sum / count) : std::nullopt;
  };
  if (records.empty()) return {};
  const EpochRecord& furthest = *std::ranges::max_element(records, {}, &EpochRecord::epoch);
  return {furthest.epoch, furthest.rate, mean(&EpochRecord::train_loss).value_or(0),
          mean(&EpochRecord::validation_loss), mean(&EpochRecord::test_loss)};
}

template <class Real>
EpochLoop::EpochLoop(std::vector<Job<Real>> jobs, std::vector<TrainingSchedule*> schedules, Device device)
    : schedules_(std::move(schedules)),
      device_(std::move(device)),
      full_precision_(sizeof(Real) == 8 ? Precision::f64 : Precision::f32) {
  if constexpr (std::is_same_v<Real, float>) {
    // All the nets keep their places, so that a net's plan does not depend on which of the others diverged.
    if (std::ranges::any_of(jobs, [](const Job<float>& job) { return job.method.allows_half; })) f32_jobs_ = jobs;
    for (Job<float>& job : f32_jobs_) job.method.allows_half = false;
  }
  engine_ = std::make_unique<LbfgsEngine>(std::move(jobs), device_);
  compile_seconds_ = engine_->compile_seconds();
}

template EpochLoop::EpochLoop(std::vector<Job<float>>, std::vector<TrainingSchedule*>, Device);
template EpochLoop::EpochLoop(std::vector<Job<double>>, std::vector<TrainingSchedule*>, Device);

LbfgsEngine& EpochLoop::engine() const {
  if (!engine_) throw DeviceError("the nets were lost when their device failed. Train them again.");
  return *engine_;
}

void EpochLoop::run(NetList nets, const OnProgress& on_progress, const OnFinish& on_finish) {
  NetList overflowed = run_rounds(std::move(nets), on_progress, on_finish);
  if (overflowed.empty()) return;
  engine_.reset();
  engine_ = std::make_unique<LbfgsEngine>(std::exchange(f32_jobs_, {}), device_);
  compile_seconds_ += engine_->compile_seconds();
  has_retried_ = true;
  std::ranges::sort(overflowed);
  for (const std::size_t net : overflowed) schedules_[net]->restart();
  run_rounds(std::move(overflowed), on_progress, on_finish);
}

NetList EpochLoop::run_rounds(NetList nets, const OnProgress& on_progress, const OnFinish& on_finish) {
  const Stopwatch clock;
  NetList overflowed;
  Rounds rounds(engine(), schedules_, std::move(nets), device_.threads);
  while (true) {
    const NetList over = rounds.retire();
    if (on_finish && !over.empty()) on_finish(over);
    std::ranges::copy_if(over, std::back_inserter(overflowed), [&](std::size_t net) { return will_retry(net); });
    if (rounds.are_over()) break;
    rounds.run_one();
    TrainProgress progress = rounds.progress();
    progress.seconds = seconds_ + clock.seconds();
    if (!on_progress(progress)) rounds.interrupt();
  }
  seconds_ += clock.seconds();
  return overflowed;
}

}  // namespace kernfit::mlp
