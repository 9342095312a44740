#include "fit/fitter.hpp"

#include <algorithm>
#include <ranges>

#include "core/format.hpp"
#include "core/stopwatch.hpp"
#include "fit/infer/profile.hpp"
#include "fit/problem/fit_options.hpp"
#include "fit/problem/parameters.hpp"
#include "fit/report/curve_data.hpp"
#include "fit/report/overflow.hpp"
#include "fit/report/warnings.hpp"
#include "fit/search/grid/resolution.hpp"
#include "grid/axis.hpp"
#include "io/columns.hpp"
#include "kernfit/error.hpp"
#include "runtime/threads.hpp"

namespace kernfit {
namespace fitting {
namespace {

FitOptions with_compute(FitOptions options, Compute compute) {
  options.compute = std::move(compute);
  return options;
}

}  // namespace

Fitter::Fitter(const Table& table, const Formula& formula, const std::vector<Axis>& axes, const FitOptions& options)
    : table_(table),
      syntax_(formula::Syntax::of(formula)),
      peers_(options.cluster),
      options_(with_compute(options, peers_.share_of(options.compute))),
      names_(names_of(axes)),
      data_(table, syntax_, names_, options),
      problem_(data_.binding.graph, data_.binding.model, axes.size(), data_.columns, std::move(data_.response),
               data_.sigma, options.loss, options.huber_delta, thread_count(options_.compute.threads)),
      space_(problem_, axes),
      team_(thread_count(options_.compute.threads), [this] { return may_go_on(); }),
      result_{.curve = CurveData{formula}.into_curve(), .dropped_rows = data_.dropped_rows, .device = "cpu"} {
  // After the names are bound, so that a misspelt one is reported as that.
  formula::check_parameters(syntax_, names_, true);
}

bool Fitter::has_grid() const {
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
  if (was_interrupted_ || team_.has_stopped()) minima[0].status = FitStatus::interrupted;
  std::vector<double> model = std::move(found.curve);
  if (model.empty()) model = Model(problem_).curve(minima[0].values, team_.threads);
  report(minima, model);
  if (options_.cost_curves && result_.status != FitStatus::interrupted) {
    trace_cost_curves(search_sample(problem_, space_), space_, found.ends, minima, variation(), team_,
                      result_.parameters);
  }
  if (team_.has_stopped()) result_.status = FitStatus::interrupted;
  result_.residuals = take_residuals(std::move(model));
  result_.seconds.compile += found.compile_seconds;
  result_.seconds.polish = clock.seconds() - found.compile_seconds;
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
    found = find_minima(problem_, space_, given, options_.compute, team_, result_.notes);
    if (found.device != "cpu" && result_.device == "cpu") result_.device = found.device;
  } else if (!best.empty()) {
    found.solutions = {{best[0].values, best[0].cost}};
  }
  if (!found.solutions.empty()) return found;
  if (was_interrupted_ || team_.has_stopped()) throw Error("interrupted before any finite cost was found.");
  if (result_.grid.points == 0) fail_not_finite("at every start", found.example);
  fail_not_finite("at every point of the grid", Grid(result_.grid.axes).point(result_.grid.points / 2));
}

std::vector<Solution> Fitter::polish_start() {
  const Values start = start_values(space_.axes, options_);
  Descent descent(problem_, space_, team_, team_.threads);
  const double cost = descent.cost(start);
  if (std::isinf(cost)) fail_not_finite("at the start", start);
  return {options_.polish ? descent.finish(start) : Solution{start, cost}};
}

void Fitter::fail_not_finite(const char* where, const Values& example) const {
  std::string message = formatted("the cost is NaN or infinite {}.", where);
  formula::Evaluator evaluator(problem_.graph, problem_.term, problem_.parameters);
  evaluator.set_parameters(example);
  const std::vector<double> terms = evaluator.on_all_rows(problem_.columns, problem_.rows());
  const auto row = std::ranges::find_if(terms, [](double term) { return !std::isfinite(term); }) - terms.begin();
  if (row < std::ssize(terms)) {
    const double model = Model(problem_).curve(example)[row];
    message +=
        formatted(" With {}, the model is {} on {}.", point_text(space_.axes, example),
                  std::isnan(model) ? "NaN" : formatted("{:.6g}", model), io::row_place(table_, data_.rows[row]));
  }
  message += options_.loss == FitLoss::poisson ? " Under --loss poisson the model must stay above zero."
                                               : " Check the formula and any ranges, or leave rows out with --where.";
  for (const std::string& hint : offset_hints(data_, names_.size())) message += " " + hint;
  throw InputError(message);
}

// A good fit needs no advice, as where log(x) or a*x is meant.
void Fitter::warn_of_offsets(const Solution& best, bool overflows) {
  const bool is_strained = overflows || is_near_overflow(space_, best.values);
  if (!is_strained && result_.warnings.empty() && result_.r2 > 0.5) return;
  std::ranges::move(offset_hints(data_, names_.size(), is_strained ? 1 : 1000), std::back_inserter(result_.warnings));
}

void Fitter::report(const std::vector<Solution>& minima, const std::vector<double>& model) {
  const Solution& best = minima[0];
  const Uncertainty uncertainty = fitting::summarise(problem_, space_, best, model, options_, result_);
  result_.rivals = find_rivals(problem_, minima, result_, uncertainty);
  const bool may_be_cut_off = best.status == FitStatus::stalled || best.status == FitStatus::iteration_limit ||
                              (best.status == FitStatus::converged && is_near_overflow(space_, best.values));
  const std::optional<Op> overflow = may_be_cut_off ? overflow_beside(problem_, space_, best.values) : std::nullopt;
  if (overflow && best.status == FitStatus::converged) result_.status = FitStatus::stalled;
  std::ranges::move(find_warnings(problem_, space_, result_, uncertainty, options_, overflow),
                    std::back_inserter(result_.warnings));
  if (std::ranges::count(data_.binding.column_names | std::views::take(data_.binding.model_columns),
                         syntax_.response_name) > 0) {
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
  if (options_.profile && uncertainty.unit_rise > 0) {
    const double rise =
        uncertainty.unit_rise * std::pow(two_sided_quantile(options_.confidence, uncertainty.degrees_of_freedom), 2);
    if (find_intervals(problem_, space_, best, rise, team_, result_.parameters) < best.cost - rise / 100) {
      result_.warnings.emplace_back("a profile met a lower cost than the fit's, so this is not the best minimum.");
    }
  }
  result_.curve = make_curve(uncertainty);
}

Curve Fitter::make_curve(const Uncertainty& uncertainty) const {
  CurveData curve{.formula = result_.curve.formula(),
                  .names = names_,
                  .covariance_factor = uncertainty.factor,
                  .free_directions = uncertainty.free_directions,
                  .degrees_of_freedom = uncertainty.degrees_of_freedom,
                  .conventions = table_.conventions,
                  .status = status_name(result_.status),
                  .cost = result_.cost,
                  .rows = result_.rows};
  for (const FittedParameter& parameter : result_.parameters) {
    curve.values.push_back(parameter.value);
    curve.standard_errors.push_back(parameter.standard_error.value_or(NAN));
  }
  for (std::size_t at = 0; at < data_.binding.model_columns; ++at) {
    curve.columns.push_back(data_.binding.column_names[at]);
    if (data_.binding.columns[at]->is_date) curve.date_columns.push_back(curve.columns.back());
  }
  return std::move(curve).into_curve();
}

// It takes the data's columns, which nothing needs afterwards.
Table Fitter::take_residuals(std::vector<double> model) {
  Table table{.source = "the residuals"};
  const auto add = [&](const std::string& name, std::vector<double> values) {
    table.columns.push_back(Column::of_numbers(io::unused_name(name, table), std::move(values)));
  };
  std::vector<double> residuals = std::move(problem_.columns[1]);  // For its memory.
  in_parts(team_.threads, model.size(), rows_per_part, [&](IndexRange own) {
    for (std::size_t row = own.begin; row < own.end; ++row) residuals[row] = problem_.response()[row] - model[row];
  });
  for (std::size_t at = 0; at < data_.binding.model_columns; ++at)
    add(data_.binding.column_names[at], std::move(data_.columns[at]));
  add(syntax_.response_name, std::move(problem_.columns[0]));
  add("model", std::move(model));
  add("residual", std::move(residuals));
  if (!data_.sigma.empty()) add(options_.sigma, std::move(data_.sigma));
  return table;
}

}  // namespace fitting

FitResult fit(const Table& table, const Formula& formula, const std::vector<Axis>& axes, const FitOptions& options) {
  const Stopwatch clock;
  check_options(formula, axes, options);
  io::check_shape(table);
  fitting::Fitter fitter(table, formula, fitting::find_parameters(table, formula, axes, options), options);
  std::vector<std::string> notes = fitter.data().notes;
  const auto swept = fitter.has_grid() ? std::optional(fitter.sweep_shard({}, notes)) : std::nullopt;
  FitResult result = fitter.finish(swept, std::move(notes));
  result.seconds.total = clock.seconds();
  return result;
}

}  // namespace kernfit
