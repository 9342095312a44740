#include "fit/many/shared_descent.hpp"

#include "fit/many/maps.hpp"

namespace kernfit::fitting::many {
namespace {

// Gives every point of the pools the shared parameters' present values.
class HoldingBatch final : public batch::Batch {
 public:
  HoldingBatch(batch::Batch& batch, const batch::Form& form, const Values& shared)
      : batch_(batch), form_(form), shared_(shared) {}

  std::vector<double> responses(u32 first, u32 count) override { return batch_.responses(first, count); }
  void set_pools(const batch::Pools& given) override {
    batch::Pools pools = given;
    for (std::size_t at = form_.free; at < pools.points.size(); at += form_.parameters)
      std::ranges::copy(shared_, &pools.points[at]);
    batch_.set_pools(pools);
  }
  void search(std::span<const batch::Round> rounds, std::span<const batch::Job> jobs, bool resumes,
              batch::Findings& findings) override {
    batch_.search(rounds, jobs, resumes, findings);
  }

 private:
  batch::Batch& batch_;
  const batch::Form& form_;
  const Values& shared_;
};

// Where the curves' own parameters fit mostly noise, Gauss and Newton's matrix is far too steep, and its steps creep.
// So if the slopes changed by much less over a `step` than it foretold, it gets a BFGS update, with Powell's damping.
void flatten_along(const Values& step, Values change, Values& matrix) {
  constexpr double flattest = 0.02;
  const int count = static_cast<int>(step.size());
  Values foretold(count);
  for (int row = 0; row < count; ++row) {
    for (int column = 0; column < count; ++column)
      foretold[row] += matrix[batch::entry(std::max(row, column), std::min(row, column))] * step[column];
  }
  const double curvature = dot_product(step.data(), foretold.data(), count);
  const double ratio = dot_product(step.data(), change.data(), count) / curvature;
  if (!(ratio < 0.5)) return;
  const double kept = std::max(ratio, flattest);
  for (int at = 0; at < count; ++at) change[at] = std::lerp(foretold[at], change[at], (1 - kept) / (1 - ratio));
  for (int row = 0; row < count; ++row) {
    for (int column = 0; column <= row; ++column)
      matrix[batch::entry(row, column)] +=
          (change[row] * change[column] / kept - foretold[row] * foretold[column]) / curvature;
  }
}

}  // namespace

template <class Real>
batch::ChunkSearch<Real> holding(const batch::Plan& plan, const Values& shared, const batch::Curves& curves,
                                 batch::ChunkSearch<Real> search) {
  return [&, search = std::move(search)](batch::Batch& batch, IndexRange chunk, batch::Starts<Real>& starts) {
    const batch::Form& form = plan.form();
    HoldingBatch held(batch, form, shared);
    if (search && !search(held, chunk, starts)) return false;
    const std::size_t count = chunk.end - chunk.begin;
    if (!search) {
      starts.values.resize(count * form.parameters);
      starts.marks.assign(count, batch::Mark::plain);
      if (curves.marks != nullptr) std::copy_n(curves.marks + chunk.begin, count, starts.marks.begin());
    }
    for (std::size_t curve = 0; curve < count; ++curve) {
      Real* const own = &starts.values[curve * form.parameters];
      if (!search) std::ranges::copy(plan.start(), own);
      std::ranges::copy(shared, own + form.free);
    }
    return true;
  };
}

template <class Real>
SharedDescent<Real>::SharedDescent(const batch::Plan& plan, const Space& space, batch::Engine<Real>& engine,
                                   const batch::Curves& curves, const batch::Results<Real>& results,
                                   std::function<bool(std::size_t)> may_go_on, int threads)
    : plan_(plan),
      space_(space),
      engine_(engine),
      curves_(curves),
      results_(results),
      may_go_on_(std::move(may_go_on)),
      threads_(threads) {
  for (int at = 0; at < plan.form().shared; ++at) values_.push_back(plan.space().low[axis_of(at)]);
}

template <class Real>
batch::ChunkSearch<Real> SharedDescent<Real>::resumed() {
  return holding<Real>(plan_, values_, curves_, [this](batch::Batch&, IndexRange chunk, batch::Starts<Real>& starts) {
    const int gpu = curves_.results_gpu();
    const int width = plan_.form().parameters;
    const std::vector verdicts = download(gpu, results_.verdicts, chunk.begin, chunk.end);
    starts.marks.resize(verdicts.size());
    std::ranges::transform(verdicts, starts.marks.begin(), [](batch::Verdict verdict) {
      return verdict == batch::Verdict::masked      ? batch::Mark::masked
             : verdict == batch::Verdict::uncertain ? batch::Mark::uncertain
                                                    : batch::Mark::plain;
    });
    starts.values.resize(verdicts.size() * width);
    for (int slot = 0; slot < width; ++slot) {
      if (slot >= plan_.form().free && slot < plan_.form().free + plan_.form().shared) continue;
      const std::vector column = download(gpu, results_.numbers + slot * results_.pitch, chunk.begin, chunk.end);
      for (std::size_t curve = 0; curve < column.size(); ++curve) starts.values[curve * width + slot] = column[curve];
    }
    return true;
  });
}

template <class Real>
typename SharedDescent<Real>::Sums SharedDescent<Real>::pass(batch::Pass kind, const batch::ChunkSearch<Real>& starts) {
  constexpr std::size_t slab = 1 << 20;
  using Part = typename batch::Pooled<Real>::Part;
  batch::Curves curves = curves_;
  curves.pass = kind;
  curves.may_defer = false;
  if (kind == batch::Pass::measuring) curves.pooled = {&level_, 1};
  was_interrupted_ = was_interrupted_ || engine_.run(curves, starts, results_, may_go_on_) < curves.count;
  if (was_interrupted_) return {};
  const batch::Form& form = plan_.form();
  Sums sums{.cost = 0,
            .slopes = Values(form.shared),
            .matrix = Values(batch::triangular(form.shared)),
            .whole = Values(form.shared)};
  std::vector<std::pair<int, double*>> columns{{form.pooled_column(Part::cost), &sums.cost},
                                               {form.pooled_column(Part::freedom), &sums.freedom},
                                               {form.pooled_column(Part::scatter), &sums.scatter},
                                               {form.pooled_column(Part::curved), &sums.curved},
                                               {form.pooled_column(Part::near_zero), &sums.near_zero}};
  for (Values* list : {&sums.slopes, &sums.matrix}) {
    for (double& sum : *list) columns.emplace_back(columns.back().first + 1, &sum);
  }
  for (int at = 0; at < form.shared; ++at) columns.emplace_back(form.error_column(form.free + at), &sums.whole[at]);
  // A curve that has no fit is NaN.
  parallel_for(curves.count < 10'000 ? 1 : threads_, columns.size(), [&](std::size_t at, int) {
    double sum = 0;
    double fitted = 0;
    for (std::size_t first = 0; first < curves.count; first += slab) {
      for (const Real part : download(curves.results_gpu(), results_.numbers + columns[at].first * results_.pitch,
                                      first, std::min(first + slab, curves.count))) {
        sum += std::isfinite(part) ? part : 0;
        fitted += std::isfinite(part) ? 1 : 0;
      }
    }
    *columns[at].second = sum;
    if (at == 0) sums.curves = fitted;
  });
  has_faint_counts_ = is_for_counts(form.loss) && sums.near_zero > 0;
  for (double* count : {&sums.freedom, &sums.curved, &sums.near_zero}) *count -= form.shared;
  sums.cost = sums.curves == 0 ? INFINITY : std::max(sums.cost, 0.0);
  return sums;
}

