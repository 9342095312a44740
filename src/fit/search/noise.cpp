#include "fit/search/noise.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/random.hpp"
#include "grid/axis.hpp"

namespace kernfit::fitting {
namespace {

class NoiseFitter {
 public:
  NoiseFitter(const Dataset& data, Problem& problem, const Space& space, Team& team)
      : data_(data), problem_(problem), space_(space), team_(team) {
    const std::vector<int> in_model = problem.parameters_under(problem.model);
    for (int slot = 0; std::cmp_less(slot, problem.parameters); ++slot) {
      if (std::ranges::count(in_model, slot) == 0) sigma_slots_.push_back(slot);
    }
  }

  Minima search(const std::vector<Axis>& axes, const PointwiseSearch& search_pointwise) {
    constexpr int most_turns = 4;
    constexpr std::size_t most_polished = 4;
    const std::vector<Axis> held = without_sigma_parameters(problem_, axes);
    Minima best;
    double best_score = INFINITY;
    std::vector<double> best_sigmas = problem_.sigma();
    for (int turn = 0; turn < (problem_.whitening ? 1 : most_turns) && !team_.has_stopped(); ++turn) {
      Problem pointwise = problem_.pointwise();
      pointwise.blocks = problem_.blocks;
      Minima found = search_pointwise(pointwise, held);
      found.solutions.resize(std::min(found.solutions.size(), most_polished));
      const double before = best_score;
      for (Solution& solution : found.solutions) {
        problem_.columns[batch::sigma_column] = pointwise.sigma();
        solution = polish(with_sigmas_found(std::move(solution.values)));
        const double score = score_of(solution.cost, problem_.sigma());
        if (!(score < best_score - 1e-6)) continue;
        best_score = score;
        best_sigmas = problem_.sigma();
        std::swap(solution, found.solutions[0]);
      }
      problem_.columns[batch::sigma_column] = best_sigmas;
      if (turn == 0 || best_score < before) best = std::move(found);
      if (!(best_score < before)) break;
    }
    best.curve.clear();
    if (std::isinf(best_score)) best.solutions.clear();
    // A rival is measured with the best one's sigmas.
    for (std::size_t at = 1; at < best.solutions.size(); ++at)
      best.solutions[at] = descent().run(std::move(best.solutions[at].values), 100);
    if (!problem_.uncertain.empty()) {
      constexpr double hopeless = 25;
      std::erase_if(best.solutions, [&](const Solution& other) {
        return !(score_of(other.cost, Model(problem_).sigmas(other.values, team_.threads)) < best_score + hopeless);
      });
    }
    return best;
  }

  // Each descent is followed by new sigmas for the responses that estimate theirs, until those stay as they are.
  Solution polish(Values start) {
    constexpr int most_turns = 200;
    Solution solution{std::move(start)};
    estimate_sigmas(solution.values);
    for (int turn = 0; turn < most_turns && data_.estimates_sigmas() && !team_.has_stopped(); ++turn) {
      solution = descent().run(std::move(solution.values), 100);
      if (!(estimate_sigmas(solution.values) > (is_robust(problem_.loss) ? 1e-4 * (turn + 1) : 1e-9))) break;
    }
    solution = descent().finish(std::move(solution.values));
    make_sigmas_positive(solution);
    space_.wrap_phases(solution.values);
    if (std::isfinite(solution.cost))
      problem_.columns[batch::sigma_column] = Model(problem_).sigmas(solution.values, team_.threads);
    return solution;
  }

 private:
  Descent descent() const { return {problem_, space_, team_, team_.threads}; }

  // Twice the negative log-likelihood, but for a constant. With errors in x the cost alone would not do: a curve that
  // wiggles fast enough passes near every point.
  double score_of(double cost, const std::vector<double>& sigmas) const {
    for (std::size_t row = 0; row < problem_.rows() && !problem_.fits_sigmas(); ++row) {
      if (!problem_.uncertain.empty() || data_.responses[data_.response_of(row)].estimates_sigma)
        cost += 2 * std::log(sigmas[row]);
    }
    return cost;
  }

  // Returns the largest relative change.
  double estimate_sigmas(const Values& values) {
    // A response is of size 1, so a smaller sigma would be rounding.
    constexpr double least_sigma = 1e-13;
    // The median size of a standard normal number.
    constexpr double normal_median = 0.6744897501960817;
    if (!data_.estimates_sigmas()) return 0;
    const std::vector<double> curve = Model(problem_).curve(values, team_.threads);
    std::vector<std::vector<double>> squares(data_.responses.size());
    for (std::size_t row = 0; row < curve.size(); ++row)
      squares[data_.response_of(row)].push_back(std::pow(curve[row] - problem_.response()[row], 2));
    std::vector<double> sigmas;
    for (std::vector<double>& own : squares) {
      const double mean = std::accumulate(own.begin(), own.end(), 0.0) / static_cast<double>(own.size());
      if (!std::isfinite(mean)) return NAN;
      const auto middle = own.begin() + std::ssize(own) / 2;
      std::ranges::nth_element(own, middle);
      sigmas.push_back(
          std::max(is_robust(problem_.loss) ? std::sqrt(*middle) / normal_median : std::sqrt(mean), least_sigma));
    }
    double change = 0;
    for (std::size_t row = 0; row < curve.size(); ++row) {
      if (!data_.responses[data_.response_of(row)].estimates_sigma) continue;
      const double sigma = sigmas[data_.response_of(row)];
      change = std::max(change, std::abs(sigma / std::exchange(problem_.columns[batch::sigma_column][row], sigma) - 1));
    }
    return change;
  }

