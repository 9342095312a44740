#include "fit/search/test_point.hpp"

#include <algorithm>

#include "core/random.hpp"
#include "fit/model/simulation/simulation.hpp"
#include "formula/derivative.hpp"

namespace kernfit::fitting {
namespace {

// A roughly integrated curve that misses by more is another curve.
constexpr double rough_miss = 0.03;

}  // namespace

TestPoint::TestPoint(const Problem& sample, const Space& space, const Structure& structure, Values answer, u64 seed)
    : space_(space), exact_(sample), linear_(exact_, space.linear), values_(std::move(answer)) {
  std::ranges::fill(exact_.columns[1], 1);
  // Most changes that are tried are wild, and a true symmetry takes no more steps than the answer.
  exact_.step_share = 0.05;
  for (const int at : structure.drawn) {
    // A location may be far from zero, and is told apart from others as it is.
    const bool stays = structure.roles[at] == Role::location && values_[at] != 0;
    if (!stays) values_[at] = (values_[at] == 0 ? 0.3 : values_[at]) * (0.9 + 0.08 * random_fraction(seed, at));
  }
  const System* system = linear_.at(values_, FitLoss::squares);
  for (std::size_t at = 0; system != nullptr && at < space.linear.size(); ++at) {
    const bool has_rest = !formula::vanishes_with(sample.graph, sample.model, space.linear);
    double& value = values_[space.linear[at]];
    const double usual = has_rest && value != 0 ? std::abs(value) : 1 / system->column_norm(at);
    value = (1 + random_fraction(seed + 1, at)) * usual;
  }
  exact_.columns[0] = Model(exact_).curve(values_);
  size_ = exact_.response_squares();
  if (exact_.is_integrated() && exact_.tolerance < simulation::search_tolerance && is_usable()) prepare_rough_test();
}

// Hundreds of changes are tried, and nearly all fail in a tenth of the steps. The test is kept only if the point itself
// passes it with ease.
void TestPoint::prepare_rough_test() {
  Problem& rough = rough_.emplace(exact_);
  rough.tolerance = simulation::search_tolerance;
  rough.step_share /= 2;
  if (!step_to_curve(rough_linear_.emplace(rough, space_.linear), values_, rough_miss / 10)) rough_linear_.reset();
  rough.step_share *= 2;
}

std::optional<Values> TestPoint::step_to_curve(Linearizer& linear, const Values& moved, double tolerance) const {
  const System* system = linear.at(moved, FitLoss::squares);
  if (system == nullptr) return std::nullopt;
  const std::size_t count = space_.linear.size();
  Values step =
      count == 0 ? Values() : system->solve(Values(count), Values(count, -INFINITY), Values(count, INFINITY)).step;
  if (!(system->cost_after(step) <= tolerance * tolerance * size_)) return std::nullopt;
  return step;
}

std::optional<std::vector<int>> TestPoint::signs_after(const std::function<void(Values&)>& change, double tolerance) {
  Values moved = values_;
  change(moved);
  const auto turns_negative = [&](int at) { return moved[at] < 0 && space_.low[at] >= 0; };
  if (exact_.is_integrated() && std::ranges::any_of(space_.free, turns_negative)) return std::nullopt;
  if (rough_linear_ && !step_to_curve(*rough_linear_, moved, rough_miss + tolerance)) return std::nullopt;
  const std::optional<Values> step = step_to_curve(linear_, moved, std::max(tolerance, 100 * exact_.noise()));
  if (!step) return std::nullopt;
  std::vector<int> flipped;
  for (std::size_t at = 0; at < step->size(); ++at) {
    if (values_[space_.linear[at]] + (*step)[at] < 0) flipped.push_back(space_.linear[at]);
  }
  return flipped;
}

}  // namespace kernfit::fitting
