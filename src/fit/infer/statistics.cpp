#include "fit/infer/statistics.hpp"

#include <algorithm>

#include "fit/infer/measures.hpp"
#include "fit/infer/scatter.hpp"

namespace kernfit::fitting {
namespace {

// The covariance is not yet scaled by `scatter`, so that an exact fit has correlations too.
void set_errors(const Problem& problem, const Covariance& covariance, double scatter, FitResult& result) {
  const int count = static_cast<int>(result.parameters.size());
  std::vector<double> errors(count, NAN);
  for (int at = 0; at < count && std::isfinite(scatter); ++at) {
    // A background of zero makes the information of an empty row infinite, and an error of zero would be no truth.
    if (is_for_counts(problem.loss) && result.parameters[at].at_bound) continue;
    const double error = covariance.error_of(std::array{Slope{at, 1}});
    // Nor would one that has underflowed.
    if (error > 0) result.parameters[at].standard_error = (errors[at] = error) * scatter;
  }
  if (result.parameters.size() > most_related_parameters) return;
  result.correlations.assign(count, std::vector<double>(count, NAN));
  for (int a = 0; a < count; ++a) {
    for (int b = 0; b < count; ++b) {
      if (errors[a] > 0 && errors[b] > 0)
        result.correlations[a][b] = covariance.correlation(a, b, errors[a], errors[b]);
    }
  }
}

// The free parameters that only the sigmas hold. They use up no residuals.
std::size_t count_of_sigmas_alone(const Problem& problem, const Space& space) {
  if (!problem.fits_sigmas()) return 0;
  const std::vector<int> in_model = problem.parameters_under(problem.model);
  return std::ranges::count_if(space.free,
                               [&](int at) { return std::ranges::count(in_model, problem.blocks.slot_at(at)) == 0; });
}

void set_sigmas(const Dataset& data, const Problem& problem, double scatter, int threads, FitResult& result) {
  for (std::size_t at = 0; at < data.responses.size() && !is_for_counts(problem.loss); ++at) {
    const Dataset::Response& response = data.responses[at];
    const auto square = [&](std::size_t row) {
      return data.response_of(row) == at ? std::pow(problem.sigma()[row], 2) : 0;
    };
    const double mean =
        problem.has_sigma ? sum_of_rows(threads, problem.rows(), square) / static_cast<double>(response.rows) : 1;
    const bool is_given =
        result.sigma == SigmaUse::likelihood && !response.estimates_sigma && !response.has_fitted_sigma;
    result.sigmas.emplace_back(data.syntax.responses[at].name,
                               std::sqrt(mean) * response.unit * (is_given ? 1 : scatter));
  }
}

}  // namespace

Uncertainty summarise(const Dataset& data, const Problem& problem, const Space& space, const Solution& best,
                      const std::vector<double>& model, const FitOptions& options, FitResult& result) {
  const int threads = thread_count(options.compute.threads);
  Uncertainty uncertainty;
  for (int at = 0; at < std::ssize(space.axes); ++at) {
    const double value = best.values[at];
    const bool is_free = std::ranges::binary_search(space.free, at);
    result.parameters.push_back({.name = space.axes[at].name,
                                 .value = value,
                                 .at_bound = is_free && (value == space.low[at] || value == space.high[at]),
                                 .held = !is_free});
    uncertainty.fitted += space.low[at] < space.high[at] ? 1 : 0;
  }

  Covariance& covariance = uncertainty.covariance;
  if (best.status != FitStatus::not_polished && best.status != FitStatus::interrupted) {
    Linearizer linearizer(problem, space.free, threads);
    uncertainty.is_at_edge = linearizer.is_at_edge(best.values, space);
    const System* system = linearizer.information_at(best.values);
    uncertainty.has_finite_slopes = system != nullptr;
    if (system != nullptr) {
      covariance = system->covariance();
      covariance.spread_to(space.free, space.axes.size());
      uncertainty.fitted -= space.free.size() - covariance.rank;
    }
  }

  result.status = best.status;
  result.cost = !problem.fits_sigmas() ? best.cost : sum_of_rows(threads, problem.rows(), [&](std::size_t row) {
    return std::pow(standard_residual(problem, model, row), 2);
  });
  result.rows = problem.rows();
  const std::size_t used_up = uncertainty.fitted - std::min(count_of_sigmas_alone(problem, space), uncertainty.fitted);
  result.degrees_of_freedom = result.rows - std::min(used_up, result.rows);
  result.sigma = sigma_use(data, problem, options);
  set_measures(data, problem, model, uncertainty.fitted, threads, result);

  const Scatter scatter = find_scatter(problem, model, result);
  uncertainty.scatter = std::sqrt(scatter.variance);
  if (result.sigma == SigmaUse::residuals || result.sigma == SigmaUse::relative || result.sigma == SigmaUse::likelihood)
    uncertainty.degrees_of_freedom = static_cast<double>(result.degrees_of_freedom);
  set_sigmas(data, problem, uncertainty.scatter, threads, result);
  set_errors(problem, covariance, uncertainty.scatter, result);
  covariance.scale_by(uncertainty.scatter);
  if (!std::isfinite(uncertainty.scatter)) covariance = {.null_space_groups = covariance.null_space_groups};
  if (!covariance.empty()) uncertainty.unit_rise = scatter.unit_rise;
  return uncertainty;
}

}  // namespace kernfit::fitting
