// A single fit's rows, series by series, with their error bars and residuals.
#include <algorithm>
#include <map>
#include <set>

#include "core/format.hpp"
#include "core/text.hpp"
#include "fit/problem/problem.hpp"
#include "io/columns.hpp"
#include "plot/corner_plot.hpp"
#include "plot/cost_plot.hpp"
#include "plot/curves.hpp"

namespace kernfit::plot {
namespace {

using Rows = std::vector<std::size_t>;
using Inputs = std::vector<const Column*>;

// Up to a thousand.
std::size_t count_distinct(const Column& column, const Rows& rows) {
  std::set<double> seen;
  for (std::size_t at = 0; at < rows.size() && seen.size() < 1000; ++at) seen.insert(column.numbers[rows[at]]);
  return seen.size();
}

// The rows that are alike in all the keys, as they first appear. Empty if there are more than `most` such sets.
std::vector<Rows> split_rows(const Rows& rows, const Inputs& keys, std::size_t most = SIZE_MAX) {
  if (keys.empty()) return {rows};
  std::vector<Rows> sets;
  std::map<Numbers, std::size_t> places;
  Numbers key(keys.size());
  for (const std::size_t row : rows) {
    std::ranges::transform(keys, key.begin(), [&](const Column* column) {
      return column->is_text ? column->codes[row] : column->numbers[row];
    });
    const auto [entry, is_new] = places.try_emplace(key, sets.size());
    if (is_new && sets.size() == most) return {};
    if (is_new) sets.emplace_back();
    sets[entry->second].push_back(row);
  }
  return sets;
}

class ResponseReader {
 public:
  ResponseReader(const FitResult& result, std::size_t response)
      : result_(result),
        curve_(fitting::CurveData::of(result.curve)),
        syntax_(formula::Syntax::of(curve_.formula)),
        response_(response),
        inputs_(inputs_of(result)) {
    const bool has_several = syntax_.responses.size() > 1;
    const std::span rest = std::span(result.residuals.columns).subspan(inputs_.size());
    outputs_ = rest.subspan(has_several ? 1 : 0);
    for (std::size_t row = 0; row < result.residuals.rows(); ++row) {
      if (!has_several || std::cmp_equal(rest[0].codes[row], response)) rows_.push_back(row);
    }
    if (result.sigma == SigmaUse::relative && !curve_.noise.scatters.empty() && curve_.noise.scatters[response] > 0)
      scatter_ = curve_.noise.scatters[response];
  }

  Response run(std::size_t fits, const std::optional<std::string>& x_name) {
    const bool has_curves = !rows_.empty() && find_series(x_name);
    Response response{.name = syntax_.responses[response_].name + (loss() == FitLoss::binomial ? "/trials" : ""),
                      .x_name = across_ == nullptr ? "" : name_of(*across_),
                      .is_standardised = outputs_.size() > 3 || loss() == FitLoss::poisson};
    response.is_x_date = std::ranges::count(curve_.date_columns, response.x_name) > 0;
    // Each curve looks up all the parameters.
    const std::size_t most =
        std::clamp<std::size_t>(4'000'000 / (curve_.names.size() + 1), 16, fitting::most_drawn_series);
    const std::size_t count = std::min(series_.size(), most);
    for (std::size_t at = 0; at < count; ++at) {
      Trace& trace = response.traces.emplace_back(trace_of(series_[at], series_name(series_[at][0])));
      if (has_curves) add_curve(result_, response_, response.x_name, series_[at][0], count * fits, trace);
    }
    Rows others;
    for (const Rows& rows : std::span(series_).subspan(count)) others.insert(others.end(), rows.begin(), rows.end());
    if (!others.empty()) response.traces.push_back(trace_of(others, formatted("the other {}", series_.size() - count)));
    return response;
  }

 private:
  FitLoss loss() const { return curve_.measures.loss; }
  const std::string& name_of(const Column& input) const { return curve_.columns[&input - inputs_.data()]; }

