#include "fit/solve/linearizer.hpp"

#include <algorithm>
#include <numeric>

#include "fit/problem/losses.hpp"

namespace kernfit::fitting {
namespace {

// Adds the block's rows to `sum`, in their order.
void add_cost(const Problem& problem, Model::Block& block, double smoothing, double& sum) {
  const double corner = problem.loss == FitLoss::huber ? problem.huber_delta : smoothing;
  const auto row_cost = [&](std::size_t row) {
    const double value = block.values()[row];
    const double response = problem.response()[block.first + row];
    if (problem.loss != FitLoss::poisson)
      return residual_cost(problem.loss, (value - response) / problem.sigma()[block.first + row], corner);
    const bool is_faint = response > 0 && value < faintest_mean;
    return deviance_of(value, response,
                       is_faint ? block.log_values()[row] - std::log(response) : std::log(value / response));
  };
  double own = sum;
  for (std::size_t row = 0; row < block.count; ++row) own += row_cost(row);
  sum = own;
}

double total_of(const std::vector<double>& costs) {
  const double total = std::accumulate(costs.begin(), costs.end(), 0.0);
  return std::isnan(total) ? INFINITY : total;
}

std::vector<double> request_of(std::span<const double> values, FitLoss loss, double smoothing) {
  std::vector<double> request(values.begin(), values.end());
  request.insert(request.end(), {static_cast<double>(loss), smoothing});
  return request;
}

}  // namespace

Linearizer::Linearizer(const Problem& problem, const std::vector<int>& unknowns, int threads)
    : problem_(problem),
      unknowns_(unknowns),
      threads_(threads),
      model_(problem, unknowns),
      systems_(part_count(problem.rows()), LeastSquares(unknowns.size(), Model::most_block_rows)) {}

const LeastSquares* Linearizer::at(std::span<const double> values, FitLoss loss, double smoothing) {
  if (request_of(values, loss, smoothing) != last_request_) pass(values, loss, smoothing, {});
  return systems_[0].is_finite() ? &systems_[0] : nullptr;
}

double Linearizer::cost_at(std::span<const double> values, double smoothing) {
  std::vector<double> costs(systems_.size());
  pass(values, problem_.loss, smoothing, costs);
  return total_of(costs);
}

void Linearizer::pass(std::span<const double> values, FitLoss loss, double smoothing, std::span<double> costs) {
  last_request_ = request_of(values, loss, smoothing);
  // A factor as far out as 1e-200 has a slope whose square no double holds.
  std::vector<double> units;
  for (const int unknown : unknowns_) {
    const int exponent = std::isnormal(values[unknown]) ? std::ilogb(values[unknown]) : 0;
    units.push_back(std::abs(exponent) > 200 ? std::ldexp(1, exponent) : 1);
  }
  const double corner = loss == FitLoss::huber ? problem_.huber_delta : smoothing;
  for_each_part(model_, problem_.rows(), threads_, [&](Model& model, std::size_t part, IndexRange rows) {
    systems_[part].clear(units);
    model.for_each_block(values, rows, [&](Model::Block& block) {
      add_block(block, loss, corner, systems_[part]);
      if (!costs.empty()) add_cost(problem_, block, smoothing, costs[part]);
    });
  });
  for (const LeastSquares& part : std::span(systems_).subspan(1)) systems_[0].add(part);
}

void Linearizer::add_block(Model::Block& block, FitLoss loss, double corner, LeastSquares& system) const {
  std::array<double, Model::most_block_rows> weights{};
  const double* const responses = &problem_.response()[block.first];
  double* const offsets = system.chunk_column(unknowns_.size());
  for (std::size_t row = 0; row < block.count; ++row) {
    weights[row] = 1 / problem_.sigma()[block.first + row];
    offsets[row] = (block.values()[row] - responses[row]) * weights[row];
    if (loss == FitLoss::squares) continue;
    const auto [slope, curvature] = parabola(loss, offsets[row], block.values()[row], corner);
    weights[row] *= std::sqrt(curvature);
    offsets[row] = slope / std::sqrt(curvature);
  }
  for (std::size_t unknown = 0; unknown < unknowns_.size(); ++unknown) {
    const double* const slopes = block.slopes(unknown);
    double* const column = system.chunk_column(unknown);
    const double unit = system.unit(unknown);
    for (std::size_t row = 0; row < block.count; ++row) column[row] = slopes[row] * unit * weights[row];
  }
  // A count far out in a tail pulls on the model's logarithm, with next to no curvature.
  for (std::size_t row = 0; loss == FitLoss::poisson && row < block.count; ++row) {
    constexpr double weight = 1e-20;
    if (responses[row] == 0 || !(std::abs(block.values()[row]) < weight * weight)) continue;
    offsets[row] = -responses[row] / weight;
    for (std::size_t unknown = 0; unknown < unknowns_.size(); ++unknown)
      system.chunk_column(unknown)[row] = block.log_slopes(unknown)[row] * system.unit(unknown) * weight;
  }
  system.add_chunk(block.count);
}

double cost_of(const Problem& problem, Model& model, std::span<const double> values, int threads, double smoothing) {
  std::vector<double> costs(part_count(problem.rows()));
  for_each_part(model, problem.rows(), threads, [&](Model& own, std::size_t part, IndexRange rows) {
    own.for_each_block(values, rows, [&](Model::Block& block) { add_cost(problem, block, smoothing, costs[part]); });
  });
  return total_of(costs);
}

}  // namespace kernfit::fitting
