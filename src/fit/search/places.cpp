#include "fit/search/places.hpp"

#include <algorithm>
#include <numeric>

#include "fit/search/prior.hpp"
#include "grid/axis.hpp"

namespace kernfit::fitting {
namespace {

// From one place to the next, no row's angle should gain more than so many radians on another's.
constexpr double most_gain = 1.5;

// Those that a frequency with a range turns.
class Angles {
 public:
  using OfRows = std::vector<std::vector<double>>;

  Angles(const Problem& curve, const Space& space, int parameter)
      : sample_(curve.sample(200)), axis_(space.axes[parameter]), parameter_(parameter) {
    const Structure structure(sample_, space);
    if (structure.roles[parameter] != Role::frequency || !space.is_bounded(parameter) || grid::is_discrete(axis_))
      return;
    for (const NodeId angle : structure.angles) {
      if (std::ranges::count(sample_.parameters_under(angle), parameter) > 0)
        evaluators_.emplace_back(sample_.graph, angle, sample_.parameters);
    }
  }

  bool empty() const { return evaluators_.empty(); }

  // At that part of the range.
  OfRows at(double part) {
    OfRows angles;
    for (formula::Evaluator& evaluator : evaluators_) {
      Values values(sample_.parameters, 1);
      values[parameter_] = grid::value_along(axis_, part);
      evaluator.set_parameters(values);
      angles.push_back(evaluator.on_all_rows(sample_.columns, sample_.rows()));
    }
    return angles;
  }

 private:
  Problem sample_;
  Axis axis_;
  int parameter_;
  std::vector<formula::Evaluator> evaluators_;
};

double gain(const Angles::OfRows& before, Angles::OfRows after) {
  double most = 0;
  for (std::size_t at = 0; at < after.size(); ++at) {
    std::ranges::transform(after[at], before[at], after[at].begin(), std::minus());
    most = std::fmax(most, std::ranges::max(after[at]) - std::ranges::min(after[at]));
  }
  return most;
}

}  // namespace

Values places_across(const Problem& curve, const Space& space, int parameter, std::size_t of_frequency,
                     std::size_t of_place) {
  const Problem sample = curve.sample(1000);
  const Structure structure(sample, space);
  const Role role = structure.roles[parameter];
  if (std::ranges::count(structure.drawn, parameter) == 0 || role > Role::location ||
      grid::is_discrete(space.axes[parameter]))
    return {};
  const Scales scales(sample, space, structure);
  Prior prior(sample, space, structure, scales, {.rows = sample.rows()});
  Values places(role == Role::location ? of_place : of_frequency);
  for (std::size_t at = 0; at < places.size(); ++at) {
    const double part = (static_cast<double>(at) + 0.5) / static_cast<double>(places.size());
    places[at] =
        space.is_bounded(parameter) ? grid::value_along(space.axes[parameter], part) : prior.draw(at)[parameter];
  }
  return places;
}

std::size_t places_to_resolve(const Problem& curve, const Space& space, int parameter) {
  constexpr double step = 1e-4;
  Angles angles(curve, space, parameter);
  // Without a range for a frequency, only the number of rows says how fine the minima may be.
  double count = std::min(8 * static_cast<double>(curve.rows()), angles.empty() ? INFINITY : 256.0);
  for (const double part : {0.0, 1 - step})
    count = std::fmax(count, gain(angles.at(part), angles.at(part + step)) / step / most_gain);
  return static_cast<std::size_t>(std::clamp(count, 128.0, 4096.0));
}

Values frequencies_across(const Problem& curve, const Space& space, int parameter, std::size_t most) {
  Angles angles(curve, space, parameter);
  const double whole = gain(angles.at(0), angles.at(1));
  if (!(whole > 0 && std::isfinite(whole))) return {};
  // Halving leaves gaps of half this or more.
  const double widest = std::max(most_gain * 2 / 3, 2 * whole / static_cast<double>(most));
  Values places;
  double low = 0;
  Angles::OfRows at_low = angles.at(low);
  for (Values ends{1}; !ends.empty() && places.size() < most;) {
    const double middle = std::midpoint(low, ends.back());
    Angles::OfRows at_end = angles.at(ends.back());
    if (gain(at_low, at_end) > widest && ends.size() < 40) {
      ends.push_back(middle);
      continue;
    }
    places.push_back(grid::value_along(space.axes[parameter], middle));
    low = ends.back();
    at_low = std::move(at_end);
    ends.pop_back();
  }
  return places;
}

}  // namespace kernfit::fitting
