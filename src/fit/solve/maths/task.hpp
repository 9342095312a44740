// What the batch's kernels are given, on both devices. NVRTC reads this too.
#pragma once

#include "fit/model/simulation/maths/layout.hpp"

namespace kernfit::fitting::batch {

// A set of parameters is a bit mask.
constexpr int most_parameters = 64;
constexpr int most_derived = 64;
// Of a tape, without their slopes: the model, and what `Problem::beside_model` has.
constexpr int most_outputs = 3;

KERNFIT_INLINE constexpr int triangular(int side) { return side * (side + 1) / 2; }
// In a lower triangle that is stored by rows.
KERNFIT_INLINE constexpr int entry(int row, int column) { return triangular(row) + column; }

template <class Real>
constexpr double rounding = sizeof(Real) == 4 ? 0x1p-23 : 0x1p-52;
// Always added to normal equations, in parts of the diagonal, so that rounding cannot make a pivot negative.
template <class Real>
constexpr double ridge = 8 * rounding<Real>;
// If other parameters inflate a variance by more, the ridge would shrink the error by over a few parts in a hundred.
template <class Real>
constexpr double most_inflation = 0.02 / ridge<Real>;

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
  uncertain,
  not_mixed,
  improper,
  // Left for f64 to polish, from the values that it has. No user sees this.
  unfinished,
  // Left for f64 to search. It stays so only if the run is interrupted.
  deferred = interrupted
};

// As `FitLoss` numbers them.
enum class Loss { squares, absolute, huber, poisson, binomial, cauchy };

// These serve `FitLoss` too.
template <class AnyLoss>
KERNFIT_INLINE constexpr bool is_for_counts(AnyLoss loss) {
  return loss == AnyLoss::poisson || loss == AnyLoss::binomial;
}
template <class AnyLoss>
KERNFIT_INLINE constexpr bool is_robust(AnyLoss loss) {
  return loss != AnyLoss::squares && !is_for_counts(loss);
}

// With less of its residuals where Huber's or Cauchy's loss is curved, a fit is in effect a median.
constexpr double least_curved_share = 0.25;

// The kernels order the parameters so: the baseline's, the other linear ones, the other free ones, the held ones. Each
// count includes those before it.
struct Form {
  // Linear parameters whose curves depend on no other parameter.
  int baseline = 0;
  int linear = 0;
  int free = 0;
  int parameters = 0;
  // Without linear parameters: those that scale the model if they are scaled together, as in abs(a - b*x).
  u64 scaling = 0;
  Loss loss = Loss::squares;
  // How many of the held parameters, from the first, are fitted to all the curves together.
  int shared = 0;
  int derived = 0;
  // Whether the model has states, and then the free parameters whose steps multiply.
  bool is_integrated = false;
  u64 logarithmic = 0;

  // The unknowns of a projection.
  KERNFIT_INLINE constexpr int solved() const { return scaling != 0 ? 1 : linear; }

  // The columns of the results: the parameters, the derived values, the errors of both, the cost, and what is pooled.
  KERNFIT_INLINE constexpr int error_column(int value) const { return parameters + derived + value; }
  KERNFIT_INLINE constexpr int cost_column() const { return 2 * (parameters + derived); }
  KERNFIT_INLINE constexpr int pooled_column(int part) const { return cost_column() + 1 + part; }
  KERNFIT_INLINE constexpr int columns() const {
    return pooled_column(shared == 0 ? 0 : 5 + shared + triangular(shared));
  }
};

// Shared parameters are found in passes over all the curves. All but the last give parts that are to be pooled.
enum class Pass {
  last,
  // For the next step of the shared parameters.
  stepping,
  // For their covariance and the scale of the errors.
  measuring
};

template <class Real>
struct Pooled {
  // A curve's parts. After the slopes comes the triangle of the matrix. Its diagonal, as it was before the curve's own
  // parameters were eliminated, takes the place of the errors. Under a robust loss, `curved` sums its curvatures and
  // `near_zero` counts the residuals within `level`, both less one for each parameter. For counts, it is
  // the number whose mean is too faint to follow.
  enum Part { cost, freedom, scatter, curved, near_zero, slopes };

  // For the last pass: the scale, each shared parameter's variance or NaN, and the triangle of their covariance.
  // For a measuring pass, the level alone.
  const Real* numbers;

