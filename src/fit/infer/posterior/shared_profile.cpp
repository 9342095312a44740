#include "fit/infer/posterior/shared_profile.hpp"

#include <algorithm>

#include "fit/model/simulation/scalars.hpp"
#include "grid/axis.hpp"

namespace kernfit::fitting::sampling {

SharedProfile::SharedProfile(const Setting& setting, const Values& fitted, RoughMassAt mass_at)
    : setting_(setting), mass_at_(std::move(mass_at)), fitted_(mass_at_(fitted)) {}

RoughMass SharedProfile::at(int held, double value) const {
  constexpr int most_steps = 8;
  constexpr double hopeless = 40;
  Values values = fitted_.values;
  values[held] = value;
  RoughMass best = mass_at_(values);
  double share = 1;
  for (int turn = 0; turn < most_steps && std::isfinite(best.cost); ++turn) {
    Values step(values.size());
    const double promise = find_step(best, held, step);
    if (!(share * promise > 1) || best.cost - best.doubt - 3 * promise > fitted_.cost + hopeless) break;
    RoughMass trial = mass_at_(moved(best.values, step, share));
    share = trial.cost < best.cost ? std::min(2 * share, 1.0) : share / 4;
    if (trial.cost < best.cost) best = std::move(trial);
  }
  return best;
}

double SharedProfile::find_step(const RoughMass& from, int held, Values& step) const {
  const auto count = static_cast<int>(step.size());
  batch::Normal<double, batch::most_parameters> normal{};
  std::ranges::copy(from.information, normal.matrix);
  for (int at = 0; at < count; ++at) {
    // The modes' volumes grow with a sigma. At the fit's, that just makes up for its slope.
    const bool has_volume = is_sigma(at) && std::isfinite(fitted_.cost);
    normal.slope[at] = from.slopes[at] - (has_volume ? fitted_.slopes[at] * fitted_.values[at] / from.values[at] : 0);
  }
  const auto is_frozen = [&](int at) {
    const Axis& axis = setting_.axes[setting_.shared[at]];
    const double room = normal.slope[at] > 0 ? from.values[at] - grid::least(axis) : grid::most(axis) - from.values[at];
    return at == held || room * std::abs(normal.slope[at]) < 0.1;
  };
  return batch::Factors<double, batch::most_parameters>(
             normal, count, [](int) { return 0.0; }, is_frozen)
      .solve(normal.slope, step.data(), count);
}

Values SharedProfile::moved(Values values, const Values& step, double share) const {
  for (int at = 0; at < std::ssize(values); ++at) {
    const Axis& axis = setting_.axes[setting_.shared[at]];
    double& value = values[at];
    // The cost is nearly quadratic in a variance's step, and far from it in a sigma's.
    const double wanted =
        is_sigma(at) ? value * std::sqrt(std::max(1 + 2 * share * step[at] / value, 0.01)) : value + share * step[at];
    const double end = std::clamp(wanted, grid::least(axis), grid::most(axis));
    value = end == wanted ? wanted : std::lerp(value, end, 0.99);
  }
  return values;
}

}  // namespace kernfit::fitting::sampling
