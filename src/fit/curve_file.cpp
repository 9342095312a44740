// The saved fit. Every later release must open what this writes, so the names here never change.
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/format.hpp"
#include "fit/curve_data.hpp"
#include "formula/binding.hpp"
#include "io/conventions_json.hpp"
#include "kernfit/error.hpp"

namespace kernfit::fitting {
namespace {

using Json = nlohmann::json;

constexpr const char* format_name = "kernfit-fit";
constexpr int format_version = 1;

void require(bool holds, const char* problem) {
  if (!holds) throw InputError(formatted("it is damaged: {}.", problem));
}

double number_or(const Json& value, double absent) { return value.is_null() ? absent : value.get<double>(); }

CurveData read_fields(const Json& file) {
  CurveData curve{Formula(file.at("formula").get<std::string>())};
  for (const auto& [name, entry] : file.at("params").items()) {
    curve.names.push_back(name);
    curve.values.push_back(entry.at("value").get<double>());
    curve.standard_errors.emplace_back();
    if (!entry.at("stderr").is_null()) curve.standard_errors.back() = entry.at("stderr").get<double>();
    if (entry.contains("covariance_factor"))
      entry.at("covariance_factor").get_to(curve.covariance_factor.emplace_back());
  }
  curve.degrees_of_freedom = number_or(file.at("band_degrees_of_freedom"), INFINITY);
  file.at("columns").get_to(curve.columns);
  file.at("date_columns").get_to(curve.date_columns);
  curve.conventions = io::read_conventions(file.at("conventions"));
  file.at("status").get_to(curve.status);
  curve.cost = number_or(file.at("cost"), NAN);
  file.at("rows").get_to(curve.rows);

  const auto& factor = curve.covariance_factor;
  const auto is_full_row = [&](const std::vector<double>& row) { return row.size() == factor[0].size(); };
  require(factor.empty() || (factor.size() == curve.names.size() && std::ranges::all_of(factor, is_full_row)),
          "the covariance does not match the parameters");
  require(factor.empty() || curve.degrees_of_freedom > 0, "the degrees of freedom are not above zero");
  const formula::Syntax& syntax = formula::Syntax::of(curve.formula);
  require(syntax.response != formula::no_node, "the formula has no response");
  formula::check_parameters(syntax, curve.names, true);
  Table columns;
  for (const std::string& name : curve.columns) columns.columns.push_back(Column::of_numbers(name, {}));
  formula::bind_names(syntax, curve.names, columns, formula::Sides::model);
  return curve;
}

}  // namespace

std::string encode_curve(const CurveData& curve) {
  Json parameters = Json::object();
  for (std::size_t at = 0; at < curve.names.size(); ++at) {
    Json& entry = parameters[curve.names[at]];
    entry = {{"value", curve.values[at]}, {"stderr", curve.standard_errors[at].value_or(NAN)}};
    const auto is_finite = [](const auto& row) {
      return std::ranges::all_of(row, [](double x) { return std::isfinite(x); });
    };
    if (!curve.covariance_factor.empty() && std::ranges::all_of(curve.covariance_factor, is_finite)) {
      entry["covariance_factor"] = curve.covariance_factor[at];
    }
  }
  const Json file{{"format", format_name},
                  {"format_version", format_version},
                  {"formula", curve.formula.text()},
                  {"params", parameters},
                  {"band_degrees_of_freedom", curve.degrees_of_freedom},
                  {"columns", curve.columns},
                  {"date_columns", curve.date_columns},
                  {"conventions", io::describe(curve.conventions)},
                  {"status", curve.status},
                  {"cost", curve.cost},
                  {"rows", curve.rows}};
  return file.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

CurveData decode_curve(const std::string& text) {
  const Json file = Json::parse(text, nullptr, false);
  if (file.is_discarded()) throw InputError("it is not whole JSON. It may have been cut short.");
  if (!file.is_object() || file.value("format", Json()) != format_name) {
    throw InputError("it was not saved by kernfit fit -o. (What --json prints is only a report.)");
  }
  try {
    const int version = file.at("format_version").get<int>();
    if (version > format_version)
      throw InputError(formatted("its format is version {}. Use a newer kernfit.", version));
    return read_fields(file);
  } catch (const Json::exception& error) {
    throw InputError(formatted("it is damaged: {}.", error.what()));
  } catch (const OptionError& error) {
    throw InputError(formatted("it is damaged: {}", error.what()));
  }
}

}  // namespace kernfit::fitting
