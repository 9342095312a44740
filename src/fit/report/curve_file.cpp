// The saved fit. Every later release must open what this writes, so the names here never change.
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/format.hpp"
#include "core/require.hpp"
#include "fit/report/curve_data.hpp"
#include "formula/syntax/binding.hpp"
#include "io/conventions_json.hpp"
#include "io/json_depth.hpp"
#include "kernfit/error.hpp"

namespace kernfit::fitting {
namespace {

using Json = nlohmann::json;

constexpr const char* format_name = "kernfit-fit";
constexpr int format_version = 1;

template <class Value>
Value field(const Json& object, const char* key) try {
  return object.at(key).get<Value>();
} catch (const Json::exception&) {
  throw InputError(formatted("it is damaged: \"{}\" is missing, or holds the wrong kind of value.", key));
}

double number_or(const Json& object, const char* key, double if_null) {
  return field<Json>(object, key).is_null() ? if_null : field<double>(object, key);
}

CurveData read_fields(const Json& file) {
  using Names = std::vector<std::string>;
  CurveData curve{Formula(field<std::string>(file, "formula"))};
  for (const auto& [name, entry] : field<Json::object_t>(file, "params")) {
    curve.names.push_back(name);
    curve.values.push_back(field<double>(entry, "value"));
    curve.standard_errors.push_back(number_or(entry, "stderr", NAN));
    if (!entry.contains("covariance_factor")) continue;
    curve.covariance_factor.push_back(field<std::vector<double>>(entry, "covariance_factor"));
    curve.free_directions.push_back(field<std::vector<double>>(entry, "free_directions"));
  }
  curve.degrees_of_freedom = number_or(file, "band_degrees_of_freedom", INFINITY);
  curve.columns = field<Names>(file, "columns");
  curve.date_columns = field<Names>(file, "date_columns");
  curve.conventions = io::read_conventions(field<Json>(file, "conventions"));
  curve.status = field<std::string>(file, "status");
  curve.cost = number_or(file, "cost", NAN);
  curve.rows = field<std::size_t>(file, "rows");

  const auto& factor = curve.covariance_factor;
  const auto is_whole = [&](const std::vector<std::vector<double>>& rows) {
    return rows.size() == curve.names.size() &&
           std::ranges::all_of(rows, [&](const auto& row) { return row.size() == rows[0].size(); });
  };
  require<InputError>(factor.empty() || (is_whole(factor) && is_whole(curve.free_directions)),
                      "it is damaged: the covariance does not match the parameters.");
  require<InputError>(factor.empty() || curve.degrees_of_freedom > 0,
                      "it is damaged: the degrees of freedom are not above zero.");
  const formula::Syntax& syntax = formula::Syntax::of(curve.formula);
  require<InputError>(syntax.response != formula::no_node, "it is damaged: the formula has no response.");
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
    entry = {{"value", curve.values[at]}, {"stderr", curve.standard_errors[at]}};
    const auto is_finite = [](const auto& row) {
      return std::ranges::all_of(row, [](double x) { return std::isfinite(x); });
    };
    if (!curve.covariance_factor.empty() && std::ranges::all_of(curve.covariance_factor, is_finite)) {
      entry["covariance_factor"] = curve.covariance_factor[at];
      entry["free_directions"] = curve.free_directions[at];
    }
  }
  const Json file{{"format", format_name},
                  {"format_version", format_version},
                  {"formula", curve.formula.text()},
                  {"params", parameters},
                  {"band_degrees_of_freedom", curve.degrees_of_freedom},
                  {"columns", curve.columns},
                  {"date_columns", curve.date_columns},
                  {"conventions", io::describe(curve.conventions, curve.columns)},
                  {"status", curve.status},
                  {"cost", curve.cost},
                  {"rows", curve.rows}};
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
    return read_fields(file);
  } catch (const Json::exception& error) {
    throw InputError(formatted("it is damaged: {}.", error.what()));
  } catch (const OptionError& error) {
    throw InputError(formatted("it is damaged: {}", error.what()));
  }
}

}  // namespace kernfit::fitting
