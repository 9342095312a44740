// Which rows a training step takes and which units it drops. Pure functions, so all back ends agree.
#pragma once

#include "core/random.hpp"

namespace kernfit::mlp {

// What a seed is spent on. The values are part of "same seed, same bits".
enum class Draw {
  initial_weights,
  row_order,
  dropout,
  validation_rows,
  folds,
  waves,
  net_seeds,
  trials,
  importance,
  trees,
  noise
};

KERNFIT_INLINE constexpr u64 random_key(u64 seed, Draw draw) { return random_bits(seed, static_cast<u64>(draw)); }

// The numbers that stay the same through a training run.
struct RunSettings {
  u64 seed = 0;
  u32 rows = 0;
  u32 batch = 0;
  // SGD's momentum, or Adam's first decay rate.
  double momentum = 0;
  // Adam's second decay rate.
  double square_momentum = 0.999;
  // A step minimises (the batch's summed loss + l2 / 2 * the sum of squared weights) / the batch's rows.
  double l2 = 0;
  // AdamW: a step also shrinks each weight by this times the rate.
  double weight_decay = 0;
  double dropout = 0;
  // Adam's guard against dividing by zero.
  double epsilon = 1e-8;
  // The steps that Adam's starting moments have seen.
  u64 earlier_steps = 0;
  bool shuffles = true;
  // A step then reports its batch's rows times what it minimises, with this in place of `l2`.
  bool reports_objective = false;
  double reported_l2 = 0;

  KERNFIT_INLINE u32 batches_per_epoch() const { return divide_up(rows, batch); }
  KERNFIT_INLINE u32 rows_in_batch(u32 index) const { return lesser(batch, rows - index * batch); }
};

// Which row stands at each position of an epoch.
class RowOrder {
 public:
  KERNFIT_INLINE RowOrder(const RunSettings& run, u32 epoch)
      : shuffle_(run.rows, random_bits(random_key(run.seed, Draw::row_order), epoch)), shuffles_(run.shuffles) {}

  KERNFIT_INLINE u32 operator()(u32 position) const { return shuffles_ ? shuffle_(position) : position; }
  template <int Capacity>
  KERNFIT_INLINE void fill(u32 first, u32 count, u32 (&rows)[Capacity]) const {
    if (shuffles_) return shuffle_.fill(first, count, rows);
    for (u32 i = 0; i < count; ++i) rows[i] = first + i;
  }

 private:
  Shuffle shuffle_;
  bool shuffles_;
};

// Consecutive steps within one epoch: what a back end runs between two looks at the clock.
struct StepRange {
  u32 epoch = 0;
  u32 first_batch = 0;
  u32 batches = 0;
  double rate = 0;
  // Null, or for each step what its sums are divided by in place of its rows.
  const double* divisors = nullptr;

  // How many steps of the run precede this step range.
  KERNFIT_INLINE u64 first_step(const RunSettings& run) const {
    return static_cast<u64>(epoch) * run.batches_per_epoch() + first_batch;
  }
};

// The dropout of one step.
template <class Real>
class Dropout {
 public:
  KERNFIT_INLINE Dropout(const RunSettings& run, u64 step)
      : key_(static_cast<u32>(random_bits(random_key(run.seed, Draw::dropout), step))),
        threshold_(static_cast<u32>(run.dropout * 0x1p32)),
        gain_(Real(1) / static_cast<Real>(1 - run.dropout)) {}

  // `row` counts within the batch.
  KERNFIT_INLINE u32 row_key(int layer, u32 row) const { return scramble(scramble(key_ + layer) + row); }
  // What a unit's output is multiplied by: 0, or the gain that keeps its mean.
  KERNFIT_INLINE Real factor(u32 row_key, u32 unit) const { return scramble(row_key + unit) < threshold_ ? 0 : gain_; }
  KERNFIT_INLINE Real gain() const { return gain_; }

 private:
  u32 key_;
  u32 threshold_;
  Real gain_;
};

}  // namespace kernfit::mlp
