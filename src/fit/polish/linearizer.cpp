#include "fit/polish/linearizer.hpp"

#include <algorithm>

#include "formula/derivative.hpp"

namespace kernfit::fitting {
namespace {

// A row's term, when its residual moves by d, changes by about 2 slope d + curvature d².
struct Parabola {
  double slope;
  double curvature;
};

// Where a loss is straight, a row gets this part of the curvature that would be safe. Damping does the rest.
constexpr double token_curvature = 1e-4;

Parabola parabola(FitLoss loss, double residual, double model, double corner) {
  switch (loss) {
    case FitLoss::absolute: {
      const double size = std::hypot(residual, corner);
      return {residual / size / 2, std::max(corner / size * corner / size, token_curvature * corner / size) / size / 2};
    }
    case FitLoss::huber:
      if (std::abs(residual) <= corner) return {residual, 1};
      return {std::copysign(corner, residual), token_curvature * corner / std::abs(residual)};
    case FitLoss::poisson: return {model > 0 ? residual / model : 1, 1 / std::max(model, 1e-100)};
    default: return {residual, 1};
  }
}

}  // namespace

formula::Evaluator with_slopes(formula::Graph graph, NodeId model, std::size_t parameters,
                               const std::vector<int>& unknowns) {
  std::vector<NodeId> roots{model};
  for (const int unknown : unknowns) roots.push_back(differentiate(graph, model, unknown));
  return {graph, roots, parameters};
}

Linearizer::Linearizer(const Problem& problem, const std::vector<int>& unknowns)
    : problem_(problem),
      unknowns_(unknowns.size()),
      slopes_(with_slopes(problem.graph, problem.model, problem.parameters, unknowns)),
      system_(unknowns.size(), slopes_.chunk_rows) {}

const LeastSquares* Linearizer::at(std::span<const double> values, FitLoss loss, double smoothing) {
  const double corner = loss == FitLoss::huber ? problem_.huber_delta : smoothing;
  slopes_.set_parameters(values);
  system_.clear();
  std::array<double, formula::Evaluator::chunk_rows> weights{};
  for (std::size_t first = 0; first < problem_.rows(); first += slopes_.chunk_rows) {
    const std::size_t count = std::min(slopes_.chunk_rows, problem_.rows() - first);
    slopes_.run(problem_.columns, first, count);
    double* const offsets = system_.chunk_column(unknowns_);
    for (std::size_t row = 0; row < count; ++row) {
      const double model = slopes_.result()[row];
      weights[row] = 1 / problem_.sigma()[first + row];
      offsets[row] = (model - problem_.response()[first + row]) * weights[row];
      if (loss == FitLoss::squares) continue;
      const auto [slope, curvature] = parabola(loss, offsets[row], model, corner);
      weights[row] *= std::sqrt(curvature);
      offsets[row] = slope / std::sqrt(curvature);
    }
    for (std::size_t unknown = 0; unknown < unknowns_; ++unknown) {
      const double* slopes = slopes_.result(unknown + 1);
      std::transform(slopes, slopes + count, weights.begin(), system_.chunk_column(unknown), std::multiplies());
    }
    system_.add_chunk(count);
  }
  return system_.is_finite() ? &system_ : nullptr;
}

}  // namespace kernfit::fitting
