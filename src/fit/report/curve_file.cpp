// The saved fit. Every later release must open what this writes, so the names here never change.
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/format.hpp"
#include "core/require.hpp"
#include "fit/problem/fit_options.hpp"
#include "fit/report/bands.hpp"
#include "formula/syntax/binding.hpp"
#include "io/conventions_json.hpp"
#include "io/json_depth.hpp"
#include "kernfit/error.hpp"

namespace kernfit::fitting {
namespace {

using Json = nlohmann::json;

constexpr const char* format_name = "kernfit-fit";
constexpr int format_version = 2;

template <class Value>
Value field(const Json& object, const char* key) try {
  return object.at(key).get<Value>();
} catch (const Json::exception&) {
  throw InputError(formatted("it is damaged: \"{}\" is missing, or holds the wrong kind of value.", key));
}

double number_or(const Json& object, const char* key, double if_null) {
  return field<Json>(object, key).is_null() ? if_null : field<double>(object, key);
}

using Names = std::vector<std::string>;
using Numbers = std::vector<double>;

template <class Choice, std::size_t Count>
Choice choice_in(const Json& object, const char* key, const std::array<const char*, Count>& names) {
  const auto found = std::ranges::find(names, field<std::string>(object, key));
  require<InputError>(found != names.end(), "it is damaged: \"{}\" is not known.", key);
  return static_cast<Choice>(found - names.begin());
}

void read_parameters(const Json& file, CurveData& curve) {
  Covariance& covariance = curve.covariance;
  for (const auto& [name, entry] : field<Json::object_t>(file, "params")) {
    curve.names.push_back(name);
    curve.values.push_back(field<double>(entry, "value"));
    curve.standard_errors.push_back(number_or(entry, "stderr", NAN));
    if (!entry.contains("covariance_factor")) continue;
    covariance.factor.push_back(field<Numbers>(entry, "covariance_factor"));
    covariance.free_directions.push_back(field<Numbers>(entry, "free_directions"));
    covariance.blocks.push_back(entry.contains("block") ? field<int>(entry, "block") : -1);
    covariance.block_factor.push_back(entry.contains("block") ? field<Numbers>(entry, "block_factor") : Numbers());
  }
  const auto is_whole = [&](const Covariance::Rows& rows) {
    return rows.size() == curve.names.size() &&
           std::ranges::all_of(rows, [&](const auto& row) { return row.size() == rows[0].size(); });
  };
  require<InputError>(covariance.empty() || (is_whole(covariance.factor) && is_whole(covariance.free_directions)),
                      "it is damaged: the covariance does not match the parameters.");
  curve.degrees_of_freedom = number_or(file, "band_degrees_of_freedom", INFINITY);
  require<InputError>(covariance.empty() || curve.degrees_of_freedom > 0,
                      "it is damaged: the degrees of freedom are not above zero.");
}

// Version 1 has none of these.
void read_further_fields(const Json& file, CurveData& curve) {
  for (const auto& [name, entry] : field<Json::object_t>(file, "derived")) {
    FittedParameter& value = curve.derived.emplace_back(FittedParameter{name, number_or(entry, "value", NAN)});
    if (const double error = number_or(entry, "stderr", NAN); !std::isnan(error)) value.standard_error = error;
  }
  curve.text_columns = field<Names>(file, "text_columns");
  curve.labels = field<std::map<std::string, Names>>(file, "labels");
  if (file.contains("series")) curve.series = field<std::string>(file, "series");
  const Json noise = field<Json>(file, "noise");
  curve.noise = {{field<std::string>(noise, "sigma"), field<std::map<std::string, std::string>>(noise, "sigmas")},
                 field<Names>(noise, "columns"),
                 field<Numbers>(noise, "scatters"),
                 field<Numbers>(noise, "percentiles")};
  const std::size_t responses = formula::Syntax::of(curve.formula).responses.size();
  require<InputError>(
      (curve.noise.scatters.empty() || curve.noise.scatters.size() == responses) && curve.noise.percentiles.size() != 1,
      "it is damaged: the noise does not match the responses.");
  const Json measures = field<Json>(file, "measures");
  curve.measures = {field<std::string>(measures, "data_checksum"),
                    field<std::string>(measures, "sigma_checksum"),
                    choice_in<FitLoss>(measures, "loss", loss_names),
                    field<double>(measures, "delta"),
                    choice_in<SigmaUse>(measures, "sigma", sigma_use_names),
                    field<std::size_t>(measures, "parameters"),
                    field<std::size_t>(measures, "estimated_sigmas"),
                    number_or(measures, "nll", NAN),
                    number_or(measures, "aicc", NAN),
                    number_or(measures, "bic", NAN)};
}

void read_draws(const Json& file, CurveData& curve) {
  const Json draws = field<Json>(file, "draws");
  const auto by_name = field<std::map<std::string, Numbers>>(draws, "params");
  curve.draws = {field<std::size_t>(draws, "count"), {}, field<std::vector<Numbers>>(draws, "scatters")};
  for (const std::string& name : curve.names)
    curve.draws.parameters.push_back(by_name.contains(name) ? by_name.at(name) : Numbers());
  std::size_t longest = 0;
  const auto is_whole = [&](const Numbers& list) {
    longest = std::max(longest, list.size());
    return list.empty() || list.size() == curve.draws.count;
  };
  require<InputError>(std::ranges::all_of(curve.draws.parameters, is_whole) &&
                          std::ranges::all_of(curve.draws.scatters, is_whole) && longest > 1 &&
                          curve.draws.scatters.size() == formula::Syntax::of(curve.formula).responses.size(),
                      "it is damaged: its draws do not match its parameters.");
}

// By predicting no rows.
void check_is_usable(const CurveData& curve) try {
  const formula::Syntax& syntax = formula::Syntax::of(curve.formula);
  require<InputError>(syntax.responses[0].measured != formula::no_node, "the formula has no response.");
  formula::check_parameters(syntax, curve.names, curve.labels.empty() && curve.noise.sigmas.empty());
  Table table;
  const auto add = [&](const std::string& name) {
    if (std::ranges::count(table.columns, name, &Column::name) == 0)
      table.columns.push_back({.name = name, .is_date = true});
  };
  std::ranges::for_each(curve.columns, add);
  std::ranges::for_each(curve.noise.columns, add);
  for (const auto& index : curve.labels) add(index.first);
  evaluate_bands(curve, table, 0.5, curve.noise.scatters.empty() ? BandOf::curve : BandOf::measurement);
} catch (const InputError& error) {
  throw InputError(formatted("it is damaged: {}", error.what()));
}

CurveData read_fields(const Json& file, int version) {
  CurveData curve{Formula(field<std::string>(file, "formula"))};
  read_parameters(file, curve);
  curve.columns = field<Names>(file, "columns");
  curve.date_columns = field<Names>(file, "date_columns");
  curve.conventions = io::read_conventions(field<Json>(file, "conventions"));
  curve.status = field<std::string>(file, "status");
  curve.cost = number_or(file, "cost", NAN);
  curve.rows = field<std::size_t>(file, "rows");
  if (version > 1) read_further_fields(file, curve);
  if (file.contains("draws")) read_draws(file, curve);
  check_is_usable(curve);
  return curve;
}

Json describe_parameters(const CurveData& curve) {
  const Covariance& covariance = curve.covariance;
  const auto is_finite = [](const Numbers& row) {
    return std::ranges::all_of(row, [](double x) { return std::isfinite(x); });
  };
  const bool has_factors = !covariance.empty() && std::ranges::all_of(covariance.factor, is_finite) &&
                           std::ranges::all_of(covariance.block_factor, is_finite);
  Json parameters = Json::object();
  for (std::size_t at = 0; at < curve.names.size(); ++at) {
    Json& entry = parameters[curve.names[at]];
    entry = {{"value", curve.values[at]}, {"stderr", curve.standard_errors[at]}};
    if (!has_factors) continue;
    entry["covariance_factor"] = covariance.factor[at];
    entry["free_directions"] = covariance.free_directions[at];
    if (covariance.blocks.empty() || covariance.blocks[at] < 0) continue;
    entry["block"] = covariance.blocks[at];
    entry["block_factor"] = covariance.block_factor[at];
  }
  return parameters;
}

}  // namespace

std::string encode_curve(const CurveData& curve) {
  Json derived = Json::object();
  for (const FittedParameter& value : curve.derived)
    derived[value.name] = {{"value", value.value}, {"stderr", value.standard_error.value_or(NAN)}};
  const CurveData::Noise& noise = curve.noise;
  const CurveData::Measures& measures = curve.measures;
  Json file{{"format", format_name},
            {"format_version", format_version},
            {"formula", curve.formula.text()},
            {"band_degrees_of_freedom", curve.degrees_of_freedom},
            {"columns", curve.columns},
            {"date_columns", curve.date_columns},
            {"text_columns", curve.text_columns},
            {"conventions", io::describe(curve.conventions, curve.columns)},
            {"status", curve.status},
            {"cost", curve.cost},
            {"rows", curve.rows}};
  file["params"] = describe_parameters(curve);
  file["derived"] = std::move(derived);
  file["labels"] = curve.labels;
  if (!curve.series.empty()) file["series"] = curve.series;
  file["noise"] = {{"sigma", noise.sigmas.others},
                   {"sigmas", noise.sigmas.named},
                   {"columns", noise.columns},
                   {"scatters", noise.scatters},
                   {"percentiles", noise.percentiles}};
  file["measures"] = {{"data_checksum", measures.data_checksum},
                      {"sigma_checksum", measures.sigma_checksum},
                      {"loss", loss_name(measures.loss)},
                      {"delta", measures.delta},
                      {"sigma", sigma_use_name(measures.sigma)},
                      {"parameters", measures.parameters},
                      {"estimated_sigmas", measures.estimated_sigmas},
                      {"nll", measures.nll},
                      {"aicc", measures.aicc},
                      {"bic", measures.bic}};
  if (curve.draws.count > 0) {
    file["draws"] = {{"count", curve.draws.count}, {"params", Json::object()}, {"scatters", curve.draws.scatters}};
    for (std::size_t at = 0; at < curve.names.size(); ++at) {
      if (!curve.draws.parameters[at].empty()) file["draws"]["params"][curve.names[at]] = curve.draws.parameters[at];
    }
  }
  return file.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

CurveData decode_curve(const std::string& text) {
  if (io::is_too_deep(text)) throw InputError("it was not saved by kernfit fit -o.");
  Json file;
  try {
    file = Json::parse(text);
  } catch (const Json::parse_error& error) {
    if (error.byte >= text.size()) throw InputError("it is cut short.");
    throw InputError(
        formatted("its JSON breaks off on line {}.", 1 + std::ranges::count(text.substr(0, error.byte), '\n')));
  } catch (const Json::exception&) {
    throw InputError("it holds a number that is out of range.");
  }
  if (!file.is_object() || file.value("format", Json()) != format_name) {
    throw InputError("it was not saved by kernfit fit -o. (What --json prints is only a report.)");
  }
  try {
    const int version = field<int>(file, "format_version");
    if (version > format_version)
      throw InputError(formatted("its format is version {}. Use a newer kernfit.", version));
    return read_fields(file, version);
  } catch (const Json::exception& error) {
    throw InputError(formatted("it is damaged: {}.", error.what()));
  } catch (const OptionError& error) {
    throw InputError(formatted("it is damaged: {}", error.what()));
  }
}

}  // namespace kernfit::fitting