  // Returns whether each series has a curve.
  bool find_series(const std::optional<std::string>& x_name) {
    constexpr std::size_t most_levels = 12;
    const bool is_simulated = !syntax_.signals.empty();
    const std::vector<formula::Symbol> read = syntax_.symbols_under({syntax_.responses[response_].model});
    Inputs numbers;
    for (const Column& input : inputs_) {
      if (input.is_text) keys_.push_back(&input);
      if (!input.is_text && (is_simulated || std::ranges::count(read, name_of(input), &formula::Symbol::name) > 0))
        numbers.push_back(&input);
    }
    series_ = split_rows(rows_, keys_);
    across_ = choose_across(numbers, x_name ? *x_name : time_name(curve_));
    if (x_name && x_name->empty()) across_ = nullptr;
    if (across_ == nullptr || is_simulated) return across_ != nullptr;

    // Any other column must have a few levels, as a second concentration has, or one for each label.
    Inputs keys = keys_;
    std::ranges::copy_if(numbers, std::back_inserter(keys),
                         [&](const Column* column) { return column != across_ && count_distinct(*column, rows_) > 1; });
    if (keys.size() == keys_.size()) return true;
    std::vector<Rows> finer =
        split_rows(rows_, keys, std::max(series_.size(), std::min(most_levels, rows_.size() / 3)));
    if (finer.empty()) {
      if (!x_name) across_ = nullptr;
      return false;
    }
    if (finer.size() > series_.size()) keys_ = keys;
    series_ = std::move(finer);
    return true;
  }

  // The one that is wanted, or the one with the most values. Of the columns of conv or interp, the first that rises.
  const Column* choose_across(const Inputs& numbers, const std::string& wanted) const {
    if (numbers.empty()) return nullptr;
    if (wanted.empty() && syntax_.signals.empty())
      return std::ranges::max(numbers, {}, [&](const Column* column) { return count_distinct(*column, rows_); });
    const auto found = std::ranges::find_if(numbers, [&](const Column* column) {
      if (!wanted.empty()) return name_of(*column) == wanted;
      const auto value = [&](std::size_t row) { return column->numbers[row]; };
      return std::ranges::is_sorted(series_[0], {}, value) && value(series_[0].front()) < value(series_[0].back());
    });
    return found == numbers.end() ? nullptr : *found;
  }

  // A number or a truth value needs its column's name to mean anything.
  std::string series_name(std::size_t row) const {
    std::vector<std::string> parts;
    for (const Column* key : keys_) {
      const std::string label = key->is_text ? label_at(*key, row) : formatted("{:.6g}", key->numbers[row]);
      if (!label.empty())
        parts.push_back(text_number(label) || io::truth_value(label) ? key->name + " = " + label : label);
    }
    return joined(parts, ", ");
  }

  Trace trace_of(const Rows& rows, std::string name) const {
    const Column* x_sigma = across_ == nullptr ? nullptr : sigma_of(*across_);
    Trace trace{std::move(name)};
    for (const std::size_t row : rows) {
      trace.x.push_back((across_ == nullptr ? outputs_[1] : *across_).numbers[row]);
      trace.y.push_back(outputs_[0].numbers[row]);
      trace.model.push_back(outputs_[1].numbers[row]);
      trace.residuals.push_back(outputs_[2].numbers[row] / (scatter_ * sigma_at(row)));
      if (x_sigma != nullptr) trace.x_error.push_back(scatter_ * x_sigma->numbers[row]);
      if (!has_bars()) continue;
      const auto [lower, upper] = bar_at(row);
      trace.lower.push_back(lower);
      trace.upper.push_back(upper);
    }
    return trace;
  }

