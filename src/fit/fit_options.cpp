#include "fit/fit_options.hpp"

#include <algorithm>
#include <cmath>

#include "core/format.hpp"
#include "core/require.hpp"
#include "core/text.hpp"
#include "fit/curve_data.hpp"
#include "formula/binding.hpp"
#include "formula/parser.hpp"
#include "grid/axis.hpp"
#include "kernfit/error.hpp"
#include "runtime/devices.hpp"

namespace kernfit {
namespace {

constexpr int most_top = 100000;

void check_start(const Axis& axis, const FitOptions& options) {
  const auto start = options.start.find(axis.name);
  const std::string name = in_quotes(axis.name);
  if (start == options.start.end()) {
    require<OptionError>(grid::least(axis) == grid::most(axis), "--start has no value for {}. Give it one, or fix it.",
                         name);
    return;
  }
  const double value = start->second;
  const bool is_allowed = axis.values.empty() ? value >= grid::least(axis) && value <= grid::most(axis)
                                              : std::ranges::count(axis.values, value) > 0;
  require<OptionError>(std::isfinite(value) && is_allowed, "--start puts {} at {}, which its --param rules out.", name,
                       value);
}

}  // namespace

std::vector<Axis> fitting::all_axes(std::vector<Axis> axes, const FitOptions& options) {
  for (const auto& [name, value] : options.start) {
    if (std::ranges::count(axes, name, &Axis::name) == 0) axes.push_back({name, -INFINITY, INFINITY});
  }
  return axes;
}

std::vector<std::string> fitting::names_of(const std::vector<Axis>& axes) {
  std::vector<std::string> names(axes.size());
  std::ranges::transform(axes, names.begin(), &Axis::name);
  return names;
}

std::vector<double> fitting::start_values(const std::vector<Axis>& axes, const FitOptions& options) {
  std::vector<double> values(axes.size());
  std::ranges::transform(axes, values.begin(), [&](const Axis& axis) {
    return options.start.contains(axis.name) ? options.start.at(axis.name) : grid::least(axis);
  });
  return values;
}

std::string fitting::point_text(const std::vector<Axis>& axes, const std::vector<double>& values) {
  std::string text;
  for (std::size_t at = 0; at < axes.size(); ++at)
    text += formatted("{}{} = {:.6g}", at > 0 ? ", " : "", axes[at].name, values[at]);
  return text;
}

void check_options(const Formula& formula, const std::vector<Axis>& axes, const FitOptions& options) {
  const formula::Syntax& syntax = formula::Syntax::of(formula);
  const std::vector<Axis> all = fitting::all_axes(axes, options);
  grid::check_axes(all);
  require<OptionError>(syntax.response != formula::no_node,
                       "the formula has no response. Write it as response ~ model, as in y ~ a*x.");
  require<OptionError>(!all.empty(), "there is nothing to fit. Give each parameter a range, as in --param a=0:10.");
  formula::check_parameters(syntax, fitting::names_of(all), false);
  std::vector<Axis> counted = all;
  for (Axis& axis : counted) {
    if (!options.start.empty()) check_start(axis, options);
    require<OptionError>(
        !options.start.empty() || (std::isfinite(grid::least(axis)) && std::isfinite(grid::most(axis))),
        "the axis {} needs finite ends to be searched. Give them, or use --start.", in_quotes(axis.name));
  }
  std::erase_if(counted, [](const Axis& axis) { return axis.size() == 0; });
  if (options.start.empty()) static_cast<void>(Grid(counted));  // Throws if it is too large.

  if (!options.where.empty()) formula::parse(options.where, formula::Dialect::condition);
  require<OptionError>(options.start.empty() || options.checkpoint.empty(),
                       "--start has no sweep to save. Drop --checkpoint.");
  require<OptionError>(options.checkpoint != "-", "--checkpoint needs a file, which it also reads.");
  require<OptionError>(options.top >= 1 && options.top <= most_top, "--top must be from 1 to {}.", most_top);
  require<OptionError>(options.huber_delta > 0 && std::isfinite(options.huber_delta),
                       "--huber-delta must be above zero.");
  const bool is_poisson = options.loss == FitLoss::poisson;
  require<OptionError>(!is_poisson || options.sigma.empty(),
                       "--loss poisson takes the scatter from the counts. Drop --sigma.");
  require<OptionError>(!options.relative_sigma || is_poisson || !options.sigma.empty(),
                       "--relative-sigma needs --sigma.");
  require<OptionError>(options.polish || !options.profile, "--profile needs the polish. Drop --no-polish.");
  fitting::check_confidence(options.confidence);
  check_compute(options.compute);
}

}  // namespace kernfit
