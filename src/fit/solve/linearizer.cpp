#include "fit/solve/linearizer.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>

#include "fit/problem/losses.hpp"

namespace kernfit::fitting {
namespace {

double corner_of(const Problem& problem, FitLoss loss, double smoothing) {
  return loss == FitLoss::absolute || is_for_counts(loss) ? smoothing : problem.huber_delta;
}

// Successes and failures each count as Poisson's would. The result is in sigmas.
Parabola barrier_parabola(FitLoss loss, double mean, double count, double sigma, double barrier) {
  const Parabola won = count_parabola(mean, count, barrier);
  if (loss == FitLoss::poisson) return won;
  const Parabola lost = count_parabola(trials_of(sigma) - mean, trials_of(sigma) - count, barrier);
  return {(won.slope - lost.slope) * sigma, (won.curvature + lost.curvature) * sigma * sigma};
}

// A count above 0 whose mean is so small that it is taken by its logarithm.
struct StrayCount {
  Model::Count which;
  double count;
  double log_mean;
};

std::optional<StrayCount> stray_count(const Problem& problem, Model::Block& block, std::size_t row) {
  const double trials = trials_of(block.sigmas[row]);
  const double least_mean = std::max(1e-4, 1e-8 * trials);
  const bool is_failure = problem.loss == FitLoss::binomial && block.values[row] > trials / 2;
  const double response = problem.response()[block.first + row];
  const double count = is_failure ? trials - response : response;
  if (count == 0 || !((is_failure ? trials - block.values[row] : block.values[row]) < least_mean)) return std::nullopt;
  const Model::Count which = is_failure ? Model::Count::failures : Model::Count::response;
  return StrayCount{which, count, block.log_means(which)[row]};
}

// Adds the block's rows to `sum`, in their order.
void add_cost(const Problem& problem, Model::Block& block, double smoothing, double& sum) {
  const double corner = corner_of(problem, problem.loss, smoothing);
  const auto row_cost = [&](std::size_t row) {
    const double value = block.values[row];
    const double response = problem.response()[block.first + row];
    if (!is_for_counts(problem.loss))
      return residual_cost(problem.loss, (value - response) / block.sigmas[row], corner);
    const std::optional<StrayCount> stray = stray_count(problem, block, row);
    const auto deviance = [&](Model::Count which, double mean, double count) {
      if (stray && stray->which == which)
        return deviance_of(std::exp(stray->log_mean), count, stray->log_mean - std::log(count));
      return count == 0 && smoothing > 0 ? Barrier(mean, smoothing).cost
                                         : deviance_of(mean, count, std::log(mean / count));
    };
    const double own = deviance(Model::Count::response, value, response);
    if (problem.loss == FitLoss::poisson) return own;
    const double trials = trials_of(block.sigmas[row]);
    return own + deviance(Model::Count::failures, trials - value, trials - response);
  };
  double own = sum;
  for (std::size_t row = 0; row < block.count; ++row) own += row_cost(row);
  for (std::size_t row = 0; problem.fits_sigmas() && row < block.count; ++row)
    own += 2 * std::log(std::max(block.sigmas[row] / problem.least_sigma, 1.0));
  sum = own;
}

bool has_restraint(const Problem& problem, const Part& part) {
  return problem.restraint.value != formula::no_node && problem.restraint.block == part.number;
}

double restraint_cost(const Problem& problem, Model& model, const Part& part) {
  return has_restraint(problem, part) ? std::pow(model.restraint(part.parameters)[0], 2) : 0;
}

double total_of(const std::vector<double>& costs) {
  const double total = std::accumulate(costs.begin(), costs.end(), 0.0);
  return std::isnan(total) ? INFINITY : total;
}

std::vector<double> request_of(std::span<const double> values, FitLoss loss, double smoothing, double edge) {
  std::vector<double> request(values.begin(), values.end());
  request.insert(request.end(), {static_cast<double>(loss), smoothing, edge});
  return request;
}

}  // namespace

Linearizer::Linearizer(const Problem& problem, const std::vector<int>& unknowns, int threads)
    : problem_(problem),
      threads_(threads),
      blocks_(problem.blocks.empty() ? nullptr : std::make_unique<BlockSystem>(problem.blocks, unknowns)),
      slots_(blocks_ ? blocks_->slots() : unknowns),
      model_(problem, slots_),
      systems_(blocks_ ? threads : part_count(problem), LeastSquares(slots_.size(), Model::most_block_rows)) {}

const System* Linearizer::at(std::span<const double> values, FitLoss loss, double smoothing) {
  if (request_of(values, loss, smoothing, edge_) != last_request_) pass(values, loss, smoothing, {});
  const System& system = blocks_ ? static_cast<const System&>(*blocks_) : systems_[0];
  return system.is_finite() ? &system : nullptr;
}

const System* Linearizer::information_at(std::span<const double> values) {
  if (!is_for_counts(problem_.loss)) return at(values, FitLoss::squares);
  edge_ = 1e-6 * count_scale(problem_);
  const System* system = at(values, problem_.loss);
  edge_ = 0;
  return system;
}

bool Linearizer::is_at_edge(std::span<const double> values, const Space& space) {
  const auto norms_of = [&](const System* system) {
    std::vector<double> norms(system == nullptr ? 0 : space.free.size());
    for (std::size_t at = 0; at < norms.size(); ++at) norms[at] = system->column_norm(at);
    return norms;
  };
  if (!is_for_counts(problem_.loss)) return false;
  const std::vector<double> with_edges = norms_of(at(values, problem_.loss));
  const std::vector<double> without = norms_of(information_at(values));
  for (std::size_t at = 0; at < std::min(with_edges.size(), without.size()); ++at) {
    const int place = space.free[at];
    const bool is_inside = values[place] > space.low[place] && values[place] < space.high[place];
    if (is_inside && with_edges[at] > 2 * without[at]) return true;
  }
  return false;
}

double Linearizer::cost_at(std::span<const double> values, double smoothing) {
  std::vector<double> costs(part_count(problem_));
  pass(values, problem_.loss, smoothing, costs);
  return total_of(costs);
}

void Linearizer::pass(std::span<const double> values, FitLoss loss, double smoothing, std::span<double> costs) {
  last_request_ = request_of(values, loss, smoothing, edge_);
  // A factor as far out as 1e-200 has a slope whose square no double holds.
  std::vector<double> units;
  for (const int slot : slots_) {
    const double value = values[problem_.blocks.place(slot, 0)];
    const int exponent = std::isnormal(value) ? std::ilogb(value) : 0;
    units.push_back(std::abs(exponent) > 200 ? std::ldexp(1, exponent) : 1);
  }
  const double corner = corner_of(problem_, loss, smoothing);
  for_each_part(model_, problem_, values, threads_, [&](Model& model, const Part& part) {
    LeastSquares& system = systems_[blocks_ ? part.rank : part.number];
    system.clear(units);
    model.for_each_block(part.parameters, part.rows, [&](Model::Block& block) {
      add_block(block, loss, corner, system);
      if (problem_.fits_sigmas()) add_sigma_rows(block, system);
      if (!costs.empty()) add_cost(problem_, block, smoothing, costs[part.number]);
    });
    if (has_restraint(problem_, part)) add_restraint(model, part, system);
    if (!costs.empty()) costs[part.number] += restraint_cost(problem_, model, part);
    if (blocks_) blocks_->set(part.number, system);
  });
  if (blocks_) return blocks_->finish();
  for (const LeastSquares& part : std::span(systems_).subspan(1)) systems_[0].add(part);
}

// Fisher's scoring: a second residual for each row says how far its square is from its variance.
void Linearizer::add_sigma_rows(const Model::Block& block, LeastSquares& system) const {
  for (std::size_t row = 0; row < block.count; ++row) {
    const double residual = (block.values[row] - problem_.response()[block.first + row]) / block.sigmas[row];
    const double weight = block.sigmas[row] > problem_.least_sigma ? std::numbers::sqrt2 / block.sigmas[row] : 0;
    system.chunk_column(slots_.size())[row] = (1 - residual * residual) / std::numbers::sqrt2;
    for (std::size_t unknown = 0; unknown < slots_.size(); ++unknown)
      system.chunk_column(unknown)[row] = block.sigma_slopes(unknown)[row] * system.unit(unknown) * weight;
  }
  system.add_chunk(block.count);
}

void Linearizer::add_restraint(Model& model, const Part& part, LeastSquares& system) const {
  const std::vector<double> row = model.restraint(part.parameters);
  *system.chunk_column(slots_.size()) = row[0];
  for (std::size_t unknown = 0; unknown < slots_.size(); ++unknown)
    *system.chunk_column(unknown) = row[unknown + 1] * system.unit(unknown);
  system.add_chunk(1);
}

void Linearizer::add_block(Model::Block& block, FitLoss loss, double corner, LeastSquares& system) const {
  std::array<double, Model::most_block_rows> weights{};
  const double* const responses = &problem_.response()[block.first];
  double* const offsets = system.chunk_column(slots_.size());
  for (std::size_t row = 0; row < block.count; ++row) {
    weights[row] = 1 / block.sigmas[row];
    offsets[row] = (block.values[row] - responses[row]) * weights[row];
    if (loss == FitLoss::squares) continue;
    const double mean = block.values[row];
    const double sigma = block.sigmas[row];
    const double room = responses[row] == 0                                               ? mean
                        : loss == FitLoss::binomial && responses[row] == trials_of(sigma) ? responses[row] - mean
                                                                                          : INFINITY;
    const auto [slope, curvature] = is_for_counts(loss) && corner > 0 && !std::isinf(room)
                                        ? barrier_parabola(loss, mean, responses[row], sigma, corner)
                                        : parabola(loss, offsets[row], mean, sigma, corner);
    weights[row] *= edge_ > 0 && room < edge_ ? 0 : std::sqrt(curvature);
    offsets[row] = slope / std::sqrt(curvature);
  }
  for (std::size_t unknown = 0; unknown < slots_.size(); ++unknown) {
    const double* const slopes = block.slopes(unknown);
    double* const column = system.chunk_column(unknown);
    const double unit = system.unit(unknown);
    for (std::size_t row = 0; row < block.count; ++row) column[row] = slopes[row] * unit * weights[row];
  }
  // A count far out in a tail pulls on its mean's logarithm, with next to no curvature.
  for (std::size_t row = 0; is_for_counts(loss) && row < block.count; ++row) {
    constexpr double least_weight = 1e-20;
    const std::optional<StrayCount> stray = stray_count(problem_, block, row);
    if (!stray || std::isnan(stray->log_mean)) continue;
    const double mean = std::exp(stray->log_mean);
    const double rest = loss == FitLoss::binomial ? 1 - mean / trials_of(block.sigmas[row]) : 1;
    const double weight = std::max(std::sqrt(mean / rest), least_weight);
    offsets[row] = (mean - stray->count) / rest / weight;
    for (std::size_t unknown = 0; unknown < slots_.size(); ++unknown)
      system.chunk_column(unknown)[row] = block.log_slopes(stray->which, unknown)[row] * system.unit(unknown) * weight;
  }
  system.add_chunk(block.count);
}

double count_scale(const Problem& problem) {
  double counts = 0;
  double failures = 0;
  for (std::size_t row = 0; row < problem.rows(); ++row) {
    counts += problem.response()[row];
    failures += problem.loss == FitLoss::binomial ? trials_of(problem.sigma()[row]) - problem.response()[row] : 1;
  }
  return std::min(std::min(counts, failures) / static_cast<double>(problem.rows()), 1.0);
}

double cost_of(const Problem& problem, Model& model, std::span<const double> values, int threads, double smoothing) {
  std::vector<double> costs(part_count(problem));
  for_each_part(model, problem, values, threads, [&](Model& own, const Part& part) {
    own.for_each_block(part.parameters, part.rows,
                       [&](Model::Block& block) { add_cost(problem, block, smoothing, costs[part.number]); });
    costs[part.number] += restraint_cost(problem, own, part);
  });
  return total_of(costs);
}

}  // namespace kernfit::fitting