  const Column* sigma_of(const Column& input) const {
    const std::string name = "sigma_" + name_of(input);
    for (std::size_t at = 5; at < outputs_.size(); ++at) {
      if (outputs_[at].name.starts_with(name) &&
          outputs_[at].name.find_first_not_of('_', name.size()) == std::string::npos)
        return &outputs_[at];
    }
    return nullptr;
  }

  // That of the residual, or 1.
  double sigma_at(std::size_t row) const {
    // A model that rests on zero may be a little under it.
    constexpr double least_variance = 1e-6;
    const double model = outputs_[1].numbers[row];
    if (loss() == FitLoss::poisson) return std::sqrt(std::max(model, least_variance));
    const double given = outputs_.size() > 3 ? outputs_[3].numbers[row] : 1;
    if (loss() != FitLoss::binomial) return given;
    return std::sqrt(std::max(given * model * (1 - model), least_variance)) / given;
  }

  // One sigma for all rows that came from the residuals says no more than they do. Nor does one trial.
  bool has_bars() const {
    if (loss() == FitLoss::binomial) return curve_.noise.sigmas.others != "(1)";
    return loss() == FitLoss::poisson || (outputs_.size() > 3 && result_.sigma != SigmaUse::residuals);
  }

  // One sigma each way. A count has Wilson's interval, of the means from which it lies one sigma: that of 0 has a
  // width.
  std::pair<double, double> bar_at(std::size_t row) const {
    const double y = outputs_[0].numbers[row];
    if (!fitting::is_for_counts(loss())) {
      const double sigma = scatter_ * outputs_[outputs_.size() > 4 ? 4 : 3].numbers[row];
      return {y - sigma, y + sigma};
    }
    const bool is_share = loss() == FitLoss::binomial;
    const double unit = scatter_ * scatter_ / (is_share ? outputs_[3].numbers[row] : 1);
    const double half = std::sqrt(unit * y * (is_share ? 1 - y : 1) + unit * unit / 4);
    const double shrink = is_share ? 1 + unit : 1;
    return {(y + unit / 2 - half) / shrink, (y + unit / 2 + half) / shrink};
  }

  const FitResult& result_;
  const fitting::CurveData& curve_;
  const formula::Syntax& syntax_;
  std::size_t response_;
  // Of the table of residuals. The outputs are what was measured, the model, the residual, and any sigma or trials.
  // With errors in x, the response's own sigma follows, and then the columns'.
  std::span<const Column> inputs_;
  std::span<const Column> outputs_;
  Rows rows_;
  // What multiplies relative sigmas.
  double scatter_ = 1;
  // Null for the model's value.
  const Column* across_ = nullptr;
  // The columns that tell the series apart.
  Inputs keys_;
  std::vector<Rows> series_;
};

}  // namespace

Response response_of(const FitResult& result, std::size_t response, std::size_t fits,
                     const std::optional<std::string>& x_name) {
  return ResponseReader(result, response).run(fits, x_name);
}

Scene fit_scene(const FitResult& result) {
  const fitting::CurveData& curve = fitting::CurveData::of(result.curve);
  Scene scene{formatted("{}: cost {:.6g}", result.status == FitStatus::interrupted ? " (partial)" : "", result.cost),
              curve.draws.count > 0};
  for (std::size_t at = 0; at < formula::Syntax::of(curve.formula).responses.size(); ++at)
    scene.responses.push_back(response_of(result, at));
  const std::vector<Trace>& traces = scene.responses[0].traces;
  if (traces.size() > most_detailed_series) {
    const bool has_others = !traces[0].curve.empty() && traces.back().curve.empty();
    scene.caption += has_others ? formatted(", with curves for the first {} series", traces.size() - 1)
                                : formatted(", {} series", traces.size());
  }
  settle_scene(scene, curve.formula, curve.measures.loss);
  if (result.posterior) scene.extras.push_back(corner_plot(*result.posterior));
  scene.extras.push_back(cost_plot(result));
  return scene;
}

}  // namespace kernfit::plot
