#include "fit_report.hpp"

#include <algorithm>
#include <cmath>

#include "core/format.hpp"
#include "core/text.hpp"
#include "fit/problem/fit_options.hpp"
#include "posterior_report.hpp"

namespace kernfit::cli {
namespace {

// Looking each key up first would take time by the square of their number.
void append(Json& object, const std::string& key, Json value) {
  object.get_ref<Json::object_t&>().Container::emplace_back(key, std::move(value));
}

Json named(const FitResult& result, const std::vector<double>& values) {
  Json object = Json::object();
  object.get_ref<Json::object_t&>().reserve(values.size());
  for (std::size_t at = 0; at < values.size(); ++at) append(object, result.parameters[at].name, values[at]);
  return object;
}

Json grid_json(const GridSearch& grid) {
  Json best = Json::array();
  for (const GridPoint& point : grid.best) {
    Json values = Json::object();
    for (std::size_t at = 0; at < grid.axes.size(); ++at) values[grid.axes[at].name] = point.values[at];
    best.push_back({{"index", point.index}, {"cost", point.cost}, {"params", values}});
  }
  return {{"axes", axes_json(grid.axes)},
          {"points", grid.points},
          {"evaluated", grid.evaluated},
          {"ruled_out", grid.ruled_out},
          {"precision", precision_name(grid.precision)},
          {"best", best}};
}

// With enough digits to show where the error begins, as for a time near 1.7e9.
std::string value_text(double value, std::optional<double> error) {
  if (!error) return formatted("{:.12g}", value);
  const double needed = *error > 0 && value != 0 ? std::log10(std::abs(value) / *error) + 3 : 0;
  return formatted("{:.{}g}", value, static_cast<int>(std::clamp(needed, 7.0, 13.0)));
}

std::string parameter_lines(const std::vector<FittedParameter>& values, const FitResult& result,
                            const FitOptions& options) {
  Cells rows;
  for (const FittedParameter& parameter : values) {
    const auto end_text = [&](std::optional<double> end) {
      return end ? value_text(*end, parameter.standard_error) : "open";
    };
    auto& row = rows.emplace_back(std::vector{parameter.name, value_text(parameter.value, parameter.standard_error)});
    row.push_back(parameter.standard_error ? formatted("± {:.4g}", *parameter.standard_error)
                  : parameter.held         ? "(held)"
                                           : "");
    if (options.profile && !parameter.held && result.status != FitStatus::interrupted) {
      row.push_back(
          formatted("{:g}%: {} to {}", 100 * options.confidence, end_text(parameter.lower), end_text(parameter.upper)));
    }
    if (parameter.at_bound) row.emplace_back("at its bound");
  }
  return aligned(rows, "  ");
}

std::string correlation_lines(const FitResult& result) {
  std::vector<std::size_t> known;
  for (std::size_t at = 0; at < result.parameters.size(); ++at) {
    if (result.parameters[at].standard_error) known.push_back(at);
  }
  // More would not fit a screen.
  if (known.size() < 2 || known.size() > 20 || result.correlations.empty()) return "";
  Cells rows{{""}};
  for (std::size_t row = 1; row < known.size(); ++row) {
    rows[0].push_back(" " + result.parameters[known[row - 1]].name);
    rows.push_back({result.parameters[known[row]].name});
    for (std::size_t column = 0; column < row; ++column) {
      rows.back().push_back(formatted("{: .3f}", result.correlations[known[row]][known[column]]));
    }
  }
  return "\nCorrelations\n" + aligned(rows, "  ");
}

std::string sigma_sentence(const FitResult& result, const FitOptions& options) {
  std::vector<std::string> given;
  if (!options.sigma.empty()) given.push_back(in_quotes(options.sigma));
  for (const auto& [name, text] : options.sigmas) given.push_back(formatted("{} for {}", in_quotes(text), name));
  for (const auto& [name, sigma] : result.sigmas) {
    if (!given.empty() && options.sigma.empty() && result.sigmas.size() > 1 && !options.sigmas.contains(name))
      given.push_back(formatted("{:.4g} for {} (from its residuals)", sigma, name));
  }
  const std::string source = !options.covariance.empty()         ? "from the covariance matrix"
                             : options.loss == FitLoss::poisson  ? "the root of the model"
                             : options.loss == FitLoss::binomial ? "that of successes in so many trials"
                                                                 : joined(given, " and ");
  std::vector<std::string> found;
  found.reserve(result.sigmas.size());
  for (const auto& [name, sigma] : result.sigmas) found.push_back(formatted("{:.4g} for {}", sigma, name));
  switch (result.sigma) {
    case SigmaUse::absolute: return "Sigma is " + source + ", taken as absolute.";
    case SigmaUse::relative: return "Sigma is " + source + ", taken as relative: its scale comes from the residuals.";
    case SigmaUse::poisson: return "Sigma is " + source + ", as for counts.";
    case SigmaUse::binomial: return "Sigma is " + source + ".";
    case SigmaUse::likelihood:
      return formatted("Sigma is fitted by likelihood, and is about {}. The negative log-likelihood is {:.8g}.",
                       joined(found, ", "), result.nll);
    case SigmaUse::residuals: break;
  }
  return found.size() > 1
             ? formatted(
                   "Each response's sigma is estimated from its residuals: {}. The negative log-likelihood is {:.8g}.",
                   joined(found, ", "), result.nll)
             : "Sigma is taken as the same for all rows, and estimated from the residuals.";
}

std::string measure_lines(const FitResult& result, const FitOptions& options) {
  constexpr std::array cost_names{"sum of squares",   "sum of absolute residuals", "Huber's loss",
                                  "Poisson deviance", "binomial deviance",         "Cauchy's loss"};
  const auto measure = [](const char* name, double value) {
    return std::isfinite(value) ? formatted(", {} {:.6g}", name, value) : "";
  };
  return formatted(
      "\nCost {:.10g} ({}){}{}{}{}{}\n{}\n", result.cost, cost_names.at(static_cast<std::size_t>(options.loss)),
      measure("reduced chi-square", result.reduced_chi_square), measure("R²", result.r2), measure("AIC", result.aic),
      measure("AICc", result.aicc), measure("BIC", result.bic), sigma_sentence(result, options));
}

std::string best_point_lines(const FitResult& result) {
  Cells rows{{"index", "cost"}};
  for (const FittedParameter& parameter : result.parameters) rows[0].push_back(parameter.name);
  for (const GridPoint& point : result.grid.best) {
    rows.push_back({std::to_string(point.index), formatted("{:.8g}", point.cost)});
    for (const double value : point.values) rows.back().push_back(formatted("{:.12g}", value));
  }
  return "\nBest grid points\n" + aligned(rows, "  ");
}

std::string sweep_sentence(const GridSearch& grid, const std::string& device) {
  const std::uint64_t swept = grid.evaluated + grid.ruled_out;
  return formatted("Swept {}{} points on {}{}.", swept < grid.points ? "about " + with_commas(swept) + " of " : "",
                   with_commas(grid.points), device,
                   grid.ruled_out == 0
                       ? ""
                       : formatted(": evaluated {}, and bounds ruled out the rest", with_commas(grid.evaluated)));
}

std::string search_sentences(const FitResult& result) {
  std::vector<std::string> sentences;
  if (result.starts > 0)
    sentences.push_back(formatted("{} of {} starts reached this minimum.", with_commas(result.starts_at_best),
                                  with_commas(result.starts)));
  if (result.grid.points > 0) sentences.push_back(sweep_sentence(result.grid, result.device));
  return sentences.empty() ? "No search." : joined(sentences, " ");
}

std::string headline(const FitResult& result) {
  constexpr std::array verdicts{"Converged", "STALLED", "NOT CONVERGED (out of iterations)", "Not polished",
                                "PARTIAL (interrupted)"};
  return formatted("{}: {}, {} of freedom, {:.2f} s. {}\n\n", verdicts.at(static_cast<std::size_t>(result.status)),
                   count_of(result.rows, "row"), count_of(result.degrees_of_freedom, "degree"), result.seconds.total,
                   search_sentences(result));
}

}  // namespace

Json values_json(const std::vector<FittedParameter>& values, bool has_intervals) {
  Json object = Json::object();
  object.get_ref<Json::object_t&>().reserve(values.size());
  for (const FittedParameter& own : values) {
    Json entry{{"value", own.value},
               {"stderr", own.standard_error.value_or(NAN)},
               {"at_bound", own.at_bound},
               {"held", own.held}};
    if (has_intervals) entry["interval"] = {own.lower.value_or(NAN), own.upper.value_or(NAN)};
    append(object, own.name, std::move(entry));
  }
  return object;
}

Json fit_json(const FitResult& result, const FitOptions& options) {
  Json correlations = Json::object();
  correlations.get_ref<Json::object_t&>().reserve(result.correlations.size());
  for (std::size_t at = 0; at < result.correlations.size(); ++at)
    append(correlations, result.parameters[at].name, named(result, result.correlations[at]));
  Json sigmas = Json::object();
  for (const auto& [name, sigma] : result.sigmas) sigmas[name] = sigma;
  Json rivals = Json::array();
  for (const Minimum& rival : result.rivals)
    rivals.push_back({{"cost", rival.cost}, {"params", named(result, rival.values)}});
  const FitResult::Seconds& seconds = result.seconds;
  Json report{
      {"status", fitting::status_name(result.status)},
      {"partial", result.status == FitStatus::interrupted},
      {"cost", result.cost},
      {"loss", fitting::loss_name(options.loss)},
      {"rows", result.rows},
      {"dropped_rows", result.dropped_rows},
      {"params", values_json(result.parameters, options.profile)},
      {"derived", values_json(result.derived, options.profile)},
      {"correlations", correlations},
      {"degrees_of_freedom", result.degrees_of_freedom},
      {"reduced_chi_square", result.reduced_chi_square},
      {"r2", result.r2},
      {"aic", result.aic},
      {"aicc", result.aicc},
      {"bic", result.bic},
      {"nll", result.nll},
      {"sigma", fitting::sigma_use_name(result.sigma)},
      {"sigmas", sigmas},
      {"rivals", rivals},
      {"starts", result.starts},
      {"starts_at_best", result.starts_at_best},
      {"grid", result.grid.points == 0 ? Json() : grid_json(result.grid)},
      {"warnings", result.warnings},
      {"notes", result.notes},
      {"device", result.device},
      {"seconds",
       {{"total", seconds.total}, {"compile", seconds.compile}, {"sweep", seconds.sweep}, {"polish", seconds.polish}}}};
  if (const std::optional<Posterior>& posterior = result.posterior) {
    report["posterior"] = posterior_json(posterior->values);
    report["sampling"] = {{"status", name_of(posterior->status)},
                          {"chains", posterior->chains},
                          {"draws", posterior->draws},
                          {"device", posterior->device}};
    report["seconds"]["posterior"] = seconds.posterior;
  }
  return report;
}

std::string fit_summary(const FitResult& result, const FitOptions& options) {
  const bool is_polished = result.status != FitStatus::not_polished && result.status != FitStatus::interrupted;
  const bool shows_grid = !result.grid.best.empty() && (!is_polished || options.top != FitOptions().top);
  const std::string derived =
      result.derived.empty() ? "" : "\nDerived\n" + parameter_lines(result.derived, result, options);
  return headline(result) + parameter_lines(result.parameters, result, options) + derived +
         measure_lines(result, options) + correlation_lines(result) + (shows_grid ? best_point_lines(result) : "") +
         (result.posterior ? posterior_summary(*result.posterior, result.seconds.posterior) : "");
}

Json shard_json(const ShardResult& result, Shard shard, const std::string& path) {
  const FitResult::Seconds& seconds = result.seconds;
  return {{"status", result.was_interrupted ? "interrupted" : "finished"},
          {"shard", shard.number},
          {"shards", shard.count},
          {"file", result.was_interrupted ? Json() : Json(path)},
          {"grid", grid_json(result.grid)},
          {"notes", result.notes},
          {"device", result.device},
          {"seconds", {{"total", seconds.total}, {"compile", seconds.compile}, {"sweep", seconds.sweep}}}};
}

std::string shard_summary(const ShardResult& result, Shard shard, const std::string& path) {
  return formatted("Shard {}/{}: {:.2f} s. {}\n{}\n", shard.number, shard.count, result.seconds.total,
                   sweep_sentence(result.grid, result.device),
                   result.was_interrupted ? "It was interrupted, so nothing was written."
                                          : "Wrote " + path + ". When all are done, join them with kernfit merge.");
}

}  // namespace kernfit::cli