  // A parameter of a sigma may be a size like the residuals', a ratio, a power, or anything in a range.
  double draw_for(int place, double residual_size, u64 key) const {
    const Axis& axis = space_.axes[place];
    const auto uniform = [&](u64 number) { return random_fraction(key, number); };
    if (grid::is_discrete(axis) || (space_.is_bounded(place) && uniform(0) < 0.3))
      return grid::value_along(axis, uniform(1));
    const double kind = uniform(2);
    const double size = kind < 0.3   ? residual_size * std::pow(10, 2 * uniform(3) - 1.5)
                        : kind < 0.7 ? std::pow(10, 3.5 * uniform(3) - 3)
                                     : std::pow(10, 24 * uniform(3) - 15);
    const bool is_negative = space_.low[place] < 0 && (space_.high[place] <= 0 || uniform(4) < 0.15);
    return std::clamp(is_negative ? -size : size, space_.low[place], space_.high[place]);
  }

  // The sigmas' own parameters at their best for this curve.
  Values with_sigmas_found(Values values) const {
    constexpr std::size_t most_descents = 3;
    if (sigma_slots_.empty()) return values;
    const std::vector<double> curve = Model(problem_).curve(values, team_.threads);
    const double squares = sum_of_rows(1, curve.size(), [&](std::size_t row) {
      return std::pow((curve[row] - problem_.response()[row]) * data_.responses[data_.response_of(row)].unit, 2);
    });
    const double residual_size = std::sqrt(squares / static_cast<double>(curve.size()));
    Space sigmas_alone = space_;
    std::erase_if(sigmas_alone.free,
                  [&](int at) { return std::ranges::count(sigma_slots_, problem_.blocks.slot_at(at)) == 0; });
    Descent own(problem_, std::move(sigmas_alone), team_, team_.threads);
    std::vector<Solution> tried;
    for (u64 draw = 0; draw < std::clamp<u64>(2'000'000 / curve.size(), 40, 200); ++draw) {
      for (const int slot : sigma_slots_) {
        const double value = draw_for(problem_.blocks.place(slot, 0), residual_size, random_bits(draw, slot));
        for (const int place : problem_.blocks.places_of({slot})) values[place] = value;
      }
      tried.push_back({values, own.cost(values)});
      std::ranges::stable_sort(tried, {}, &Solution::cost);
      tried.resize(std::min(tried.size(), most_descents));
    }
    for (Solution& solution : tried) solution = own.run(std::move(solution.values), 100);
    return std::ranges::min(tried, {}, &Solution::cost).values;
  }

  // A sigma's sign makes no difference, so all its parameters are tried together, and then each slot's alone.
  void make_sigmas_positive(Solution& solution) const {
    const auto try_flipping = [&](const std::vector<int>& slots) {
      Values values = solution.values;
      for (const int at : problem_.blocks.places_of(slots)) {
        if (values[at] < 0 && -values[at] <= space_.high[at]) values[at] = -values[at];
      }
      if (values != solution.values && descent().cost(values) <= solution.cost * (1 + 1e-12)) solution.values = values;
    };
    try_flipping(sigma_slots_);
    for (const int slot : sigma_slots_) try_flipping({slot});
  }

  const Dataset& data_;
  Problem& problem_;
  const Space& space_;
  Team& team_;
  // The parameters that only the sigmas hold.
  std::vector<int> sigma_slots_;
};

}  // namespace

std::vector<Axis> without_sigma_parameters(const Problem& problem, std::vector<Axis> axes) {
  const std::vector<int> in_model = problem.parameters_under(problem.model);
  for (int slot = 0; slot < std::ssize(axes); ++slot) {
    if (std::ranges::count(in_model, slot) == 0) axes[slot] = {.name = axes[slot].name, .values = {1}};
  }
  return axes;
}

Minima find_minima_with_noise(const Dataset& data, Problem& problem, const std::vector<Axis>& axes, const Space& space,
                              Team& team, const PointwiseSearch& search) {
  return NoiseFitter(data, problem, space, team).search(axes, search);
}

Solution polish_with_noise(const Dataset& data, Problem& problem, const Space& space, Team& team, Values start) {
  return NoiseFitter(data, problem, space, team).polish(std::move(start));
}

}  // namespace kernfit::fitting