// By Cholesky's factor.
template <class Real>
LeastSquares SharedDescent<Real>::system_of(const Sums& sums) const {
  const int count = plan_.form().shared;
  LeastSquares system(count, count);
  const auto factor = [&](int row, int column) -> double& { return system.chunk_column(column)[row]; };
  for (int row = 0; row < count; ++row) {
    for (int column = row; column <= count; ++column) {
      double rest = column < count ? sums.matrix[batch::entry(column, row)] : sums.slopes[row];
      for (int above = 0; above < row; ++above) rest -= factor(above, row) * factor(above, column);
      factor(row, column) = column == row          ? std::sqrt(std::max(rest, batch::ridge<Real> * sums.whole[row]))
                            : factor(row, row) > 0 ? rest / factor(row, row)
                                                   : 0;
    }
  }
  system.add_chunk(count);
  return system;
}

template <class Real>
FitStatus SharedDescent<Real>::descend(int most_passes) {
  // Gains that are smaller than the cost's rounding cannot be checked, and only so many are taken on trust.
  int faint_steps = 4;
  constexpr double epsilon = batch::rounding<Real>;
  // In rises at one standard error.
  constexpr double negligible = sizeof(Real) == 4 ? 1e-3 : 1e-8;
  double damping = 1e-4;
  for (int passes = 0; passes < most_passes && std::isfinite(now_.cost); ++passes) {
    const LeastSquares system = system_of(now_);
    const Values before = values_;
    Values low;
    Values high;
    Values weights;
    double signal = 0;
    for (int at = 0; at < std::ssize(before); ++at) {
      low.push_back(space_.low[axis_of(at)] - before[at]);
      high.push_back(space_.high[axis_of(at)] - before[at]);
      weights.push_back(std::sqrt(damping) * std::max(system.column_norm(at),
                                                      std::sqrt(now_.cost) / space_.span_at(axis_of(at), before[at])));
      signal += now_.whole[at] * before[at] * before[at];
    }
    const double blur = 4 * epsilon * std::sqrt(signal);
    const double in_reach = system.solve(Values(before.size()), low, high).gain;
    if (in_reach <= negligible * unit_rise() + blur * blur || faint_steps == 0) return FitStatus::converged;
    if (damping > 1e8) return in_reach <= 0.01 * unit_rise() ? FitStatus::converged : FitStatus::stalled;
    const Move move = system.solve(weights, low, high);
    for (int at = 0; at < std::ssize(before); ++at) {
      const double step = move.step[at];
      values_[at] = step <= low[at]    ? space_.low[axis_of(at)]
                    : step >= high[at] ? space_.high[axis_of(at)]
                                       : before[at] + step;
    }
    Sums trial = pass(batch::Pass::stepping, resumed());
    const double noise = 16 * epsilon * now_.cost + blur * (blur + std::sqrt(now_.cost));
    const double gain = trial.curves < now_.curves ? -INFINITY : now_.cost - trial.cost;
    const bool is_faint = in_reach < noise && gain > -noise;
    faint_steps -= is_faint ? 1 : 0;
    if (gain > 0 || is_faint) {
      damping *= is_faint || 2 * gain > move.gain ? 0.1 : 2;
      Values change = trial.slopes;
      for (std::size_t at = 0; at < change.size(); ++at) change[at] -= now_.slopes[at];
      if (gain < 0.01 * trial.cost) flatten_along(move.step, std::move(change), trial.matrix);
      now_ = std::move(trial);
    } else {
      damping = std::max(10 * damping, 1e-3);
      values_ = before;
    }
    if (was_interrupted_) return FitStatus::interrupted;
  }
  return std::isfinite(now_.cost) ? FitStatus::iteration_limit : FitStatus::stalled;
}

