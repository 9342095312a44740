// A file's conventions, as models and saved fits store them. The names here never change.
#pragma once

#include <nlohmann/json.hpp>

#include "kernfit/table.hpp"

namespace kernfit::io {

inline nlohmann::json describe(const Conventions& conventions) {
  nlohmann::json entry{{"na_is_text", conventions.na_is_text}, {"unnamed_columns", conventions.unnamed_columns}};
  if (conventions.decimal) entry["decimal_comma"] = conventions.decimal == ',';
  if (conventions.day_first) entry["day_first"] = *conventions.day_first;
  return entry;
}

inline Conventions read_conventions(const nlohmann::json& entry) {
  Conventions conventions{.na_is_text = entry.at("na_is_text").get<bool>(),
                          .unnamed_columns = entry.at("unnamed_columns").get<std::size_t>()};
  if (entry.contains("decimal_comma")) conventions.decimal = entry.at("decimal_comma").get<bool>() ? ',' : '.';
  if (entry.contains("day_first")) conventions.day_first = entry.at("day_first").get<bool>();
  return conventions;
}

}  // namespace kernfit::io
