#include "io/cell_dates.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <string>

#include "core/text.hpp"

namespace kernfit::io {
namespace {

constexpr double no_date = NAN;

// A run of digits, or the name of a month.
struct Field {
  int value = 0;
  std::size_t digits = 0;
  bool is_month_name = false;

  bool is_day_or_month() const { return digits == 1 || digits == 2; }
};

bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

bool starts_with_digit(std::string_view text) { return !text.empty() && text.front() >= '0' && text.front() <= '9'; }

Field take_digits(std::string_view& text, std::size_t most) {
  Field field;
  for (; field.digits < most && starts_with_digit(text); text.remove_prefix(1), ++field.digits) {
    field.value = field.value * 10 + (text.front() - '0');
  }
  return field;
}

// Takes three letters or more of one of the `names`, and returns its number from 1. Otherwise returns 0.
int take_name(std::string_view& text, std::initializer_list<std::string_view> names) {
  const std::string word = lower_case(text.substr(0, std::min<std::size_t>(text.find_first_of(" -/.,0123456789"), 10)));
  const auto* found = std::ranges::find_if(names, [&](std::string_view name) { return name.starts_with(word); });
  if (word.size() < 3 || found == names.end()) return 0;
  text.remove_prefix(word.size());
  return static_cast<int>(found - names.begin()) + 1;
}

Field take_field(std::string_view& text) {
  if (starts_with_digit(text)) return take_digits(text, 4);
  const int month = take_name(text, {"january", "february", "march", "april", "may", "june", "july", "august",
                                     "september", "october", "november", "december"});
  return {.value = month, .is_month_name = month > 0};
}

char take_separator(std::string_view& text) {
  if (take(text, ", ") || take(text, ". ")) return ' ';
  if (text.find_first_of(" -/.") != 0) return 0;
  const char separator = text.front();
  text.remove_prefix(1);
  return separator;
}

double midnight(Field year, Field month, Field day) {
  if ((year.digits != 2 && year.digits != 4) || !day.is_day_or_month()) return no_date;
  if (!month.is_month_name && !month.is_day_or_month()) return no_date;
  const int century = year.digits == 4 ? 0 : year.value < 69 ? 2000 : 1900;  // As POSIX has it.
  const auto date = std::chrono::year(century + year.value) / month.value / day.value;
  return date.ok() ? 86400.0 * static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count()) : no_date;
}

CellDate certain(double seconds) { return {seconds, seconds}; }

CellDate day_of(Field first, Field second, Field third, char separator) {
  if (first.is_month_name) return certain(midnight(third, first, second));
  if ((separator == ' ' || separator == 0) && !second.is_month_name) return certain(no_date);
  if (first.digits == 4) return certain(midnight(first, second, third));
  if (second.is_month_name) return certain(midnight(third, second, first));
  // 1.2.10 is a version, and 10-11-12 could be anything.
  const bool padded = first.digits == 2 && second.digits == 2;
  if (third.digits != 4 && (separator == '-' || (separator == '.' && !padded))) return certain(no_date);
  // No country puts the month first when it writes points.
  if (separator == '.') return certain(midnight(third, second, first));
  return {midnight(third, second, first), midnight(third, first, second)};
}

CellDate take_day(std::string_view& text) {
  if (take_name(text, {"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}) > 0)
    text.remove_prefix(std::min(text.find_first_not_of(" ,."), text.size()));
  const Field first = take_field(text);
  const char separator = take_separator(text);
  if (separator == 0 && first.is_month_name) return certain(no_date);
  take(text, separator == ' ' ? " " : "");
  const Field second = take_field(text);
  const bool is_month = text.empty() && separator == '-' && first.digits == 4 && second.digits == 2;
  if (is_month) return certain(first.value >= 1800 && first.value < 2200 ? midnight(first, second, {1, 1}) : no_date);
  if (take_separator(text) != separator) return certain(no_date);
  // C's ctime puts the year after the time.
  const bool ends_in_year = first.is_month_name && text.size() > 12 && text[2] == ':' && text[text.size() - 5] == ' ';
  std::string_view year = ends_in_year ? text.substr(text.size() - 4) : std::string_view();
  const Field third = take_field(ends_in_year ? year : text);
  if (ends_in_year) text = {text.data() - 1, text.size() - 4};
  CellDate date = day_of(first, second, third, separator);
  date.lacks_century = first.digits != 4 && third.digits != 4;
  return date;
}

// Seconds ahead of UTC.
double zone_offset(std::string_view text) {
  take(text, " ");
  if (!take(text, "Z") && !take(text, "UTC")) take(text, "GMT");
  if (text.empty()) return 0;
  const int sign = take(text, "+") ? 1 : take(text, "-") ? -1 : 0;
  const Field hours = take_digits(text, 2);
  take(text, ":");
  const Field minutes = take_digits(text, 2);
  if (sign == 0 || hours.digits == 0 || hours.value > 14 || minutes.value > 59 || !text.empty()) return no_date;
  return sign * (hours.value * 3600 + minutes.value * 60);
}

double time_of_day(std::string_view text, int most_hours = 24) {
  Field hours = take_digits(text, 4);
  if (hours.digits == 0 || !take(text, ":")) return no_date;
  const Field minutes = take_digits(text, 2);
  const Field seconds = take(text, ":") ? take_digits(text, 2) : Field{.digits = 2};
  double fraction = 0;
  if (take(text, ".") || take(text, ",")) {
    const Field decimals = take_digits(text, 9);
    fraction = decimals.value / std::pow(10.0, decimals.digits);
  }
  take(text, " ");
  const bool afternoon = take(text, "PM") || take(text, "pm");
  if (afternoon || take(text, "AM") || take(text, "am")) {
    if (hours.value > 12) return no_date;
    hours.value = hours.value % 12 + (afternoon ? 12 : 0);
  }
  if (minutes.digits != 2 || seconds.digits != 2 || hours.value > most_hours || minutes.value > 59 ||
      seconds.value > 60) {
    return no_date;
  }
  return hours.value * 3600 + minutes.value * 60 + seconds.value + fraction - zone_offset(text);
}

}  // namespace

std::optional<CellDate> parse_date(std::string_view cell) {
  CellDate date{};
  std::string_view rest = cell;
  const Field count = take_digits(rest, 5);
  if (count.digits > 0 && rest.starts_with(':')) {
    // 10:30 could be hours, minutes or a ratio. A stopwatch goes past 24 hours.
    date = certain(std::ranges::count(cell, ':') >= 2 ? time_of_day(cell, 9999) : no_date);
  } else if (count.digits > 0 && (take(rest, " days") || take(rest, " day,"))) {
    // As pandas and Python write a span of time.
    take(rest, ",");
    date = certain(86400.0 * count.value + (rest.empty() ? no_date : time_of_day(trim(rest))));
  } else {
    date = take_day(cell);
    if (!cell.empty()) {
      const double time = take(cell, "T") || take(cell, " ") || take(cell, ", ") ? time_of_day(trim(cell)) : no_date;
      date = {date.day_first + time, date.month_first + time, date.lacks_century};
    }
  }
  return std::isnan(date.day_first) && std::isnan(date.month_first) ? std::nullopt : std::optional(date);
}

}  // namespace kernfit::io