template <class Real>
FitStatus SharedDescent<Real>::run(const batch::ChunkSearch<Real>& search, int most_passes) {
  constexpr int most_searches = 3;
  for (int searches = 1;; ++searches) {
    now_ = pass(batch::Pass::stepping, holding(plan_, values_, curves_, search));
    const double first_cost = now_.cost;
    const FitStatus status = descend(most_passes);
    if (was_interrupted_) return FitStatus::interrupted;
    const bool has_moved_far = first_cost - now_.cost > now_.curves * unit_rise() / 2;
    const bool has_one_minimum = plan_.form().linear == plan_.form().free;
    if (!search || !has_moved_far || has_one_minimum || searches == most_searches) return status;
  }
}

// As for a single fit: Huber's estimate, or one from how dense the residuals are around zero.
template <class Real>
double SharedDescent<Real>::robust_variance(Sums sums) {
  constexpr int most_passes = 16;
  const double freedom = sums.freedom;
  const double share = sums.curved / freedom;
  if (plan_.form().loss != batch::Loss::absolute && share >= batch::least_curved_share)
    return sums.scatter / freedom / (share * share);
  // As many as McKean and Schrader take, but enough to stand clear of the rounded corner.
  const double wanted = std::min(std::max(2 * std::sqrt(freedom), freedom / 10), freedom / 2);
  for (int passes = 0; passes < most_passes && !was_interrupted_; ++passes) {
    const double ratio = std::clamp(sums.near_zero / wanted, 0.1, 10.0);
    if (ratio > 0.8 && ratio < 1.25) break;
    level_ /= std::pow(ratio, passes < most_passes / 2 ? 1 : 0.5);
    sums = pass(batch::Pass::measuring, resumed());
  }
  return sums.near_zero > 0 ? std::pow(freedom * level_ / sums.near_zero, 2) : NAN;
}

template <class Real>
std::vector<double> SharedDescent<Real>::measure() {
  level_ = plan_.form().loss == batch::Loss::absolute ? unit_rise() / 10 : plan_.problem().huber_delta;
  const Sums sums = pass(batch::Pass::measuring, resumed());
  const double variance = curves_.knows_scale            ? 1
                          : !(sums.freedom > 0)          ? NAN
                          : is_robust(plan_.form().loss) ? robust_variance(sums)
                                                         : sums.scatter / sums.freedom;
  if (was_interrupted_) return {};
  const Covariance::Rows factor = system_of(sums).covariance().factor;
  const auto product = [&](int a, int b) { return dot_product(factor[a].data(), factor[b].data(), factor[a].size()); };
  std::vector<double> pooled{variance};
  for (int at = 0; at < plan_.form().shared; ++at) {
    const double inflation = product(at, at) * sums.whole[at];
    pooled.push_back(inflation > 0.5 && inflation < batch::most_inflation<Real> ? product(at, at) : NAN);
  }
  for (int row = 0; row < plan_.form().shared; ++row) {
    for (int column = 0; column <= row; ++column) pooled.push_back(product(row, column));
  }
  return pooled;
}

template batch::ChunkSearch<float> holding(const batch::Plan&, const Values&, const batch::Curves&,
                                           batch::ChunkSearch<float>);
template batch::ChunkSearch<double> holding(const batch::Plan&, const Values&, const batch::Curves&,
                                            batch::ChunkSearch<double>);
template class SharedDescent<float>;
template class SharedDescent<double>;

}  // namespace kernfit::fitting::many
