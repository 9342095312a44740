#include "fit/fitter.hpp"

#include <algorithm>
#include <ranges>

#include "core/require.hpp"
#include "core/stopwatch.hpp"
#include "core/text.hpp"
#include "fit/infer/accuracy.hpp"
#include "fit/infer/distributions.hpp"
#include "fit/infer/posterior/setting.hpp"
#include "fit/infer/posterior/single.hpp"
#include "fit/infer/profile.hpp"
#include "fit/many/blocks.hpp"
#include "fit/problem/fit_options.hpp"
#include "fit/problem/losses.hpp"
#include "fit/problem/parameters.hpp"
#include "fit/report/curve_data.hpp"
#include "fit/report/overflow.hpp"
#include "fit/report/residuals.hpp"
#include "fit/report/saved.hpp"
#include "fit/report/warnings.hpp"
#include "fit/search/grid/resolution.hpp"
#include "fit/search/noise.hpp"
#include "grid/axis.hpp"
#include "io/columns.hpp"
#include "runtime/threads.hpp"

namespace kernfit {
namespace fitting {
namespace {

FitOptions with_compute(FitOptions options, Compute compute) {
  options.compute = std::move(compute);
  return options;
}

// Or the number of rows. A simulated model's terms cannot be evaluated row by row, so its curve is judged instead.
std::size_t first_row_not_finite(const Problem& problem, const Values& values, const std::vector<double>& curve) {
  if (problem.dynamics)
    return std::ranges::find_if(curve, [](double value) { return !std::isfinite(value); }) - curve.begin();
  formula::Evaluator evaluator(problem.graph, problem.term, problem.parameters);
  const Blocks& blocks = problem.blocks;
  for (std::size_t row = 0, block = 0; row < problem.rows(); ++row) {
    if (row == 0 || (!blocks.empty() && row == blocks.starts()[block]))
      evaluator.set_parameters(blocks.values_in(block++, values));
    evaluator.run(problem.columns, row, 1);
    if (!std::isfinite(*evaluator.result())) return row;
  }
  return problem.rows();
}

}  // namespace

Fitter::Fitter(const Table& table, const Formula& formula, const std::vector<Axis>& axes, const FitOptions& options,
               const std::vector<Axis>& labelled)
    : table_(table),
      axes_(axes),
      labelled_(labelled),
      peers_(options.cluster),
      options_(with_compute(options, peers_.share_of(options.compute))),
      data_(table, formula, axes, options,
            labelled.empty() ? Dataset::Indexing::in_blocks : Dataset::Indexing::in_the_graph),
      assembly_(assemble(data_, axes, options_, labelled)),
      space_(problem_, assembly_.axes),
      team_(thread_count(options_.compute.threads), [this] { return may_go_on(); }),
      result_{.curve = CurveData{formula}.into_curve(), .dropped_rows = data_.dropped_rows, .device = "cpu"} {
  const Blocks& blocks = problem_.blocks;
  for (int at = 0; at < std::ssize(space_.axes); ++at) {
    const int slot = blocks.slot_at(at);
    if (blocks.is_local(slot))
      space_.axes[at].name = indexed_name(space_.axes[at].name, block_labels()[at - blocks.place(slot, 0)]);
  }
  check_labels(formula, labelled);
  if (options.posterior)
    sampling::check_prior_names(space_.axes, sampling::noise_of(data_, problem_.has_sigma, options), options);
}

void Fitter::check_labels(const Formula& formula, const std::vector<Axis>& labelled) const {
  if (labelled.empty() && options_.start.empty()) return;
  std::vector<std::string> known = names_of(space_.axes);
  std::ranges::sort(known);
  const auto check = [&](const std::string& name) {
    require<OptionError>(!is_labelled(formula, name) || std::ranges::binary_search(known, name),
                         "there is no parameter {}: the fitted rows have no such label.", in_quotes(name));
  };
  for (const Axis& axis : labelled) check(axis.name);
  for (const auto& start : options_.start) check(start.first);
  if (data_.has_blocks && !options_.start.empty()) check_axes_with(space_.axes, options_);
}

const std::vector<std::string>& Fitter::block_labels() const {
  static const std::vector<std::string> none;
  return data_.has_blocks ? data_.indices[0].labels : none;
}

bool Fitter::has_grid() const {
  require<OptionError>(
      is_sweepable() || !asks_for_grid(options_),
      "--no-polish, --top, --no-prune and --checkpoint ask for a grid, which needs sigmas of the response alone that "
      "are known beforehand, and a formula with no index, state or conv.");
  if (!is_sweepable()) return false;
  const auto is_bounded = [&](int at) { return space_.is_bounded(at); };
  if (!options_.start.empty() || !std::ranges::all_of(space_.free, is_bounded)) return false;
  const bool has_count = std::ranges::any_of(space_.free, [&](int at) { return space_.axes[at].count > 0; });
  return asks_for_grid(options_) || has_count || space_.free.empty() || is_quick_to_sweep(problem_, space_);
}

SweepResult Fitter::sweep_shard(Shard shard, std::vector<std::string>& notes) {
  // A grid that nobody asked for only gives the search a few more starts.
  const double share = asks_for_grid(options_) || shard.count > 1 ? 1 : 1.0 / 16;
  const auto choose_counts = [&] {
    const bool lacks_count = std::ranges::any_of(space_.axes, [](const Axis& axis) { return axis.size() == 0; });
    return grid::whole(Grid(lacks_count ? with_counts(problem_, space_, variation(), share) : space_.axes)).counts;
  };
  const SweepJob job = job_of(result_.curve.formula(), space_.axes, data_, options_);
  return sweep(problem_, job, shard, choose_counts, options_, peers_, notes);
}

FitResult Fitter::finish(const std::optional<SweepResult>& swept, std::vector<std::string> notes) {
  result_.notes = std::move(notes);
  if (!is_sweepable() && std::ranges::any_of(space_.free, [&](int at) { return space_.axes[at].count > 0; }))
    result_.notes.emplace_back("no grid can be swept for such a fit, so the ranges' counts play no part.");
  if (swept) {
    result_.device = swept->device;
    result_.seconds = {.compile = swept->compile_seconds, .sweep = swept->seconds};
    result_.grid = summarise(*swept);
    result_.warnings = swept->record.warnings;
    was_interrupted_ = !swept->record.remaining.empty();
  }
  const Stopwatch clock;
  Minima found = options_.start.empty() ? search() : Minima{polish_start()};
  std::vector<Solution>& minima = found.solutions;
  result_.starts = found.starts;
  result_.starts_at_best = found.hits;
  if (problem_.is_integrated()) {
    found.curve.clear();
    if (const auto warning = tighten(problem_, space_, team_, minima)) result_.warnings.push_back(*warning);
    if (const auto& pair = found.exchangeable) result_.warnings.push_back(exchange_warning(space_, *pair));
  }
  if (was_interrupted_ || team_.has_stopped()) minima[0].status = FitStatus::interrupted;
  std::vector<double> model = std::move(found.curve);
  if (model.empty()) model = Model(problem_).curve(minima[0].values, team_.threads);
  report(minima, model);
  if (options_.cost_curves && is_sweepable() && result_.status != FitStatus::interrupted) {
    trace_cost_curves(search_sample(problem_, space_), space_, found.ends, minima, variation(), team_,
                      result_.parameters);
  }
  if (team_.has_stopped()) result_.status = FitStatus::interrupted;
  result_.seconds.polish = clock.seconds() - found.compile_seconds;
  if (options_.posterior && result_.status != FitStatus::interrupted)
    sampling::add_posterior({table_, axes_, labelled_, options_, data_, assembly_, found}, result_);
  const bool is_column =
      knows_sigmas() && options_.sigmas.empty() && !options_.sigma.empty() && table_.find(options_.sigma) != nullptr;
  result_.residuals =
      take_residuals(data_, problem_, std::move(model), is_column ? options_.sigma : "sigma", team_.threads);
  result_.seconds.compile += found.compile_seconds;
  return std::move(result_);
}

const std::vector<double>& Fitter::variation() {
  if (variation_.empty()) variation_ = measure_variation(problem_, space_);
  return variation_;
}

Minima Fitter::search() {
  constexpr std::size_t most_from_grid = 3;
  const std::vector<GridPoint>& best = result_.grid.best;
  Minima found;
  if (options_.polish && !was_interrupted_) {
    std::vector<Values> given;
    for (const GridPoint& point : best | std::views::take(most_from_grid)) given.push_back(point.values);
    const PointwiseSearch pointwise = [&](const Problem& problem, const std::vector<Axis>& axes) {
      return problem.blocks.empty()
                 ? find_minima(problem, Space(problem, axes), given, options_.compute, team_, result_.notes)
                 : many::find_block_minimum(problem, axes, options_.compute, team_, result_.notes);
    };
    found = knows_sigmas() ? pointwise(problem_, assembly_.axes)
                           : find_minima_with_noise(data_, problem_, assembly_.axes, space_, team_, pointwise);
    if (found.device != "cpu" && result_.device == "cpu") result_.device = found.device;
    if (!found.shared_rivals.empty() && found.shared_rivals[0].is_about_as_good)
      result_.warnings.push_back(found.shared_rivals[0].warning());
  } else if (!best.empty()) {
    found.solutions = {{best[0].values, best[0].cost}};
  }
  if (!found.solutions.empty()) return found;
  if (was_interrupted_ || team_.has_stopped()) throw Error("interrupted before any finite cost was found.");
  if (result_.grid.points == 0) fail_not_finite("at every start", found.example);
  fail_not_finite("at every point of the grid", Grid(result_.grid.axes).point(result_.grid.points / 2));
}

std::vector<Solution> Fitter::polish_start() {
  const Values start = start_values(space_.axes, options_.start);
  Descent descent(problem_, space_, team_, team_.threads);
  const double cost = descent.cost(start);
  if (std::isinf(cost)) fail_not_finite("at the start", start);
  if (options_.polish && !knows_sigmas()) return {polish_with_noise(data_, problem_, space_, team_, start)};
  if (!problem_.is_pointwise()) problem_.columns[batch::sigma_column] = Model(problem_).sigmas(start);
  return {options_.polish ? descent.finish(start) : Solution{start, cost}};
}

void Fitter::fail_not_finite(const char* where, const Values& example) const {
  std::string message = formatted("the cost is NaN or infinite {}.", where);
  const std::vector<double> curve = Model(problem_).curve(example);
  if (const std::size_t row = first_row_not_finite(problem_, example, curve); row < problem_.rows()) {
    const double trials = options_.loss == FitLoss::binomial ? trials_of(problem_.sigma()[row]) : 1;
    const double model = curve[row] * data_.responses[data_.response_of(row)].unit / trials;
    message +=
        formatted(" With {}, the model is {} on {}.", point_text(space_.axes, example),
                  std::isnan(model) ? "NaN" : formatted("{:.6g}", model), io::row_place(table_, data_.rows[row]));
  }
  if (problem_.is_integrated())
    message += " States are NaN once they blow up, switch back and forth without end, or run out of steps.";
  message += options_.loss == FitLoss::poisson ? " Under --loss poisson the model must stay above zero."
             : options_.loss == FitLoss::binomial
                 ? " Under --loss binomial the model is a chance, between 0 and 1."
                 : " Check the formula and any ranges, or leave rows out with --where.";
  for (const std::string& hint : offset_hints(data_)) message += " " + hint;
  throw InputError(message);
}

// A good fit needs no advice, as where log(x) or a*x is meant.
void Fitter::warn_of_offsets(const Solution& best, bool overflows) {
  const bool is_strained = overflows || is_near_overflow(space_, best.values);
  if (!is_strained && result_.warnings.empty() && result_.r2 > 0.5) return;
  std::ranges::move(offset_hints(data_, is_strained ? 1 : 1000), std::back_inserter(result_.warnings));
}

void Fitter::report(const std::vector<Solution>& minima, const std::vector<double>& model) {
  const Solution& best = minima[0];
  Uncertainty uncertainty = fitting::summarise(data_, problem_, space_, best, model, options_, result_);
  result_.rivals = find_rivals(problem_, minima, result_, uncertainty);
  const bool may_be_cut_off = best.status == FitStatus::stalled || best.status == FitStatus::iteration_limit ||
                              (best.status == FitStatus::converged && is_near_overflow(space_, best.values));
  const std::optional<Op> overflow = may_be_cut_off && !data_.has_blocks && !problem_.dynamics
                                         ? overflow_beside(problem_, space_, best.values)
                                         : std::nullopt;
  if (overflow && best.status == FitStatus::converged) result_.status = FitStatus::stalled;
  std::ranges::move(find_warnings(problem_, space_, result_, uncertainty, options_, overflow),
                    std::back_inserter(result_.warnings));
  for (const formula::Response& response : data_.binding.responses) {
    if (std::ranges::count(data_.binding.graph.needed_by(response.model), response.measured) > 0 &&
        data_.binding.graph[response.measured].op == Op::input)
      result_.warnings.emplace_back("the model uses the response's own column, so a low cost may mean nothing.");
  }
  if (const auto lost =
          options_.polish || result_.grid.points == 0 ? std::nullopt : overflow_in(problem_, Grid(result_.grid.axes))) {
    result_.warnings.push_back(
        formatted("{} overflows a double at some points of the grid, so they have no cost, and the best may be among "
                  "them. Leave out --no-polish, or write the formula another way.",
                  name_of(*lost)));
  }
  warn_of_offsets(best, overflow.has_value());
  if (best.status != FitStatus::not_polished && best.status != FitStatus::interrupted)
    std::ranges::move(find_patterns(data_, problem_, model), std::back_inserter(result_.warnings));
  std::vector<DerivedValue> derived =
      find_derived(problem_, space_, best.values, uncertainty.covariance, assembly_.derived_names, block_labels());
  if (options_.profile && uncertainty.unit_rise > 0) add_intervals(best, uncertainty, derived);
  for (DerivedValue& value : derived) result_.derived.push_back(std::move(value.fitted));
  result_.curve = make_curve(data_, problem_, model, result_, std::move(uncertainty), options_, table_.conventions);
}

void Fitter::add_intervals(const Solution& best, const Uncertainty& uncertainty, std::vector<DerivedValue>& derived) {
  const double widths = two_sided_quantile(options_.confidence, uncertainty.degrees_of_freedom);
  const double rise = uncertainty.unit_rise * widths * widths;
  const bool has_many = space_.axes.size() > most_related_parameters;
  std::vector<Profiled> profiled;
  const auto add = [&](const Profiled& value, bool is_local) {
    if (value.fitted->held) return;
    if (!has_many || !is_local) return profiled.push_back(value);
    if (const std::optional<double> error = value.fitted->standard_error) {
      value.fitted->lower = value.fitted->value - widths * *error;
      value.fitted->upper = value.fitted->value + widths * *error;
    }
  };
  for (const int at : space_.free)
    add({&result_.parameters[at], at}, problem_.blocks.is_local(problem_.blocks.slot_at(at)));
  for (DerivedValue& value : derived)
    add({.fitted = &value.fitted, .node = value.node, .block = value.block}, value.is_local);
  if (has_many)
    result_.notes.emplace_back(
        "with so many groups, the intervals of their own values come from the standard errors, not from profiles.");
  if (find_intervals(problem_, space_, best, rise, team_, profiled) < best.cost - rise / 100)
    result_.warnings.emplace_back("a profile met a lower cost than the fit's, so this is not the best minimum.");
}

}  // namespace fitting

FitResult fit(const Table& table, const Formula& formula, const std::vector<Axis>& axes, const FitOptions& options) {
  const Stopwatch clock;
  check_options(formula, axes, options);
  io::check_shape(table);
  fitting::Fitter fitter(table, formula, fitting::find_parameters(table, formula, axes, options), options,
                         fitting::labelled_axes(formula, axes));
  std::vector<std::string> notes = fitter.data().notes;
  const auto swept = fitter.has_grid() ? std::optional(fitter.sweep_shard({}, notes)) : std::nullopt;
  FitResult result = fitter.finish(swept, std::move(notes));
  result.seconds.total = clock.seconds();
  return result;
}

}  // namespace kernfit
