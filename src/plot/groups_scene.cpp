// The groups of a table, each with its curve. The maps have only values, so each group is taken up as a single fit.
#include <algorithm>
#include <utility>

#include "core/require.hpp"
#include "core/text.hpp"
#include "fit/many/maps.hpp"
#include "fit/many/options.hpp"
#include "fit/problem/assembly.hpp"
#include "fit/problem/parameters.hpp"
#include "fit/report/curve_data.hpp"
#include "grid/axis.hpp"
#include "plot/maps_plot.hpp"
#include "plot/scene.hpp"

namespace kernfit::plot {
namespace {

using fitting::many::entry_of;

// Unset where a single fit is stricter than the batch, as with fewer rows than the parameters that a group shares.
std::optional<FitResult> try_fit(const Table& table, const Formula& formula, const std::vector<Axis>& axes,
                                 const FitOptions& options) {
  try {
    return fit(table, formula, axes, options);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

// The batch lets a mean count dip just below zero, where a single fit has no cost. So the rows are taken under squares,
// with any trials as sigmas, and put back in the terms of counts.
std::optional<FitResult> counts_as_they_are(const Table& table, const Formula& formula, const std::vector<Axis>& axes,
                                            FitOptions options) {
  const FitLoss loss = std::exchange(options.loss, FitLoss::squares);
  if (loss == FitLoss::binomial) options.sigma = options.trials.empty() ? "(1)" : std::exchange(options.trials, {});
  options.relative_sigma = false;
  std::optional<FitResult> result = try_fit(table, formula, axes, options);
  if (!result) return result;
  fitting::CurveData curve = fitting::CurveData::of(result->curve);
  curve.measures.loss = loss;
  result->curve = std::move(curve).into_curve();
  if (loss != FitLoss::binomial) return result;
  // What was measured, the model, the residual and the trials.
  const std::span columns = std::span(result->residuals.columns).last(4);
  for (std::size_t row = 0; row < columns[0].size(); ++row) {
    columns[0].numbers[row] /= columns[3].numbers[row];
    columns[2].numbers[row] = columns[0].numbers[row] - columns[1].numbers[row];
  }
  return result;
}

bool has_stayed(const FitResult& result, const std::map<std::string, double>& start) {
  return std::ranges::all_of(result.parameters, [&](const FittedParameter& own) {
    const double size = std::abs(own.value);
    return std::abs(own.value - start.at(own.name)) <=
           std::min(1e-3 * size, 0.01 * own.standard_error.value_or(0) + 1e-9 * size);
  });
}

class GroupReader {
 public:
  GroupReader(const FitMaps& maps, const Column& groups, const Table& table, const Formula& formula,
              const std::vector<Axis>& axes, const FitOptions& options)
      : maps_(maps),
        groups_(groups),
        table_(table),
        formula_(formula),
        options_(options),
        axes_(fitting::find_parameters(table, formula, axes, fitting::many::without_sweep(options), groups.name)),
        data_(table, formula, axes_, options, fitting::Dataset::Indexing::in_the_graph, groups.name),
        rows_(std::min(groups.size(), fitting::most_drawn_series)),
        fitted_(rows_.size()),
        part_(table) {
    const Column labels = fitting::labels_of(table, groups.name);
    require<InputError>(labels.labels == groups.labels, "{} is not the table that these groups were fitted to.",
                        table.source);
    const auto is_drawn = [&](std::size_t row) {
      return !labels.is_missing(row) && std::cmp_less(labels.codes[row], rows_.size());
    };
    for (std::size_t row = 0; row < labels.size(); ++row) {
      if (is_drawn(row)) rows_[labels.codes[row]].push_back(row);
    }
    for (std::size_t at = 0; at < data_.rows.size(); ++at) {
      if (is_drawn(data_.rows[at])) fitted_[labels.codes[data_.rows[at]]].push_back(at);
    }
    part_.lines.clear();
  }

  std::vector<Response> run() {
    std::vector<std::optional<FitResult>> fits(rows_.size());
    for (std::size_t group = 0; group < rows_.size(); ++group) fits[group] = refit(group);
    std::vector<Response> responses(data_.responses.size());
    for (std::size_t at = 0; at < data_.responses.size(); ++at) responses[at] = gather(fits, at);
    return responses;
  }

 private:
  CurveStatus status_of(std::size_t group) const { return static_cast<CurveStatus>(entry_of(maps_.status, group)); }

  // `part_` keeps the labels, which may be many, from one group to the next.
  void select_rows(std::size_t group) {
    const auto select = [&](const auto& all, auto& some) {
      some.clear();
      for (std::size_t at = 0; at < rows_[group].size() && !all.empty(); ++at) some.push_back(all[rows_[group][at]]);
    };
    for (const auto kind : {&Table::columns, &Table::verbatim}) {
      for (std::size_t at = 0; at < (table_.*kind).size(); ++at) {
        select((table_.*kind)[at].numbers, (part_.*kind)[at].numbers);
        select((table_.*kind)[at].codes, (part_.*kind)[at].codes);
      }
    }
  }

  // The maps' names for a parameter: its own, or one for each label that the group has.
  std::vector<std::string> names_of(int slot, std::size_t group) const {
    for (const fitting::Index& index : data_.indices) {
      if (std::ranges::count(index.slots, slot) == 0) continue;
      std::vector<std::string> names;
      for (const std::size_t at : fitted_[group])
        names.push_back(fitting::indexed_name(axes_[slot].name, index.labels[index.codes[at]]));
      return names;
    }
    return {axes_[slot].name};
  }

  // At the maps' values. A polish gives the band, if it stays there. Unset if the group has no values.
  std::optional<FitResult> refit(std::size_t group) {
    const CurveStatus status = status_of(group);
    if (status >= CurveStatus::too_few_samples && status <= CurveStatus::interrupted) return std::nullopt;
    FitOptions options = fitting::many::without_sweep(options_);
    options.start.clear();
    options.share.clear();
    options.posterior.reset();
    options.on_progress = {};
    options.cost_curves = false;
    options.compute = {"cpu", 1};
    std::vector<Axis> axes = axes_;
    for (int slot = 0; slot < std::ssize(axes); ++slot) {
      for (const std::string& name : names_of(slot, group)) {
        const auto map = std::ranges::find(maps_.parameters, name, &FitMaps::Parameter::name);
        require<InputError>(map != maps_.parameters.end(), "these groups were fitted without a parameter {}.",
                            in_quotes(name));
        options.start[name] = entry_of(map->value, group);
        if (grid::is_discrete(axes[slot]) && name == axes[slot].name) axes[slot].values = {options.start[name]};
      }
    }
    select_rows(group);
    if (options.polish && options_.share.empty() &&
        (rows_.size() <= most_detailed_series || data_.estimates_sigmas())) {
      std::optional<FitResult> polished = try_fit(part_, formula_, axes, options);
      if (polished && has_stayed(*polished, options.start)) return polished;
    }
    options.polish = false;
    std::optional<FitResult> result = try_fit(part_, formula_, axes, options);
    return result || !fitting::is_for_counts(options.loss) ? result
                                                           : counts_as_they_are(part_, formula_, axes, options);
  }

  // The first group with a fit says what x is.
  Response gather(const std::vector<std::optional<FitResult>>& fits, std::size_t response) const {
    const auto first = std::ranges::find_if(fits, [](const auto& fit) { return fit.has_value(); });
    Response all = first != fits.end() && *first ? response_of(**first, response, fits.size()) : without_fits(response);
    all.traces.clear();
    for (std::size_t group = 0; group < fits.size(); ++group) {
      const std::optional<FitResult>& fit = fits[group];
      std::vector<Trace> traces = fit ? response_of(*fit, response, fits.size(), all.x_name).traces
                                      : std::vector{bare_trace(group, response, all.x_name)};
      for (Trace& trace : traces) {
        const std::string& label = groups_.labels[group];
        trace.series =
            (text_number(label) ? groups_.name + " = " : "") + label + (traces.size() > 1 ? ", " + trace.series : "");
        if (status_of(group) != CurveStatus::converged) trace.series += formatted(" ({})", name_of(status_of(group)));
        if (!trace.x.empty()) all.traces.push_back(std::move(trace));
      }
    }
    return all;
  }

  Response without_fits(std::size_t response) const {
    const formula::Binding& binding = data_.binding;
    Response own{data_.syntax.responses[response].name};
    for (std::size_t at = 0; at < binding.model_columns && own.x_name.empty(); ++at) {
      if (!binding.holds_text(at)) own.x_name = binding.column_names[at];
    }
    return own;
  }

  // Just the data.
  Trace bare_trace(std::size_t group, std::size_t response, const std::string& x_name) const {
    const std::vector<std::string>& names = data_.binding.column_names;
    const auto column = std::ranges::find(names, x_name) - names.begin();
    Trace trace;
    for (const std::size_t at : fitted_[group]) {
      if (column == std::ssize(names) || data_.response_of(at) != response) continue;
      const double trials = options_.loss == FitLoss::binomial ? data_.sigma[at] * data_.sigma[at] : 1;
      trace.x.push_back(data_.columns[column][at]);
      trace.y.push_back(data_.response[at] * data_.responses[response].unit / trials);
    }
    trace.model = trace.residuals = Numbers(trace.x.size(), NAN);
    return trace;
  }

  const FitMaps& maps_;
  const Column& groups_;
  const Table& table_;
  const Formula& formula_;
  const FitOptions& options_;
  std::vector<Axis> axes_;
  fitting::Dataset data_;
  // For each group that is drawn: its rows of the table, and of the dataset.
  std::vector<std::vector<std::size_t>> rows_;
  std::vector<std::vector<std::size_t>> fitted_;
  Table part_;
};

}  // namespace

Scene groups_scene(const FitMaps& maps, const Table& table, const Formula& formula, const std::vector<Axis>& axes,
                   const FitOptions& options) {
  if (!maps.groups) throw OptionError("these maps are of a stack, not of groups. Draw them with write_maps_plot.");
  const Column& groups = *maps.groups;
  Scene scene{" by " + in_quotes(groups.name) + (maps.was_interrupted ? " (partial)" : "")};
  if (groups.size() > fitting::most_drawn_series)
    scene.caption += formatted(": the first {} of {} groups", fitting::most_drawn_series, groups.size());
  else
    scene.caption += ": " + count_of(groups.size(), "group");
  scene.responses = GroupReader(maps, groups, table, formula, axes, options).run();
  settle_scene(scene, formula, options.loss);
  std::vector<Array> copies;
  if (groups.size() > 1) scene.extras = map_blocks(map_set(maps, copies), std::nullopt);
  return scene;
}

}  // namespace kernfit::plot