  KERNFIT_INLINE Real level() const { return numbers[0]; }
  KERNFIT_INLINE Real scale() const { return numbers[0]; }
  KERNFIT_INLINE const Real* variances() const { return numbers + 1; }
  KERNFIT_INLINE const Real* covariance(Form form) const { return numbers + 1 + form.shared; }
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
  Bounds<Real> bounds[most_parameters];
  // Huber's or Cauchy's.
  Real delta;
  const Real* columns;
  u64 rows;
  // Where each curve's rows begin, and the last one's end. Null if every curve has all the rows.
  const u64* starts;
  // If the model is simulated.
  simulation::Conditions conditions;
  bool subtracts_a_state;

  // What is wrong with the model's values, in parts of their size.
  KERNFIT_INLINE double noise(Form form) const {
    return form.is_integrated ? conditions.tolerance / 10 : rounding<Real>;
  }
};

// Some of the curves.
template <class Real>
struct Chunk {
  // Among `Task::starts`.
  u64 first;
  u32 count;
  // `Task::rows` numbers for each curve. Where either is null, the task's column serves.
  const Real* responses;
  const Real* sigmas;
};

// One turn of a search: take the best of some draws, and descend from it.
struct Round {
  // The parameters that are drawn. The others stay where the start has got to.
  u64 drawn;
  // The part of the way to a draw that they go.
  float reach;
  int draws;
  int steps;
  // Whether the start ends here. The next round then begins another.
  bool ends_start;
  // Not 0 if the round splits a term instead: how many are of one form, and the place of each. `drawn` is then all of
  // the first. The draws go through the pairs in turn.
  int terms;
  u64 places;
  // Whether a term that the fit could nearly do without counts as a rival minimum.
  bool weighs_terms;
  // These are for a model with states. A round that cuts its series only gives the next one its start.
  simulation::Thrift thrift;
  // Whether the steps of all the parameters that are not linear multiply.
  bool multiplies;
};

struct Job {
  // In the chunk.
  u32 curve;
  // Where its pool of draws begins, and the number of its first draw.
  u32 pool;
  u32 first_draw;
};

// What a search has found of a curve. The values of the best minimum follow it in memory.
struct Finding {
  double cost;
  // Of the next lowest minimum.
  double rival_cost;
  // Costs that differ by less are of one minimum.
  double tolerance;
  // How many starts reached the best.
  double hits;
  // 0 if the curve cannot be fitted.
  float samples;
  // What the job's integrations took.
  float steps;
  // The mean magnitude of the responses.
  double height;

  KERNFIT_INLINE static constexpr int doubles(int parameters) { return sizeof(Finding) / sizeof(double) + parameters; }
  KERNFIT_INLINE double* values() { return reinterpret_cast<double*>(this + 1); }
  KERNFIT_INLINE const double* values() const { return reinterpret_cast<const double*>(this + 1); }
};

template <class Real>
struct SearchCall {
  const Round* rounds;
  int round_count;
  // Points, each with a value for every parameter.
  const Real* pools;
  u32 pool_size;
  // Whether a pool is gone through in order, and not at random.
  bool is_in_order;
  // Whether a job begins at the values of its finding.
  bool resumes;
  const Job* jobs;
  u32 job_count;
  // A Finding for each job.
  double* findings;
};

// Each of `Form::columns` has `pitch` entries.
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
  // Of the first curve.
  template <class Other>
  KERNFIT_INLINE void assign(const Results<Other>& other, u64 columns) const {
    for (u64 column = 0; column < columns; ++column)
      numbers[column * pitch] = static_cast<Real>(other.numbers[column * other.pitch]);
    *iterations = *other.iterations;
    *verdicts = *other.verdicts;
  }
};

// What is known of a curve before its last descent.
enum class Mark : unsigned char { masked, plain, uncertain };

template <class Real>
struct FinishCall {
  // The values for each curve, or with a pitch of 0, for all.
  const Real* starts;
  u32 start_pitch;
  // Null if all are plain.
  const Mark* marks;
  bool polishes;
  // Whether the errors take their scale from sigma or the counts, and not from the residuals.
  bool knows_scale;
  // Whether f64 will take up the curves that are too fine for f32.
  bool may_defer;
  Pass pass;
  Pooled<Real> pooled;
  Results<Real> results;
};

}  // namespace kernfit::fitting::batch
