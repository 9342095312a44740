// A file's conventions, as models and saved fits store them. The names here never change.
#pragma once

#include <nlohmann/json.hpp>

#include "io/column_names.hpp"
#include "kernfit/table.hpp"

namespace kernfit::io {

// Of the columns, it tells only of those that are `used`.
inline nlohmann::json describe(const Conventions& conventions, const std::vector<std::string>& used) {
  nlohmann::json entry{{"na_is_text", conventions.na_is_text}, {"unnamed_columns", conventions.unnamed_columns}};
  if (conventions.decimal) entry["decimal_comma"] = conventions.decimal == ',';
  if (conventions.day_first) entry["day_first"] = *conventions.day_first;
  if (!conventions.na.empty()) entry["na"] = conventions.na;
  if (!conventions.units) return entry;
  const NameIndex known(used);
  nlohmann::json& units = entry["units"] = nlohmann::json::object();
  for (const ColumnUnit& unit : *conventions.units) {
    if (known.find(unit.column)) units[unit.column] = {{"sign", unit.sign}, {"largest", unit.largest}};
  }
  return entry;
}

inline Conventions read_conventions(const nlohmann::json& entry) {
  Conventions conventions{.na_is_text = entry.at("na_is_text").get<bool>(),
                          .unnamed_columns = entry.at("unnamed_columns").get<std::size_t>()};
  if (entry.contains("decimal_comma")) conventions.decimal = entry.at("decimal_comma").get<bool>() ? ',' : '.';
  if (entry.contains("day_first")) conventions.day_first = entry.at("day_first").get<bool>();
  if (entry.contains("na")) entry.at("na").get_to(conventions.na);
  std::vector<ColumnUnit> units;
  for (const auto& [column, unit] : entry.value("units", nlohmann::json::object_t()))
    units.push_back({column, unit.at("sign"), unit.at("largest")});
  conventions.units = entry.contains("units") ? std::optional(std::move(units)) : std::nullopt;
  return conventions;
}

}  // namespace kernfit::io
