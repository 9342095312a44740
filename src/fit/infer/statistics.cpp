#include "fit/infer/statistics.hpp"

#include <algorithm>
#include <numeric>

#include "runtime/long_vector.hpp"

namespace kernfit::fitting {
namespace {

double dot(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// Weighted by sigma, like the cost.
double r_squared(const Problem& problem, double chi_square, int threads) {
  const auto sum_of = [&](const auto& term) { return sum_of_rows(threads, problem.rows(), term); };
  const auto weight = [&](std::size_t row) { return 1 / (problem.sigma()[row] * problem.sigma()[row]); };
  // Measured from the first row, so that a constant response has no spread at all.
  const auto height = [&](std::size_t row) { return problem.response()[row] - problem.response()[0]; };
  const double mean = sum_of([&](std::size_t row) { return height(row) * weight(row); }) / sum_of(weight);
  const double spread =
      sum_of([&](std::size_t row) { return std::pow((height(row) - mean) / problem.sigma()[row], 2); });
  return spread > 0 ? 1 - chi_square / spread : NAN;
}

struct Scale {
  // What multiplies the inverse of JᵀJ.
  double variance;
  double unit_rise;
};

// A median is as sure as the residuals are dense around it. McKean and Schrader read that density off the order
// statistics that bound it, without the residuals that the fit has forced to zero.
Scale median_scale(std::vector<double> residuals, std::size_t freedom) {
  constexpr double z = 1.959963984540054;
  if (freedom < 2) return {NAN, NAN};
  std::ranges::sort(residuals, std::greater(), [](double residual) { return std::abs(residual); });
  residuals.resize(freedom);
  std::ranges::sort(residuals);
  const auto count = static_cast<double>(freedom);
  const auto end = static_cast<std::size_t>(std::max(std::round((count + 1) / 2 - z * std::sqrt(count) / 2), 1.0));
  const double tau = std::sqrt(count) * (residuals[freedom - end] - residuals[end - 1]) / (2 * z);
  return {tau * tau, tau / 2};
}

// Huber's estimate: the spread of the clipped residuals, over the share of rows that are not clipped. The fit can force
// a residual inside for each parameter, so those do not count. With few left, the fit is in effect a median.
Scale huber_scale(const std::vector<double>& residuals, double delta, std::size_t freedom) {
  constexpr double least_share = 0.25;
  double clipped = 0;
  double share = 1;
  for (const double residual : residuals) {
    clipped += std::pow(std::min(std::abs(residual), delta), 2) / static_cast<double>(freedom);
    if (std::abs(residual) > delta) share -= 1 / static_cast<double>(freedom);
  }
  if (share >= least_share) return {clipped / (share * share), clipped / share};
  const Scale median = median_scale(residuals, freedom);
  return {median.variance, 2 * delta * median.unit_rise};
}

// The deviance is no measure of scatter where counts are few: its mean is then far from the degrees of freedom.
double pearson_chi_square(const std::vector<double>& counts, const std::vector<double>& model) {
  double sum = 0;
  for (std::size_t row = 0; row < counts.size(); ++row)
    sum += counts[row] == 0 ? model[row] : std::pow(counts[row] - model[row], 2) / model[row];
  return sum;
}

Scale scale_of(const Problem& problem, const std::vector<double>& model, const std::vector<double>& residuals,
               const FitResult& result) {
  if (result.sigma == SigmaUse::absolute || result.sigma == SigmaUse::poisson) return {1, 1};
  if (result.degrees_of_freedom == 0) return {NAN, NAN};
  const auto freedom = static_cast<double>(result.degrees_of_freedom);
  if (problem.loss == FitLoss::huber) return huber_scale(residuals, problem.huber_delta, result.degrees_of_freedom);
  if (problem.loss == FitLoss::absolute) return median_scale(residuals, result.degrees_of_freedom);
  const double scatter = problem.loss == FitLoss::poisson ? pearson_chi_square(problem.response(), model) : result.cost;
  return {scatter / freedom, scatter / freedom};
}

SigmaUse sigma_use(const FitOptions& options) {
  if (options.loss == FitLoss::poisson) return options.relative_sigma ? SigmaUse::relative : SigmaUse::poisson;
  if (options.sigma.empty()) return SigmaUse::residuals;
  return options.relative_sigma || options.loss != FitLoss::squares ? SigmaUse::relative : SigmaUse::absolute;
}

// Without the terms that are the same for every model of the same data.
double akaike(const Problem& problem, const FitResult& result, double fitted) {
  const auto rows = static_cast<double>(result.rows);
  if (problem.loss == FitLoss::huber) return NAN;
  if (problem.loss == FitLoss::poisson || result.sigma == SigmaUse::absolute) return result.cost + 2 * fitted;
  return (problem.loss == FitLoss::absolute ? 2 : 1) * rows * std::log(result.cost / rows) + 2 * fitted;
}

// The factor is not yet scaled by `scatter`, so that an exact fit has correlations too.
void set_errors(const Problem& problem, const Space& space, const Uncertainty& uncertainty, double scatter,
                FitResult& result) {
  const std::size_t count = result.parameters.size();
  result.correlations.assign(count, std::vector<double>(count, NAN));
  if (uncertainty.factor.empty()) return;
  std::vector<int> determined = space.free;
  for (const std::vector<int>& group : uncertainty.null_space_groups) {
    for (const int parameter : group) std::erase(determined, parameter);
  }
  // A background of zero makes the information of an empty row infinite, and an error of zero would be no truth.
  std::erase_if(determined, [&](int at) { return problem.loss == FitLoss::poisson && result.parameters[at].at_bound; });
  // Nor would one that has underflowed.
  std::erase_if(determined, [&](int at) {
    return std::ranges::all_of(uncertainty.factor[at], [](double part) { return part == 0; });
  });
  // Lengths are taken apart from directions, as the square of an error of 1e-200 is 0.
  std::vector<std::vector<double>> directions = uncertainty.factor;
  for (const int at : determined) {
    const double length = std::accumulate(directions[at].begin(), directions[at].end(), 0.0,
                                          [](double a, double b) { return std::hypot(a, b); });
    result.parameters[at].standard_error = length * scatter;
    for (double& part : directions[at]) part /= length;
  }
  for (const int a : determined) {
    for (const int b : determined)
      result.correlations[a][b] = a == b ? 1 : std::clamp(dot(directions[a], directions[b]), -1.0, 1.0);
  }
}

}  // namespace

Uncertainty summarise(const Problem& problem, const Space& space, const Solution& best,
                      const std::vector<double>& model, const FitOptions& options, FitResult& result) {
  const int threads = thread_count(options.compute.threads);
  std::size_t fitted = 0;
  for (int at = 0; at < std::ssize(space.axes); ++at) {
    const double value = best.values[at];
    const bool is_free = std::ranges::count(space.free, at) > 0;
    result.parameters.push_back({.name = space.axes[at].name,
                                 .value = value,
                                 .at_bound = is_free && (value == space.low[at] || value == space.high[at]),
                                 .held = !is_free});
    fitted += space.low[at] < space.high[at] ? 1 : 0;
  }

  Uncertainty uncertainty;
  std::optional<Covariance> covariance;
  if (best.status != FitStatus::not_polished && best.status != FitStatus::interrupted) {
    Linearizer linearizer(problem, space.free, threads);
    const LeastSquares* system =
        linearizer.at(best.values, problem.loss == FitLoss::poisson ? problem.loss : FitLoss::squares);
    uncertainty.has_finite_slopes = system != nullptr;
    if (system != nullptr) covariance = system->covariance();
  }
  if (covariance) fitted -= space.free.size() - covariance->rank;

  const bool is_robust = problem.loss == FitLoss::huber || problem.loss == FitLoss::absolute;
  const auto residual = [&](std::size_t row) { return (problem.response()[row] - model[row]) / problem.sigma()[row]; };
  const std::vector<double> residuals = tabulate(is_robust ? problem.rows() : 0, threads, residual);
  const double chi_square =
      sum_of_rows(threads, problem.rows(), [&](std::size_t row) { return std::pow(residual(row), 2); });
  result.status = best.status;
  result.cost = best.cost;
  result.rows = problem.rows();
  result.degrees_of_freedom = result.rows - std::min(fitted, result.rows);
  const auto freedom = static_cast<double>(result.degrees_of_freedom);
  result.reduced_chi_square =
      freedom == 0 ? NAN : (problem.loss == FitLoss::poisson ? best.cost : chi_square) / freedom;
  result.r2 = r_squared(problem, chi_square, threads);
  result.sigma = sigma_use(options);
  result.aic = akaike(problem, result, static_cast<double>(fitted));

  const Scale scale = scale_of(problem, model, residuals, result);
  if (result.sigma == SigmaUse::residuals || result.sigma == SigmaUse::relative)
    uncertainty.degrees_of_freedom = freedom;
  if (covariance) {
    uncertainty.null_space_groups = covariance->null_space_groups;
    for (std::vector<int>& group : uncertainty.null_space_groups) {
      for (int& member : group) member = space.free[member];
    }
  }
  if (covariance && std::isfinite(scale.variance)) {
    uncertainty.unit_rise = scale.unit_rise;
    uncertainty.factor.assign(space.axes.size(), std::vector<double>(covariance->rank));
    uncertainty.free_directions.assign(space.axes.size(), std::vector<double>(space.free.size() - covariance->rank));
    for (std::size_t at = 0; at < space.free.size(); ++at) {
      uncertainty.free_directions[space.free[at]] = covariance->free_directions[at];
      uncertainty.factor[space.free[at]] = covariance->factor[at];
    }
  }
  const double scatter = std::sqrt(scale.variance);
  set_errors(problem, space, uncertainty, scatter, result);
  for (std::vector<double>& row : uncertainty.factor) {
    for (double& entry : row) entry *= scatter;
  }
  return uncertainty;
}

}  // namespace kernfit::fitting
