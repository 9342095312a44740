#include "fit/problem/fit_options.hpp"

#include <algorithm>
#include <cmath>

#include "core/format.hpp"
#include "core/require.hpp"
#include "core/text.hpp"
#include "fit/infer/posterior/priors.hpp"
#include "fit/problem/problem.hpp"
#include "fit/report/curve_data.hpp"
#include "formula/syntax/binding.hpp"
#include "formula/syntax/parser.hpp"
#include "grid/axis.hpp"
#include "kernfit/error.hpp"
#include "runtime/devices.hpp"

namespace kernfit {
namespace {

constexpr int most_top = 100000;
constexpr int most_searched = 60;

// That of a[1] is its own, or else a's. That of a, with none of its own, is any label's.
auto find_start(const std::map<std::string, double>& start, const std::string& name) {
  if (start.contains(name)) return start.find(name);
  if (name.ends_with(']')) return start.find(fitting::without_label(name));
  const auto next = start.lower_bound(name + '[');
  return next != start.end() && next->first.starts_with(name + '[') ? next : start.end();
}

void check_start(const Axis& axis, const FitOptions& options) {
  const auto start = find_start(options.start, axis.name);
  const std::string name = in_quotes(axis.name);
  if (start == options.start.end()) {
    require<OptionError>(grid::least(axis) == grid::most(axis), "--start has no value for {}. Give it one, or fix it.",
                         name);
    return;
  }
  if (start->first != axis.name && (grid::least(axis) == grid::most(axis) || !axis.name.ends_with(']'))) return;
  const double value = start->second;
  const bool is_allowed = axis.values.empty() ? value >= grid::least(axis) && value <= grid::most(axis)
                                              : std::ranges::count(axis.values, value) > 0;
  require<OptionError>(std::isfinite(value) && is_allowed, "--start puts {} at {}, which its --param rules out.", name,
                       value);
}

void check_noise_options(const formula::Syntax& syntax, const FitOptions& options) {
  const bool has_counts = fitting::is_for_counts(options.loss);
  const bool has_sigma = !options.sigma.empty() || !options.sigmas.empty();
  const bool has_matrix = !options.covariance.empty();
  require<OptionError>(!has_counts || !has_sigma, "--loss {} takes the scatter from the counts. Drop --sigma.",
                       fitting::loss_name(options.loss));
  require<OptionError>(options.trials.empty() || options.loss == FitLoss::binomial, "--trials needs --loss binomial.");
  require<OptionError>(!options.relative_sigma || has_counts || has_sigma || has_matrix,
                       "--relative-sigma needs --sigma.");
  if (!has_matrix) return;
  require<OptionError>(!has_sigma && options.loss == FitLoss::squares,
                       "a covariance matrix takes the place of --sigma, and needs --loss squares.");
  formula::check_is_one_curve(syntax, "a fit with a covariance matrix");
}

}  // namespace

std::string fitting::without_label(const std::string& name) { return name.substr(0, name.find('[')); }

bool fitting::is_labelled(const Formula& formula, const std::string& name) {
  return name.ends_with(']') &&
         std::ranges::count(formula::Syntax::of(formula).symbols, name, &formula::Symbol::name) == 0;
}

std::vector<Axis> fitting::labelled_axes(const Formula& formula, std::vector<Axis> axes) {
  std::erase_if(axes, [&](const Axis& axis) { return !is_labelled(formula, axis.name); });
  return axes;
}

std::vector<Axis> fitting::declared_axes(const Formula& formula, const std::vector<Axis>& axes,
                                         const FitOptions& options) {
  std::vector<Axis> all = axes;
  std::erase_if(all, [&](const Axis& axis) { return is_labelled(formula, axis.name); });
  const auto add = [&](const std::string& given) {
    const std::string name = is_labelled(formula, given) ? without_label(given) : given;
    if (std::ranges::count(all, name, &Axis::name) == 0) all.push_back(Axis::unbounded(name));
  };
  for (const Axis& axis : axes) add(axis.name);
  for (const auto& start : options.start) add(start.first);
  return all;
}

std::vector<std::string> fitting::names_of(const std::vector<Axis>& axes) {
  std::vector<std::string> names(axes.size());
  std::ranges::transform(axes, names.begin(), &Axis::name);
  return names;
}

std::vector<double> fitting::start_values(const std::vector<Axis>& axes, const std::map<std::string, double>& start) {
  std::vector<double> values(axes.size());
  std::ranges::transform(axes, values.begin(), [&](const Axis& axis) {
    const auto found = find_start(start, axis.name);
    // A label that is fixed needs no start of its own.
    return found == start.end() || grid::least(axis) == grid::most(axis) ? grid::least(axis) : found->second;
  });
  return values;
}

std::string fitting::point_text(const std::vector<Axis>& axes, const std::vector<double>& values) {
  std::string text;
  for (std::size_t at = 0; at < std::min<std::size_t>(axes.size(), most_searched); ++at)
    text += formatted("{}{} = {:.6g}", at > 0 ? ", " : "", axes[at].name, values[at]);
  return text + (axes.size() > most_searched ? ", ..." : "");
}

bool fitting::asks_for_grid(const FitOptions& options) {
  return options.start.empty() &&
         (!options.polish || !options.prune || options.top != FitOptions().top || !options.checkpoint.empty());
}

void fitting::check_axes_with(const std::vector<Axis>& axes, const FitOptions& options) {
  grid::check_axes(axes);
  std::vector<Axis> counted;
  int free = 0;
  int varied = 0;
  for (const Axis& axis : axes) {
    if (!options.start.empty()) check_start(axis, options);
    const bool is_finite = std::isfinite(grid::least(axis)) && std::isfinite(grid::most(axis));
    require<OptionError>(is_finite || !options.start.empty() || (axis.count == 0 && !asks_for_grid(options)),
                         "{} needs a range with finite ends, as in --param {}=0:10: a count, --no-polish, --top, "
                         "--no-prune and --checkpoint each ask for a grid.",
                         in_quotes(axis.name), axis.name);
    if (axis.size() > 0) counted.push_back(axis);
    free += grid::is_discrete(axis) ? 0 : 1;
    varied += grid::least(axis) < grid::most(axis) ? 1 : 0;
  }
  if (!options.start.empty()) return;
  static_cast<void>(Grid(counted));  // Throws if it is too large.
  require<OptionError>(!options.polish || (free <= most_searched && varied <= fitting::batch::most_parameters),
                       "there are {} parameters to find, and a search takes at most {}. Fix some, or give --start.",
                       varied, most_searched);
}

void check_options(const Formula& formula, const std::vector<Axis>& axes, const FitOptions& options) {
  const formula::Syntax& syntax = formula::Syntax::of(formula);
  const std::vector<Axis> all = fitting::declared_axes(formula, axes, options);
  fitting::check_axes_with(all, options);
  require<OptionError>(syntax.responses[0].measured != formula::no_node,
                       "the formula has no response. Write it as response ~ model, as in y ~ a*x.");
  formula::check_parameters(syntax, fitting::names_of(all), false);
  if (!options.where.empty()) formula::parse(options.where, formula::Dialect::condition);
  require<OptionError>(options.start.empty() || options.checkpoint.empty(),
                       "--start has no sweep to save. Drop --checkpoint.");
  require<OptionError>(options.checkpoint != "-", "--checkpoint needs a file, which it also reads.");
  require<OptionError>(options.top >= 1 && options.top <= most_top, "--top must be from 1 to {}.", most_top);
  require<OptionError>(options.huber_delta > 0 && std::isfinite(options.huber_delta),
                       "--huber-delta must be above zero.");
  check_noise_options(syntax, options);
  if (fitting::asks_for_grid(options))
    formula::check_is_pointwise(syntax, "the grid that --no-polish, --top, --no-prune and --checkpoint ask for");
  require<OptionError>(options.series.empty() || !syntax.signals.empty(),
                       "--series is for a model with a state, conv or interp. To fit each group, give --by.");
  require<OptionError>(options.share.empty(),
                       "--share needs --by or --curves. In a single fit, index the other parameters, as in a[run].");
  require<OptionError>(options.polish || !options.profile, "--profile needs the polish. Drop --no-polish.");
  fitting::sampling::check_posterior_options(options);
  fitting::check_confidence(options.confidence);
  check_compute(options.compute);
}

}  // namespace kernfit
