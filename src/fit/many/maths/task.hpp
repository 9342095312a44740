// What the kernels of both devices are given. NVRTC reads this too.
#pragma once

#include "core/portable.hpp"

namespace kernfit::fitting::many {

// The normal equations must fit a thread's registers, or nearly.
constexpr int most_free = 16;
constexpr int most_parameters = 32;

// As `CurveStatus` numbers them.
enum class Verdict : unsigned char {
  converged,
  at_bound,
  undetermined,
  stalled,
  iteration_limit,
  not_polished,
  too_few_samples,
  bad_data,
  not_finite,
  masked,
  interrupted,
  // Left for f64. It stays so only if the run is interrupted.
  deferred = interrupted
};

// The kernels order the parameters so: those that the search solves for, the other free ones, the held ones.
struct Form {
  int linear = 0;
  int free = 0;
  int parameters = 0;
  bool is_poisson = false;
};

template <class Real>
struct Bounds {
  Real low;
  Real high;
  // How far the parameter could move is `span + span_per_value × |value|`.
  Real span;
  Real span_per_value;
};

// The columns of the data: the response, sigma, then each part of the model that holds no parameter.
constexpr int response_column = 0;
constexpr int sigma_column = 1;

// What all the curves share.
template <class Real>
struct Task {
  Bounds<Real> bounds[most_free];
  bool polishes;
  // Whether the errors take their scale from sigma or the counts, and not from the cost.
  bool knows_scale;
  // Whether f64 will take up the curves that are too fine for f32.
  bool may_defer;
  const Real* columns;
  u64 rows;
  // Where each curve's rows begin, and the last one's end. Null if every curve has all the rows.
  const u64* starts;
  // A value for each parameter. With no points to search, it holds the one start.
  const Real* points;
  u32 point_count;
  // For each point and row, the model with its linear parameters at 0, then its slope in each. Null with `starts`.
  const Real* shapes;
};

// Padded, so that a GPU reads a short entry at once.
KERNFIT_INLINE constexpr int shape_width(int linear) { return linear == 2 ? 4 : linear + 1; }

KERNFIT_INLINE constexpr int result_columns(int parameters) { return 2 * parameters + 1; }

// A column of `pitch` entries for each value, each standard error and the cost.
template <class Real>
struct Results {
  Real* numbers;
  u64 pitch;
  int* iterations;
  Verdict* verdicts;

  // All of them in one piece of memory.
  KERNFIT_INLINE static u64 bytes(u64 columns, u64 count) {
    return count * (columns * sizeof(Real) + sizeof(int) + sizeof(Verdict));
  }
  KERNFIT_INLINE static Results in(void* memory, u64 columns, u64 count) {
    auto* const iterations = reinterpret_cast<int*>(static_cast<Real*>(memory) + columns * count);
    return {static_cast<Real*>(memory), count, iterations, reinterpret_cast<Verdict*>(iterations + count)};
  }
  KERNFIT_INLINE Results from(u64 curve) const {
    return {numbers + curve, pitch, iterations + curve, verdicts + curve};
  }
};

// Some of the curves.
template <class Real>
struct Batch {
  // Among `Task::starts`.
  u64 first;
  u32 count;
  // `Task::rows` numbers for each curve. Where either is null, the task's column serves.
  const Real* responses;
  const Real* sigmas;
  // Null, or 0 for a curve to pass over.
  const unsigned char* mask;
  Results<Real> results;
};

}  // namespace kernfit::fitting::many
