#include "maps_report.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/format.hpp"
#include "core/random.hpp"
#include "core/text.hpp"
#include "fit/many/maps.hpp"
#include "fit_report.hpp"
#include "linalg/views.hpp"
#include "posterior_report.hpp"

namespace kernfit::cli {
namespace {

std::size_t curve_count(const FitMaps& maps) { return linalg::element_count(maps.cost.shape); }
const char* precision_of(const FitMaps& maps) {
  return precision_name(maps.cost.type == DType::float32 ? Precision::f32 : Precision::f64);
}

std::map<CurveStatus, std::size_t> status_counts(const FitMaps& maps) {
  std::map<CurveStatus, std::size_t> counts;
  for (const CurveStatus status : std::span(static_cast<const CurveStatus*>(maps.status.data), curve_count(maps)))
    ++counts[status];
  return counts;
}

// The 5th, 50th and 95th percentiles of the finite entries, from a sample if there are very many.
std::array<double, 3> percentiles(const ConstView& map) {
  constexpr std::size_t most_entries = 1 << 18;
  const std::size_t count = linalg::element_count(map.shape);
  std::vector<double> values(std::min(count, most_entries));
  for (std::size_t at = 0; at < values.size(); ++at)
    values[at] = fitting::many::entry_of(map, count == values.size() ? at : random_bits(0, at) % count);
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  if (values.empty()) return {NAN, NAN, NAN};
  std::ranges::sort(values);
  return {values[values.size() / 20], values[values.size() / 2], values[values.size() - 1 - values.size() / 20]};
}

// Each number is the median over the curves, unless they share the value.
std::vector<PosteriorValue> typical_posterior(const FitMaps& maps) {
  std::vector<PosteriorValue> values;
  for (const FitMaps::PosteriorMaps& own : maps.posterior) {
    const auto median = [](const ConstView& map) { return percentiles(map)[1]; };
    const auto shared = std::ranges::find(maps.shared_posterior, own.name, &PosteriorValue::name);
    values.push_back(shared != maps.shared_posterior.end()
                         ? *shared
                         : PosteriorValue{own.name, median(own.mean), median(own.sd), median(own.q05), median(own.q50),
                                          median(own.q95), median(own.ess), median(own.rhat)});
  }
  return values;
}

}  // namespace

Json maps_json(const FitMaps& maps, bool with_columns) {
  Json statuses = Json::object();
  for (const auto& [status, count] : status_counts(maps)) statuses[std::string(name_of(status))] = count;
  const auto medians = [](const std::vector<FitMaps::Parameter>& list) {
    Json object = Json::object();
    for (const auto& [name, value, error] : list)
      object[name] = {{"median", percentiles(value)[1]}, {"median_stderr", percentiles(error)[1]}};
    return object;
  };
  Json report{
      {"curves", curve_count(maps)},
      {"shape", maps.cost.shape},
      {"statuses", statuses},
      {"partial", maps.was_interrupted},
      {"params", medians(maps.parameters)},
      {"derived", medians(maps.derived)},
      {"shared", values_json(maps.shared, false)},
      {"grid", maps.searched.empty() ? Json() : Json{{"axes", axes_json(maps.searched)}}},
      {"precision", precision_of(maps)},
      {"device", maps.device},
      {"notes", maps.notes},
      {"seconds", {{"total", maps.seconds.total}, {"compile", maps.seconds.compile}, {"fit", maps.seconds.fit}}}};
  if (!maps.posterior.empty()) {
    report["posterior"] = posterior_json(typical_posterior(maps));
    report["seconds"]["posterior"] = maps.seconds.posterior;
  }
  if (with_columns) report["columns"] = columns_json(maps_table(maps));
  return report;
}

std::string maps_tally(const FitMaps& maps) {
  const std::map<CurveStatus, std::size_t> counts = status_counts(maps);
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [status, count] : counts) parts.push_back(formatted("{} {}", with_commas(count), name_of(status)));
  const bool may_need_digits = maps.cost.type == DType::float32 &&
                               (counts.contains(CurveStatus::undetermined) || counts.contains(CurveStatus::stalled));
  return formatted("{} curve{} in {:.3g} s on {} ({}): {}.{}", with_commas(curve_count(maps)),
                   curve_count(maps) == 1 ? "" : "s", maps.seconds.total - maps.seconds.compile, maps.device,
                   precision_of(maps), parts.empty() ? "nothing to fit" : joined(parts, ", "),
                   may_need_digits ? " --precision f64 may settle more." : "");
}

std::string maps_summary(const FitMaps& maps) {
  std::size_t width = 9;
  std::vector<FitMaps::Parameter> rows = maps.parameters;
  std::erase_if(rows, [&](const FitMaps::Parameter& own) {
    return std::ranges::count(maps.shared, own.name, &FittedParameter::name) > 0;
  });
  rows.insert(rows.end(), maps.derived.begin(), maps.derived.end());
  for (const FitMaps::Parameter& parameter : rows) width = std::max(width, parameter.name.size());
  const auto figure = [](double value) { return std::isnan(value) ? "-" : formatted("{:.6g}", value); };
  const auto line = [&](const std::string& name, const auto&... cells) {
    return formatted("{:<{}}  {:>12}  {:>12}  {:>12}  {:>13}\n", name, width, cells...);
  };
  std::string text = maps_tally(maps) + "\n\n" + line("parameter", "5%", "median", "95%", "median stderr");
  for (const auto& [name, value, error] : rows) {
    const auto [low, middle, high] = percentiles(value);
    text += line(name, figure(low), figure(middle), figure(high), figure(percentiles(error)[1]));
  }
  if (!maps.shared.empty()) text += "\nShared\n";
  for (const FittedParameter& own : maps.shared) text += "  " + shared_text(own) + '\n';
  if (!maps.posterior.empty())
    text += "\nPosterior, each number as its median over the curves\n" + posterior_table(typical_posterior(maps));
  return text;
}

std::string shared_text(const FittedParameter& parameter) {
  const std::string value = formatted("{} = {:.8g}", parameter.name, parameter.value);
  return parameter.standard_error ? formatted("{} ± {:.4g}", value, *parameter.standard_error) : value;
}

}  // namespace kernfit::cli
