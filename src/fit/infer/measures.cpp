#include "fit/infer/measures.hpp"

#include <numbers>

#include "fit/problem/losses.hpp"
#include "runtime/threads.hpp"

namespace kernfit::fitting {
namespace {

const double log_of_two_pi = std::log(2 * std::numbers::pi);

// About each response's own mean, and weighted by sigma, like the cost. Successes count as shares of their trials.
double total_squares(const Dataset& data, const Problem& problem, int threads) {
  const auto trials = [&](std::size_t row) {
    return problem.loss == FitLoss::binomial ? trials_of(problem.sigma()[row]) : 1;
  };
  double total = 0;
  for (std::size_t response = 0, first = 0; response < data.responses.size(); ++response, first = 0) {
    while (data.response_of(first) != response) ++first;
    const auto sum_of = [&](const auto& term) {
      return sum_of_rows(threads, problem.rows(), [&](std::size_t row) {
        const double weight = trials(row) / problem.sigma()[row];
        // Measured from the first row, so that a constant response has no spread at all.
        const double height = problem.response()[row] / trials(row) - problem.response()[first] / trials(first);
        return data.response_of(row) == response ? term(height, weight) : 0;
      });
    };
    const double mean = sum_of([](double height, double weight) { return height * weight * weight; }) /
                        sum_of([](double, double weight) { return weight * weight; });
    total += sum_of([&](double height, double weight) { return std::pow((height - mean) * weight, 2); });
  }
  return total;
}

// Less the logarithm of the chance of a count, if its mean were the count itself. Half the deviance is the rest.
double saturated_count(double count) {
  return count == 0 ? 0 : count - count * std::log(count) + formula::log_gamma(count + 1);
}

double negative_log_likelihood(const Dataset& data, const Problem& problem, const FitResult& result, int threads) {
  const auto sum_of = [&](const auto& term) { return sum_of_rows(threads, problem.rows(), term); };
  if (is_for_counts(problem.loss)) {
    return result.cost / 2 + sum_of([&](std::size_t row) {
             const double count = problem.response()[row];
             const double trials = problem.loss == FitLoss::binomial ? trials_of(problem.sigma()[row]) : count;
             return saturated_count(count) +
                    (problem.loss == FitLoss::binomial ? saturated_count(trials - count) - saturated_count(trials) : 0);
           });
  }
  const auto rows = static_cast<double>(problem.rows());
  double log_sigmas = problem.whitening ? problem.whitening->log_determinant() : 0;
  if (problem.has_sigma)
    log_sigmas += sum_of(
        [&](std::size_t row) { return std::log(problem.sigma()[row] * data.responses[data.response_of(row)].unit); });
  const double delta = problem.huber_delta;
  if (problem.loss == FitLoss::huber) return NAN;
  if (problem.loss == FitLoss::cauchy)
    return log_sigmas + rows * std::log(std::numbers::pi * delta) + result.cost / delta / delta;
  if (problem.loss == FitLoss::absolute) return log_sigmas + rows * (std::log(2 * result.cost / rows) + 1);
  const bool is_scaled = result.sigma == SigmaUse::residuals || result.sigma == SigmaUse::relative;
  return log_sigmas +
         (rows * log_of_two_pi + (is_scaled ? rows * (std::log(result.cost / rows) + 1) : result.cost)) / 2;
}

// Twice the negative log-likelihood, without the terms that are the same for every model of the same data and sigmas.
double misfit(const Dataset& data, const Problem& problem, const FitResult& result) {
  const auto rows = static_cast<double>(result.rows);
  if (problem.loss == FitLoss::huber) return NAN;
  if (problem.loss == FitLoss::cauchy && !data.estimates_sigmas())
    return 2 * result.cost / std::pow(problem.huber_delta, 2);
  if (data.has_fitted_sigmas() || data.estimates_sigmas()) return 2 * result.nll - rows * (1 + log_of_two_pi);
  if (is_for_counts(problem.loss) || result.sigma == SigmaUse::absolute) return result.cost;
  return (problem.loss == FitLoss::absolute ? 2 : 1) * rows * std::log(result.cost / rows);
}

}  // namespace

SigmaUse sigma_use(const Dataset& data, const Problem& problem, const FitOptions& options) {
  if (is_for_counts(options.loss) && !options.relative_sigma)
    return options.loss == FitLoss::poisson ? SigmaUse::poisson : SigmaUse::binomial;
  if (!is_for_counts(options.loss) &&
      (!problem.has_sigma || std::ranges::all_of(data.responses, &Dataset::Response::estimates_sigma)))
    return SigmaUse::residuals;
  if (options.relative_sigma || options.loss != FitLoss::squares) return SigmaUse::relative;
  return data.estimates_sigmas() || data.has_fitted_sigmas() ? SigmaUse::likelihood : SigmaUse::absolute;
}

void set_measures(const Dataset& data, const Problem& problem, const std::vector<double>& model, std::size_t fitted,
                  int threads, FitResult& result) {
  const double squares = sum_of_rows(threads, problem.rows(), [&](std::size_t row) {
    return std::pow((problem.response()[row] - model[row]) / problem.sigma()[row], 2);
  });
  const auto freedom = static_cast<double>(result.degrees_of_freedom);
  result.reduced_chi_square = freedom == 0 ? NAN : (is_robust(problem.loss) ? squares : result.cost) / freedom;
  const double total = total_squares(data, problem, threads);
  result.r2 = total > 0 ? 1 - squares / total : NAN;
  result.nll = negative_log_likelihood(data, problem, result, threads);
  const double base = misfit(data, problem, result);
  result.aic = base + 2 * static_cast<double>(fitted);
  result.aicc = result.aic + small_sample_penalty(result.rows, fitted);
  result.bic = base + std::log(static_cast<double>(result.rows)) * static_cast<double>(fitted);
}

double small_sample_penalty(std::size_t rows, std::size_t parameters) {
  if (rows <= parameters + 1) return NAN;
  return static_cast<double>(2 * parameters * (parameters + 1)) / static_cast<double>(rows - parameters - 1);
}

}  // namespace kernfit::fitting
