#include "fit/infer/scatter.hpp"

#include <algorithm>

#include "fit/problem/losses.hpp"
#include "runtime/long_vector.hpp"

namespace kernfit::fitting {
namespace {

// A median is as sure as the residuals are dense around it. McKean and Schrader read that density off the order
// statistics that bound it, without the residuals that the fit has forced to zero.
Scatter median_scatter(std::vector<double> residuals, std::size_t freedom) {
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

// Huber's estimate: the spread of the loss's slopes, over its mean curvature. The fit can force a residual to zero for
// each parameter, so those do not count.
Scatter m_estimate_scatter(FitLoss loss, const std::vector<double>& residuals, double delta, std::size_t freedom) {
  double slopes = 0;
  double share = 1;
  for (const double residual : residuals) {
    const double square = residual / delta * residual / delta;
    const double curvature = loss == FitLoss::cauchy ? (1 - square) / std::pow(1 + square, 2) : square <= 1 ? 1 : 0;
    slopes += std::pow(parabola(loss, residual, 0, 1, delta).slope, 2) / static_cast<double>(freedom);
    share -= (1 - curvature) / static_cast<double>(freedom);
  }
  if (share >= batch::least_curved_share) return {slopes / (share * share), slopes / share};
  const Scatter median = median_scatter(residuals, freedom);
  return {median.variance, 2 * (loss == FitLoss::huber ? delta : std::sqrt(slopes)) * median.unit_rise};
}

}  // namespace

double standard_residual(const Problem& problem, const std::vector<double>& model, std::size_t row) {
  const double residual = (problem.response()[row] - model[row]) / problem.sigma()[row];
  if (!is_for_counts(problem.loss)) return residual;
  return residual / std::sqrt(count_variance(problem.loss, model[row], problem.sigma()[row]));
}

Scatter find_scatter(const Problem& problem, const std::vector<double>& model, const FitResult& result) {
  if (result.sigma == SigmaUse::absolute || result.sigma == SigmaUse::poisson || result.sigma == SigmaUse::binomial)
    return {1, 1};
  if (result.degrees_of_freedom == 0) return {NAN, NAN};
  const auto residual = [&](std::size_t row) { return standard_residual(problem, model, row); };
  if (is_robust(problem.loss)) {
    const std::vector<double> residuals = tabulate(problem.rows(), 1, residual);
    return problem.loss == FitLoss::absolute
               ? median_scatter(residuals, result.degrees_of_freedom)
               : m_estimate_scatter(problem.loss, residuals, problem.huber_delta, result.degrees_of_freedom);
  }
  // The deviance is no measure of scatter where counts are few, so they take Pearson's chi-square. The likeliest sigmas
  // are too small by what the fit has used up.
  const double sum = result.sigma == SigmaUse::likelihood ? static_cast<double>(result.rows)
                     : is_for_counts(problem.loss)
                         ? sum_of_rows(1, problem.rows(), [&](std::size_t row) { return std::pow(residual(row), 2); })
                         : result.cost;
  const double variance = sum / static_cast<double>(result.degrees_of_freedom);
  return {variance, variance};
}

}  // namespace kernfit::fitting
