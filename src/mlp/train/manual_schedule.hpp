// The schedule of a caller who asks for one epoch at a time, each at a rate of its own.
#pragma once

#include <cmath>
#include <functional>

#include "mlp/train/schedule.hpp"

namespace kernfit::mlp {

class ManualSchedule final : public TrainingSchedule {
 public:
  // Gives `StepRange::divisors` for a range, or nothing.
  using Divisors = std::function<std::vector<double>(const StepRange&)>;

  ManualSchedule() = default;
  ManualSchedule(const RunSettings& run, Divisors divisors_of)
      : batches_(run.batches_per_epoch()), divisors_of_(std::move(divisors_of)) {}

  void add_epoch(double rate) {
    rates_.push_back(rate);
    begin_epoch(rates_.size() - 1);
  }
  // These three tell of the latest epoch.
  double loss() const { return loss_; }
  u32 batches_done() const { return batches_done_; }
  bool was_interrupted() const { return was_interrupted_; }
  // Over all the epochs.
  u64 steps() const { return steps_; }

  void restart() override {
    steps_ = 0;
    begin_epoch(0);
  }

  StepRange next_steps(u32 most_batches) override {
    if (batches_done_ == batches_) begin_epoch(epoch_ + 1);
    StepRange range{epoch_, batches_done_, std::min(most_batches, batches_ - batches_done_), rates_[epoch_]};
    divisors_ = divisors_of_(range);
    if (!divisors_.empty()) range.divisors = divisors_.data();
    return range;
  }

  bool record_steps(const StepRange& range, double loss) override {
    loss_ += loss;
    batches_done_ += range.batches;
    steps_ += range.batches;
    return batches_done_ == batches_;
  }

  void interrupt() override { was_interrupted_ = !is_over(); }
  bool is_over() const override {
    return was_interrupted_ || (epoch_ + 1 == rates_.size() && batches_done_ == batches_);
  }
  bool has_diverged() const override { return !std::isfinite(loss_); }

 private:
  void begin_epoch(u32 epoch) {
    epoch_ = epoch;
    batches_done_ = 0;
    loss_ = 0;
    was_interrupted_ = false;
  }

  u32 batches_ = 0;
  Divisors divisors_of_;
  std::vector<double> divisors_;
  // Of each epoch so far, so that they can all be run again.
  std::vector<double> rates_;
  u32 epoch_ = 0;
  u32 batches_done_ = 0;
  double loss_ = 0;
  bool was_interrupted_ = false;
  u64 steps_ = 0;
};

}  // namespace kernfit::mlp
