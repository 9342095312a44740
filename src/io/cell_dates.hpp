// Dates and times in cells.
#pragma once

#include <optional>
#include <string_view>

namespace kernfit::io {

// Seconds since 1970 (UTC) under each reading of a date such as 01/02/2024. A reading that gives no date is NaN.
// The two are equal where the spelling leaves no doubt.
struct CellDate {
  double day_first;
  double month_first;
  bool lacks_century = false;
};

// The date, the date and time, or the time (h:mm:ss) that all of `cell` spells. A time without a zone is UTC.
std::optional<CellDate> parse_date(std::string_view cell);

}  // namespace kernfit::io
