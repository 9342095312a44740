#include "mlp/train/epochs.hpp"

#include <algorithm>

namespace kernfit::mlp {
namespace {

using NetList = std::vector<std::size_t>;

class Rounds {
 public:
  Rounds(Engine& engine, std::vector<TrainingSchedule>& schedules, NetList nets)
      : engine_(engine), schedules_(schedules), started_(nets.size()), running_(std::move(nets)) {
    measure(running_, Part::training, [](TrainingSchedule& schedule, double loss) { schedule.begin(loss); });
  }

  bool are_over() const { return running_.empty(); }

  void run_one() {
    std::vector<StepRequest> requests(running_.size());
    std::ranges::transform(running_, requests.begin(), [&](std::size_t net) {
      return StepRequest{net, schedules_[net].next_steps(engine_.max_steps(net))};
    });
    const std::vector<double> losses = engine_.train(requests);
    NetList at_epoch_end;
    for (std::size_t index = 0; index < requests.size(); ++index) {
      const auto& [net, range] = requests[index];
      if (schedules_[net].record_steps(range, losses[index])) at_epoch_end.push_back(net);
    }
    for (const Part part : {Part::validation, Part::test}) {
      measure(those(at_epoch_end, [&](TrainingSchedule& schedule) { return schedule.measures(part); }), part,
              [&](TrainingSchedule& schedule, double loss) { schedule.record_loss(part, loss); });
    }
    engine_.keep_weights(those(at_epoch_end, &TrainingSchedule::close_epoch));
  }

  TrainProgress progress() const {
    TrainProgress all{.fraction = static_cast<double>(started_ - running_.size())};
    std::vector<EpochRecord> records;
    for (const std::size_t net : running_) {
      const TrainProgress own = schedules_[net].progress();
      all.fraction += own.fraction;
      all.max_epochs = std::max(all.max_epochs, own.max_epochs);
      if (!schedules_[net].has_diverged()) records.push_back(own.epoch);
    }
    all.fraction /= static_cast<double>(started_);
    all.epoch = mean_record(records);
    return all;
  }

  void interrupt() {
    for (const std::size_t net : running_) schedules_[net].interrupt();
  }

  NetList retire() {
    NetList over = those(running_, &TrainingSchedule::is_over);
    std::erase_if(running_, [&](std::size_t net) { return schedules_[net].is_over(); });
    const NetList sound = those(over, std::not_fn(&TrainingSchedule::has_diverged));
    engine_.restore_weights(those(sound, &TrainingSchedule::restores_best));
    measure(sound, Part::training, [](TrainingSchedule& schedule, double loss) { schedule.conclude(loss); });
    return over;
  }

 private:
  template <class Test>
  NetList those(const NetList& nets, const Test& test) {
    NetList chosen;
    std::ranges::copy_if(nets, std::back_inserter(chosen), test,
                         [&](std::size_t net) -> TrainingSchedule& { return schedules_[net]; });
    return chosen;
  }

  template <class Take>
  void measure(const NetList& nets, Part part, const Take& take) {
    const std::vector<double> losses = engine_.measure(nets, part);
    for (std::size_t index = 0; index < nets.size(); ++index) take(schedules_[nets[index]], losses[index]);
  }

  Engine& engine_;
  std::vector<TrainingSchedule>& schedules_;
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

void run_epochs(Engine& engine, std::vector<TrainingSchedule>& schedules, std::vector<std::size_t> nets,
                const std::function<bool(const TrainProgress&)>& on_progress,
                const std::function<void(Nets)>& on_finish) {
  Rounds rounds(engine, schedules, std::move(nets));
  while (true) {
    if (const NetList over = rounds.retire(); !over.empty()) on_finish(over);
    if (rounds.are_over()) return;
    rounds.run_one();
    if (!on_progress(rounds.progress())) rounds.interrupt();
  }
}

}  // namespace kernfit::mlp
