#include "fit/report/warnings.hpp"
#include "fit/search/shared_rival.hpp"

#include <algorithm>
#include <utility>

#include "core/format.hpp"
#include "core/text.hpp"
#include "fit/problem/fit_options.hpp"
#include "fit/search/schedule.hpp"

namespace kernfit::fitting {
namespace {

using Warnings = std::vector<std::string>;

// A fit of many groups may have thousands of parameters to tell of.
constexpr std::size_t most_listed = 12;

std::string names_of(const std::vector<int>& members, const FitResult& result) {
  std::string text;
  for (std::size_t at = 0; at < std::min(members.size(), most_listed); ++at)
    text += (at == 0 ? "" : at + 1 == members.size() ? " and " : ", ") + result.parameters[members[at]].name;
  return members.size() > most_listed ? formatted("{} and {} more", text, members.size() - most_listed) : text;
}

void warn_of_status(const FitResult& result, std::optional<Op> overflow, Warnings& warnings) {
  if (overflow) {
    warnings.push_back(formatted(
        "the fit stopped where {} overflows a double, and the best one may lie beyond. The errors are not reliable.",
        name_of(*overflow)));
  } else if (result.status == FitStatus::stalled) {
    warnings.emplace_back(
        "the polish stalled: no step lowers the cost, yet its slope is not zero. The best point may lie on a kink, or "
        "on the edge of the model's domain. The errors are not reliable.");
  } else if (result.status == FitStatus::iteration_limit) {
    warnings.emplace_back(
        "the polish was still gaining when it ran out of iterations. Some parameter may be running off without limit: "
        "bound it, or simplify the model.");
  }
  if (result.starts > Schedule::kinds && result.starts_at_best < 2 && result.status == FitStatus::converged) {
    warnings.push_back(
        formatted("no two of {} starts reached this minimum, so a better one may have been missed. Narrow ranges would "
                  "help the search.",
                  result.starts));
  }
  if (result.status == FitStatus::interrupted)
    warnings.emplace_back("interrupted: this partial result is the best so far.");
}

void warn_of_lists(const Space& space, const FitResult& result, Warnings& warnings) {
  for (const Axis& axis : space.axes) {
    if (axis.values.size() < 2 || warnings.size() > most_listed || result.status == FitStatus::not_polished) continue;
    warnings.push_back(
        formatted("{} takes only its listed values, and the errors take the best of them as certain.{}", axis.name,
                  axis.values.size() > 2
                      ? ""
                      : formatted(" For a range, write {}={}:{}.", axis.name, axis.values[0], axis.values[1])));
  }
}

void warn_of_parameters(const Space& space, const FitResult& result, const Uncertainty& uncertainty, bool has_profile,
                        Warnings& warnings) {
  std::vector<int> bounded = space.free;
  std::erase_if(bounded, [&](int at) { return !result.parameters[at].at_bound; });
  if (bounded.size() > most_listed)
    warnings.push_back(names_of(std::exchange(bounded, {}), result) +
                       " are at a bound. Their best values may lie beyond.");
  for (const int at : bounded) {
    const FittedParameter& parameter = result.parameters[at];
    warnings.push_back(formatted("{} is at its {} bound, {}. The best value may lie beyond: widen its range.",
                                 parameter.name, parameter.value == space.low[at] ? "lower" : "upper",
                                 number_text(parameter.value)));
  }
  std::vector<std::vector<int>> groups = uncertainty.covariance.null_space_groups;
  if (groups.size() > most_listed) {
    std::vector<int> all;
    for (const std::vector<int>& group : std::exchange(groups, {})) all.insert(all.end(), group.begin(), group.end());
    warnings.push_back("the data does not determine " + names_of(all, result) + ", so they have no errors.");
  }
  for (const std::vector<int>& group : groups) {
    const std::string names = names_of(group, result);
    if (group.size() > 1) {
      warnings.push_back(names +
                         " cannot be told apart: other values fit just as well, so they have no errors. Fix one, or "
                         "merge them.");
    } else if (std::ranges::count(space.jumpy, group[0]) > 0) {
      warnings.push_back(names + " only moves a jump, so it has no standard error." +
                         (has_profile ? "" : " --profile gives it an interval."));
    } else {
      warnings.push_back(names + " has no effect on the model here, so the data does not determine it.");
    }
  }
  // At this correlation, fixing either would shrink the other's error a hundredfold.
  constexpr double tight = 0.99995;
  std::vector<int> linked;
  std::vector<int> loose;
  for (const int at : space.free) {
    const auto is_tight = [&](int other) { return other != at && std::abs(result.correlations[at][other]) > tight; };
    if (!result.correlations.empty() && std::ranges::any_of(space.free, is_tight)) linked.push_back(at);
    if (result.parameters[at].standard_error.value_or(0) > space.high[at] - space.low[at]) loose.push_back(at);
  }
  if (!linked.empty())
    warnings.push_back(names_of(linked, result) + " can hardly be told apart: their correlation is nearly ±1.");
  if (!loose.empty())
    warnings.push_back("the data hardly determines " + names_of(loose, result) +
                       ": the error is wider than the range.");
}

void warn_of_errors(const Problem& problem, const FitResult& result, const Uncertainty& uncertainty,
                    Warnings& warnings) {
  if (result.status == FitStatus::not_polished || result.status == FitStatus::interrupted) return;
  const auto freedom = static_cast<double>(result.degrees_of_freedom);
  if (!uncertainty.has_finite_slopes) {
    warnings.emplace_back("the model's slope is not finite at the best point, so there are no standard errors.");
  } else if (uncertainty.covariance.empty()) {
    warnings.emplace_back("there are too few rows for the parameters, so there are no standard errors.");
  }
  if (uncertainty.is_at_edge) {
    warnings.push_back(
        formatted("the best fit takes {} on some rows, and can go no further. The errors are worked out as if it "
                  "could, so are rough.",
                  problem.loss == FitLoss::poisson ? "the model down to 0" : "the chance to 0 or 1"));
  }
  // Four standard deviations of chi-square, and enough to change an error by 40%.
  const double excess = result.reduced_chi_square - 1;
  if (std::isinf(uncertainty.degrees_of_freedom) && excess > std::max(1.0, 4 * std::sqrt(2 / freedom))) {
    warnings.push_back(
        formatted("the reduced chi-square is {:.3g}, so the model or the stated scatter is off and the errors "
                  "are too small. --relative-sigma scales them up.",
                  result.reduced_chi_square));
  }
  // The cube root of a reduced chi-square is nearly normal (Wilson and Hilferty), even with few degrees of freedom.
  const double variance = 2 / (9 * freedom);
  const double least_usual = std::pow(1 - variance - 3 * std::sqrt(variance), 3);
  if (result.sigma == SigmaUse::absolute && result.reduced_chi_square < std::min(0.5, least_usual)) {
    warnings.push_back(
        formatted("the reduced chi-square is {:.3g}, so the sigmas overstate the scatter and the errors are too large. "
                  "--relative-sigma scales them down.",
                  result.reduced_chi_square));
  }
  if (problem.loss == FitLoss::huber && result.cost > 0 &&
      result.reduced_chi_square * freedom <= result.cost * (1 + 1e-12)) {
    warnings.push_back(
        formatted("every residual is within --huber-delta ({}), so this is a plain least-squares fit. Set it "
                  "near the size of the noise.",
                  problem.huber_delta));
  }
  if (problem.loss == FitLoss::cauchy && result.cost > 0 && result.reduced_chi_square * freedom <= 1.02 * result.cost) {
    warnings.emplace_back(
        "every residual is far below sigma, so this is a plain least-squares fit. Set --sigma near the size of the "
        "noise.");
  }
}

}  // namespace

std::vector<Minimum> find_rivals(const Problem& problem, const std::vector<Solution>& minima, const FitResult& result,
                                 const Uncertainty& uncertainty) {
  if (minima.size() == 1) return {};
  const double rounding = 1e-24 * problem.response_squares();
  const double highest =
      minima[0].cost * (1 + 1e-9) + rounding + (uncertainty.unit_rise > 0 ? about_as_good * uncertainty.unit_rise : 0);

  Model model(problem);
  const auto are_distinct = [&](const Minimum& known, const Solution& other) {
    bool differs = false;
    Values between = known.values;
    for (std::size_t at = 0; at < between.size(); ++at) {
      const FittedParameter& parameter = result.parameters[at];
      const double distance = std::abs(other.values[at] - known.values[at]);
      if (parameter.held && distance > 0) return true;
      const double error = parameter.standard_error.value_or(uncertainty.covariance.empty() ? 0 : INFINITY);
      differs |= distance > std::max(error, 1e-6 * std::abs(known.values[at]));
      between[at] = std::lerp(known.values[at], other.values[at], 0.4);
    }
    return differs && cost_of(problem, model, between, 1) > std::max(known.cost, other.cost) * (1 + 1e-9) + rounding;
  };
  std::vector<Minimum> kept{{minima[0].cost, minima[0].values}};
  for (const Solution& other : std::span(minima).subspan(1)) {
    const bool is_minimum = other.status == FitStatus::converged || other.status == FitStatus::stalled;
    if (!is_minimum || other.cost > highest) continue;
    if (std::ranges::all_of(kept, [&](const Minimum& known) { return are_distinct(known, other); })) {
      kept.push_back({other.cost, other.values});
    }
  }
  kept.erase(kept.begin());
  // With fitted sigmas, the costs that were compared are of the likelihood.
  for (Minimum& rival : kept) rival.cost += result.cost - minima[0].cost;
  return kept;
}

std::string exchange_warning(const Space& space, std::pair<int, int> parameters) {
  return formatted(
      "{0} and {1} can change places, and the fit is just as good. {0} is taken as the smaller, and ranges can choose "
      "otherwise.",
      space.axes[parameters.first].name, space.axes[parameters.second].name);
}

Warnings find_warnings(const Problem& problem, const Space& space, const FitResult& result,
                       const Uncertainty& uncertainty, const FitOptions& options, std::optional<Op> overflow) {
  Warnings warnings;
  warn_of_status(result, overflow, warnings);
  warn_of_lists(space, result, warnings);
  warn_of_parameters(space, result, uncertainty, options.profile, warnings);
  warn_of_errors(problem, result, uncertainty, warnings);
  if (result.status != FitStatus::interrupted && problem.loss == FitLoss::squares && result.r2 < -1e-9) {
    warnings.emplace_back("the model fits worse than a constant would. Check the formula and any ranges.");
  }
  if (result.rivals.empty()) return warnings;
  const std::size_t others = result.rivals.size() - 1;
  warnings.push_back(
      formatted("another minimum fits about as well, with a cost of {:.6g}: {}.{} A range can choose between them.",
                result.rivals[0].cost, point_text(space.axes, result.rivals[0].values),
                others == 0 ? "" : formatted(" So {} {} more.", others == 1 ? "does" : "do", others)));
  return warnings;
}

}  // namespace kernfit::fitting
