// The loop that takes any number of nets through their schedules, in rounds. Tables and arrays share it, and it is the
// same on every device.
#pragma once

#include "mlp/engine/lbfgs_engine.hpp"
#include "mlp/train/schedule.hpp"

namespace kernfit::mlp {

// The mean losses of several nets at one time, with the furthest epoch.
EpochRecord mean_record(const std::vector<EpochRecord>& records);

class EpochLoop {
 public:
  using OnProgress = std::function<bool(const TrainProgress&)>;
  using OnFinish = std::function<void(Nets)>;

  // Each job has its entry in `schedules`, which must outlive the loop.
  template <class Real>
  EpochLoop(std::vector<Job<Real>> jobs, std::vector<TrainingSchedule*> schedules, Device device);

  // Runs `nets` until their schedules are over. Each is then passed to `on_finish`, with its final weights in the
  // engine. If `on_progress` returns false, all are interrupted.
  //
  // fp16 must never be the reason that a fit fails, so the nets that `will_retry` then start again in f32.
  void run(std::vector<std::size_t> nets, const OnProgress& on_progress, const OnFinish& on_finish = {});
  bool will_retry(std::size_t net) const { return engine().uses_half(net) && schedules_[net]->has_diverged(); }
  bool has_retried() const { return has_retried_; }

  // A retry replaces it. Throws DeviceError if that failed.
  LbfgsEngine& engine() const;
  Precision precision(std::size_t net) const { return engine().uses_half(net) ? Precision::mixed : full_precision_; }
  double compile_seconds() const { return compile_seconds_; }
  // In the rounds.
  double seconds() const { return seconds_; }

 private:
  // Returns the nets to retry.
  std::vector<std::size_t> run_rounds(std::vector<std::size_t> nets, const OnProgress& on_progress,
                                      const OnFinish& on_finish);

  std::vector<TrainingSchedule*> schedules_;
  Device device_;
  Precision full_precision_;
  // Empty unless some net may use fp16.
  std::vector<Job<float>> f32_jobs_;
  std::unique_ptr<LbfgsEngine> engine_;
  bool has_retried_ = false;
  double compile_seconds_ = 0;
  double seconds_ = 0;
};

}  // namespace kernfit::mlp
