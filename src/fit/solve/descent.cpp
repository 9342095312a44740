#include "fit/solve/descent.hpp"

#include <algorithm>

namespace kernfit::fitting {
namespace {

constexpr double epsilon = std::numeric_limits<double>::epsilon();

}  // namespace

Descent::Descent(const Problem& problem, Space space, Team& team, int threads)
    : problem_(problem),
      space_(std::move(space)),
      team_(team),
      threads_(threads),
      model_(problem),
      all_slopes_(problem, space_.free, threads),
      linear_slopes_(problem, space_.linear, threads),
      data_norm_(std::sqrt(problem.response_squares(threads))) {}

// A step along a logarithmic axis multiplies. It is scaled to match a plain step at first, so the slopes serve both.
std::pair<Values, Values> Descent::room_at(const Values& values, const std::vector<int>& parameters) const {
  std::pair<Values, Values> room;
  for (const int parameter : parameters) {
    const double value = values[parameter];
    const auto step_to = [&](double bound) {
      return steps_in_log(parameter) ? value * std::log(bound / value) : bound - value;
    };
    room.first.push_back(step_to(space_.low[parameter]));
    room.second.push_back(step_to(space_.high[parameter]));
  }
  return room;
}

Values Descent::moved(Values values, std::span<const double> step) const {
  const auto [down, up] = room_at(values, space_.free);
  for (std::size_t at = 0; at < step.size(); ++at) {
    const int parameter = space_.free[at];
    double& value = values[parameter];
    value = steps_in_log(parameter) ? value * std::exp(step[at] / value) : value + step[at];
    if (step[at] <= down[at] || value < space_.low[parameter]) value = space_.low[parameter];
    if (step[at] >= up[at] || value > space_.high[parameter]) value = space_.high[parameter];
  }
  return values;
}

double Descent::solve_linear(Values& values) {
  const System* system = space_.linear.empty() ? nullptr : linear_slopes_.at(values, FitLoss::squares);
  if (system == nullptr) return cost(values);
  const auto [down, up] = room_at(values, space_.linear);
  const Values step = system->solve(Values(down.size()), down, up).step;
  for (std::size_t at = 0; at < step.size(); ++at) {
    const double low = space_.low[space_.linear[at]];
    const double high = space_.high[space_.linear[at]];
    double& value = values[space_.linear[at]];
    value = step[at] <= down[at] ? low : step[at] >= up[at] ? high : std::clamp(value + step[at], low, high);
  }
  const double after = problem_.loss == FitLoss::squares ? system->cost_after(step) : cost(values);
  return std::isnan(after) ? INFINITY : after;
}

// A slope may be infinite on a bound, as that of sqrt(a) is at 0. Just inside, it still points the right way.
const System* Descent::linearize(const Values& values) {
  if (const System* system = all_slopes_.at(values, problem_.loss, smoothing_)) return system;
  Values inside = values;
  for (const int parameter : space_.free) {
    const double nudge = 1e-12 * space_.span_at(parameter, values[parameter]);
    inside[parameter] += values[parameter] + nudge <= space_.high[parameter] ? nudge : -nudge;
  }
  return all_slopes_.at(inside, problem_.loss, smoothing_);
}

Solution Descent::descend(Values start, int most_iterations) {
  constexpr double least_damping = 1e-20;
  // Each raises the damping twice as much as the last, so together by 10^50.
  constexpr int most_failures = 19;
  // A long curve comes here from the minimum of a sample. Its steps all pay, and one pass over its rows serves for
  // each.
  const bool is_long = problem_.rows() > 8 * rows_per_part && problem_.blocks.empty();
  const bool projects = problem_.loss == FitLoss::squares && !space_.linear.empty() && !is_long;
  const auto smoothed_cost = [&](const Values& values) {
    return is_long ? all_slopes_.cost_at(values, smoothing_) : cost_of(problem_, model_, values, threads_, smoothing_);
  };
  const double least_gain = std::max(epsilon, problem_.noise() / 100);
  const double first_cost = smoothed_cost(start);
  Solution now{std::move(start), first_cost, FitStatus::stalled};
  const auto end_as = [&](FitStatus status) { return Solution{std::move(now.values), now.cost, status}; };
  std::optional<LeastSquares> kept;
  double damping = is_long ? 1e-6 : 1e-3;
  for (int iteration = 0; iteration < most_iterations && std::isfinite(now.cost); ++iteration) {
    if (team_.should_stop()) return end_as(FitStatus::interrupted);
    if (now.cost == 0 || space_.free.empty()) return end_as(FitStatus::converged);
    const System* system = linearize(now.values);
    if (system == nullptr) return end_as(FitStatus::stalled);
    // A trial would overwrite it.
    if (is_long) system = &kept.emplace(dynamic_cast<const LeastSquares&>(*system));

    // A parameter that hardly matters here is damped by the size of its axis, or it would leap from end to end.
    Values scales;
    double blur = data_norm_;
    for (std::size_t at = 0; at < space_.free.size(); ++at) {
      const int parameter = space_.free[at];
      const double by_axis = std::sqrt(now.cost) / space_.span_at(parameter, now.values[parameter]);
      scales.push_back(projects && space_.is_linear(parameter) ? 0 : std::max(system->column_norm(at), by_axis));
      blur += system->column_norm(at) * std::abs(now.values[parameter]);
    }
    blur = blur * epsilon + data_norm_ * problem_.noise();  // What rounding and integration do to the residuals.
    const auto room = room_at(now.values, space_.free);
    const auto propose = [&](double level) {
      Values weights = scales;
      for (double& weight : weights) weight *= std::sqrt(level);
      return system->solve(weights, room.first, room.second);
    };
    if (propose(0).gain <= least_gain * now.cost + blur * blur / 16) return end_as(FitStatus::converged);

    // Raises the damping until a step pays, and then lowers it by how well the gain was foreseen.
    const auto take_step = [&] {
      for (int failures = 0; failures < most_failures; ++failures) {
        damping = std::ldexp(damping, failures);
        const Move move = propose(damping);
        if (!(move.gain > least_gain * now.cost)) return false;
        Values trial = moved(now.values, move.step);
        if (projects && space_.linear.size() < space_.free.size()) solve_linear(trial);
        const double trial_cost = smoothed_cost(trial);
        if (trial_cost >= now.cost) continue;
        const double foresight = std::min((now.cost - trial_cost) / move.gain, 1.0);
        damping = std::max(damping * std::max(0.1, 1 - std::pow(2 * foresight - 1, 3)), least_damping);
        now = {std::move(trial), trial_cost};
        return true;
      }
      return false;
    };
    if (take_step()) continue;
    damping = 1e-14;
    if (take_step()) continue;
    // Some damping keeps a direction with no slope and no curvature from promising a gain.
    const bool is_flat = propose(1e-6).gain <= 1e-8 * now.cost + 16 * blur * (blur + std::sqrt(now.cost));
    return end_as(is_flat ? FitStatus::converged : FitStatus::stalled);
  }
  return end_as(std::isfinite(now.cost) ? FitStatus::iteration_limit : FitStatus::stalled);
}

// The smoothing shrinks tenfold at a time, each descent starting where the last one ended.
Solution Descent::descend_in_stages(Solution best, int stages, int most_iterations) {
  Values start = best.values;
  double level = 1;
  for (int stage = 0; stage < stages && best.cost > 0 && !team_.has_stopped(); ++stage, level /= 10) {
    smoothing_ = level * (is_for_counts(problem_.loss) ? 1e-3 * count_scale(problem_)
                                                       : best.cost / static_cast<double>(problem_.rows()));
    Solution next = descend(std::move(start), most_iterations / stages);
    start = next.values;
    next.cost = cost(next.values);
    // So near the corner, rounding is what stops a step. That is no stall if the cost has settled.
    const bool has_settled = next.status == FitStatus::stalled && best.status == FitStatus::converged && stage > 0 &&
                             std::abs(next.cost - best.cost) <= 1e-6 * best.cost;
    if (has_settled) next.status = FitStatus::converged;
    best.status = next.status;
    if (next.cost < best.cost) best = std::move(next);
  }
  smoothing_ = 0;
  return best;
}

Solution Descent::run(Values start, int most_iterations) {
  if (problem_.loss == FitLoss::absolute) {
    Solution first{start, cost(start), FitStatus::converged};
    if (std::isinf(first.cost)) return first;
    return descend_in_stages(std::move(first), std::clamp(most_iterations / 8, 2, 10), most_iterations);
  }
  Solution plain = descend(std::move(start), most_iterations);
  if (!is_for_counts(problem_.loss) || space_.free.empty()) return plain;
  // Plain steps cannot follow the edge where a mean is 0 or a chance is 1, and a search may end just past it.
  if (std::isfinite(plain.cost) && !all_slopes_.is_at_edge(plain.values, space_)) return plain;
  constexpr int stages = 7;
  return descend_in_stages(std::move(plain), stages, std::max(most_iterations, 40 * stages));
}

// Tries steps of every size along each parameter. Returns whether the cost fell by more than rounding.
bool Descent::coordinate_search(Solution& solution, const std::vector<int>& parameters) {
  constexpr int sizes = 36;
  const double before = solution.cost;
  for (const int parameter : parameters) {
    double step = space_.span_at(parameter, solution.values[parameter]);
    for (int size = 0; size < sizes && !team_.should_stop(); ++size) {
      step /= 2;
      const double value = solution.values[parameter];
      for (const double other : {value + step, value - step, std::ldexp(value, -1 - size)}) {
        Values trial = solution.values;
        trial[parameter] = std::clamp(other, space_.low[parameter], space_.high[parameter]);
        const double trial_cost = cost(trial);
        if (trial_cost < solution.cost) solution = {std::move(trial), trial_cost, solution.status};
      }
    }
  }
  const double blur = data_norm_ * problem_.noise();
  return solution.cost < before * (1 - 1e-9) - blur * (blur + std::sqrt(before));
}

// Those whose slope says nothing: they move a jump, or sit on a plateau or a saddle.
std::vector<int> Descent::slopeless(const Solution& solution) {
  std::vector<int> parameters = space_.jumpy;
  const System* system = all_slopes_.at(solution.values, FitLoss::squares);
  for (std::size_t at = 0; system != nullptr && at < space_.free.size(); ++at) {
    const int parameter = space_.free[at];
    const double effect = system->column_norm(at) * space_.span_at(parameter, solution.values[parameter]);
    const bool is_flat = effect < 1e-6 * system->column_norm(space_.free.size()) && !space_.is_linear(parameter);
    if (is_flat && !std::ranges::binary_search(space_.jumpy, parameter)) parameters.push_back(parameter);
  }
  return parameters;
}

Solution Descent::finish(Values start) {
  constexpr int most_iterations = 2000;
  constexpr int most_rounds = 20;
  for (int round = 1;; ++round) {
    Solution solution = run(std::move(start), most_iterations);
    if (std::isinf(solution.cost)) return solution;
    std::vector<int> doubtful = solution.status == FitStatus::stalled ? space_.free : slopeless(solution);
    // Each trial takes all the rows, so with many blocks this would take time by the square of their number.
    const Blocks& blocks = problem_.blocks;
    if (blocks.size() > 20) std::erase_if(doubtful, [&](int at) { return blocks.is_local(blocks.slot_at(at)); });
    if (!coordinate_search(solution, doubtful)) return solution;
    if (round == most_rounds) return {std::move(solution.values), solution.cost, FitStatus::iteration_limit};
    start = std::move(solution.values);
  }
}

}  // namespace kernfit::fitting
