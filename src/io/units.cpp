#include "io/units.hpp"

#include <algorithm>
#include <cmath>

#include "core/format.hpp"
#include "io/column_names.hpp"
#include "io/columns.hpp"
#include "kernfit/error.hpp"

namespace kernfit::io {
namespace {

ColumnUnit unit_of(const Conventions& conventions, const std::string& name) {
  const auto index = conventions.units ? NameIndex(*conventions.units, &ColumnUnit::column).find(name) : std::nullopt;
  return index ? (*conventions.units)[*index] : ColumnUnit();
}

std::string written(const std::string& sign, double value) {
  return sign == "%" ? formatted("{:.6g}%", 100 * value) : formatted("{}{:.6g}", sign, value);
}

}  // namespace

void check_same_unit(const Conventions& fitted, const Table& table, const Column& column) {
  const ColumnUnit old = unit_of(fitted, column.name);
  const std::string sign = unit_of(table.conventions, column.name).sign;
  // A price without its sign is the same number.
  if (!fitted.units || old.sign == sign || (old.sign.empty() != sign.empty() && old.sign + sign != "%")) return;
  // An array has no way to write a percentage, so there only a value that is too large for a fraction shows one.
  const double largest_harmless = table.lines.empty() ? 3 * old.largest : 0;
  const auto cell = std::ranges::find_if(column.numbers, [&](double x) { return std::abs(x) > largest_harmless; });
  if (cell == column.numbers.end()) return;
  throw InputError(
      formatted(R"({}: "{}" is not in the unit of the table that the model was made on, which had {}. {})",
                cell_place(table, column, cell - column.numbers.begin()), written(sign, *cell),
                old.sign.empty() ? "plain numbers" : formatted(R"(values like "{}")", written(old.sign, old.largest)),
                table.lines.empty() ? "Give percentages as fractions." : "Write the column as that table did."));
}

// Seconds since 1970 may stand for dates. A spreadsheet's day numbers and 20240131 are far smaller than those.
void check_could_be_dates(const Table& table, const Column& column) {
  constexpr double least_likely_seconds = 1e8;
  if (column.is_date) return;
  const auto small =
      std::ranges::find_if(column.numbers, [](double value) { return std::abs(value) < least_likely_seconds; });
  if (small == column.numbers.end()) return;
  throw InputError(
      formatted("{}: {} is a plain number, but the model was made on dates or times. Write it like 2024-01-31.",
                cell_place(table, column, small - column.numbers.begin()), *small));
}

}  // namespace kernfit::io
