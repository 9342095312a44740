// Which axes a response's data calls for, and which of its rows can be seen.
#include "plot/scene.hpp"

#include <algorithm>

#include "formula/syntax/syntax.hpp"
#include "plot/scale.hpp"

namespace kernfit::plot {
namespace {

Numbers of_all_traces(const Response& response, Numbers Trace::* member) {
  Numbers all;
  for (const Trace& trace : response.traces) all.insert(all.end(), (trace.*member).begin(), (trace.*member).end());
  return all;
}

// As for doses and frequencies. Samples in time are often closer at first, and are still read on a linear axis.
bool calls_for_log_x(const Response& response, bool is_time) {
  Numbers x = of_all_traces(response, &Trace::x);
  std::erase_if(x, [](double value) { return std::isnan(value); });
  if (!std::ranges::is_sorted(x)) std::ranges::sort(x);
  x.erase(std::ranges::unique(x).begin(), x.end());
  return !response.is_x_date && crowds_near_zero(std::move(x), is_time ? 1000 : 20, 0.15);
}

// As for a decay over decades. The small values must be more than noise, so most of them must be near the model.
bool calls_for_log_y(const Response& response, FitLoss loss) {
  constexpr double most_decades = 15;
  const Numbers y = of_all_traces(response, &Trace::y);
  Numbers model = of_all_traces(response, &Trace::model);
  const bool is_count = loss == FitLoss::poisson;
  if (loss == FitLoss::binomial || !crowds_near_zero(y, 100, 0.1)) return false;
  Numbers misses;
  const double high = std::ranges::max(y);
  for (std::size_t row = 0; row < y.size(); ++row) {
    if (y[row] > 0 && std::log10(high / y[row]) > most_decades) return false;
    if (y[row] < high / 30 && !std::isnan(model[row]))
      misses.push_back(y[row] > 0 && model[row] > 0 ? std::abs(std::log(y[row] / model[row])) : INFINITY);
  }
  const auto near = std::ranges::count_if(misses, [&](double miss) { return miss < (is_count ? 1 : 0.4); });
  return 2 * near > std::ssize(misses) && crowds_near_zero(std::move(model), 100, 0.15);
}

// As with a sigma of 1 that only weighs responses alike. Its bars and its band would paint over the data.
bool has_token_sigma(const Response& response) {
  const Numbers y = of_all_traces(response, &Trace::y);
  const Numbers upper = of_all_traces(response, &Trace::upper);
  if (y.size() < 5 || upper.size() != y.size()) return false;
  const auto [least, most] = std::ranges::minmax(y);
  const auto is_tiny = [](double residual) { return std::abs(residual) < 0.1; };
  return upper[0] - y[0] > (most - least) / 4 &&
         std::ranges::all_of(of_all_traces(response, &Trace::residuals), is_tiny);
}

// Keeps the rows that would be seen on any kind of axes, so that no outlier is lost.
void thin_rows(Trace& trace) {
  constexpr std::size_t most_rows = 5000;
  if (trace.x.size() <= most_rows) return;
  const auto scale_of = [](const Numbers& values, bool is_log) {
    Scale scale{.is_log = is_log};
    span_values(scale, values);
    return scale;
  };
  const std::array ups{scale_of(trace.y, false), scale_of(trace.y, true)};
  const Scale residuals = scale_of(trace.residuals, false);
  std::vector<bool> marks(trace.x.size());
  for (const Scale& across : {scale_of(trace.x, false), scale_of(trace.x, true)}) {
    for (const Scale& up : ups) DotGrid(across, up, 820, 310).mark_visible(trace.x, trace.y, marks);
    DotGrid(across, residuals, 820, 100).mark_visible(trace.x, trace.residuals, marks);
  }
  for (Numbers* values : {&trace.x, &trace.y, &trace.model, &trace.residuals}) keep_marked(marks, *values);
  trace.lower = trace.upper = trace.x_error = Numbers();
}

}  // namespace

void settle_scene(Scene& scene, const Formula& formula, FitLoss loss) {
  const bool has_states = formula::Syntax::of(formula).signals.time != formula::no_node;
  const bool hides_errors = !scene.is_posterior && std::ranges::all_of(scene.responses, has_token_sigma);
  if (hides_errors) scene.caption += " (sigma is too wide to draw)";
  for (Response& response : scene.responses) {
    response.log_y = calls_for_log_y(response, loss);
    response.log_x = response.x_name.empty() ? response.log_y : calls_for_log_x(response, has_states);
    for (Trace& trace : response.traces) {
      thin_rows(trace);
      if (hides_errors) trace.lower = trace.upper = trace.band_lower = trace.band_upper = Numbers();
    }
  }
}

}  // namespace kernfit::plot
