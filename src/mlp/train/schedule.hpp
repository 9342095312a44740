// What the epoch loop asks about each net: which steps come next, what to measure, and when to stop.
#pragma once

#include "kernfit/train.hpp"
#include "mlp/engine/engine.hpp"

namespace kernfit::mlp {

// Losses arrive as sums over rows.
class TrainingSchedule {
 public:
  virtual ~TrainingSchedule() = default;

  // Goes back to before the first step.
  virtual void restart() = 0;
  virtual StepRange next_steps(u32 most_batches) = 0;
  // Returns whether that ended an epoch. `record_loss` and `close_epoch` then follow.
  virtual bool record_steps(const StepRange& range, double loss) = 0;
  virtual void interrupt() = 0;
  virtual bool is_over() const = 0;
  virtual bool has_diverged() const = 0;
  virtual TrainProgress progress() const { return {}; }

  // The training rows are measured for `begin` and `conclude`, and the other parts after each epoch.
  virtual bool measures(Part) const { return false; }
  virtual void begin(double /*untrained_loss*/) {}
  virtual void record_loss(Part, double /*loss*/) {}
  // Whether it wants the logits of the scored rows after each epoch. Several nets may take theirs at once.
  virtual bool reads_logits() const { return false; }
  virtual void record_logits(const std::vector<double>&) {}
  // L-BFGS can go no further. It comes before `close_epoch`.
  virtual void record_convergence() {}
  virtual void conclude(double /*final_loss*/) {}

  // Returns whether these are the best weights so far.
  virtual bool close_epoch() { return false; }
  // Once it is over: whether the net should go back to its best weights.
  virtual bool restores_best() const { return false; }
};

}  // namespace kernfit::mlp
