#include "io/workbook/number_formats.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "core/format.hpp"
#include "core/text.hpp"

namespace kernfit::io::xlsx {
namespace {

constexpr std::int64_t microseconds_a_day = 86'400'000'000;

// The signs of a code that stand for parts of the value, in lower case. [h] and its like become "[".
std::string placeholders_of(std::string_view code) {
  std::string signs;
  for (std::size_t at = 0; at < code.size(); ++at) {
    const char sign = code[at];
    if (sign == '"' || sign == '[') {
      const std::size_t end = std::min(code.find(sign == '"' ? '"' : ']', at + 1), code.size());
      const std::string_view inside = code.substr(at + 1, end - at - 1);
      if (sign == '[' && !inside.empty() && inside.find_first_not_of("hmsHMS") == std::string_view::npos) signs += '[';
      at = end;
    } else if (sign == '\\' || sign == '_' || sign == '*') {
      ++at;
    } else {
      signs += sign;
    }
  }
  return lower_case(signs);
}

std::string clock_text(std::int64_t microseconds) {
  const std::int64_t seconds = microseconds / 1'000'000;
  std::string text = formatted("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
  if (microseconds % 1'000'000 == 0) return text;
  text += formatted(".{:06}", microseconds % 1'000'000);
  return text.erase(text.find_last_not_of('0') + 1);
}

std::string duration_text(double days) {
  const std::int64_t microseconds = std::llround(std::abs(days) * microseconds_a_day);
  // The reader takes up to 9,999 hours.
  const std::int64_t whole_days = std::abs(days) < 400 ? 0 : microseconds / microseconds_a_day;
  return (days < 0 ? "-" : "") + (whole_days > 0 ? formatted("{} days ", whole_days) : "") +
         clock_text(microseconds - whole_days * microseconds_a_day);
}

std::string date_text(double serial, bool counts_from_1904, bool shows_time) {
  using namespace std::chrono;
  // Excel counts a 29 February 1900, which there was not.
  const int shift = !counts_from_1904 && serial >= 1 && serial < 60 ? 1 : 0;
  const sys_days epoch = counts_from_1904 ? 1904y / January / 1 : 1899y / December / 30;
  // Spreadsheets keep milliseconds, and the digits below are the rounding of a fraction of a day.
  const auto moment = epoch + days(shift) + milliseconds(std::llround(serial * 86'400'000));
  const year_month_day date(floor<days>(moment));
  const microseconds time = moment - floor<days>(moment);
  const std::string text = formatted("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
  return shows_time || time.count() > 0 ? text + ' ' + clock_text(time.count()) : text;
}

}  // namespace

NumberFormat NumberFormat::built_in(int id) {
  const auto is_in = [id](int first, int last) { return id >= first && id <= last; };
  // From 27 on, all but 45 to 47 are for East Asia and Thailand.
  if (is_in(9, 10) || is_in(67, 68)) return {Kind::percent};
  if (id == 46 || id == 79) return {Kind::duration};
  if (id == 22 || id == 77) return {Kind::date_time};
  if (is_in(18, 21) || is_in(32, 33) || is_in(45, 47) || is_in(75, 80)) return {Kind::time};
  if (is_in(14, 17) || is_in(27, 36) || is_in(50, 58) || is_in(71, 81)) return {Kind::date};
  return {};
}

NumberFormat NumberFormat::of_code(std::string_view code) {
  std::string signs = placeholders_of(code);
  // Later sections are for negative numbers, zero and text.
  signs.erase(std::min(signs.find(';'), signs.size()));
  const auto has = [&](const char* any) { return signs.find_first_of(any) != std::string::npos; };
  if (has("%")) return {Kind::percent};
  if (has("[")) return {Kind::duration};
  // Letters beside the places of digits are a unit, unless those are a second's decimals.
  const bool has_digits = has("#?") || (has("0") && signs.find("s.0") == std::string::npos);
  if (has_digits || signs.starts_with("standard"))
    return {.least_digits = code.find_first_not_of('0') == std::string_view::npos ? code.size() : 0};
  if (has("hs")) return {has("yd") ? Kind::date_time : Kind::time};
  return {has("ymd") ? Kind::date : Kind::plain};
}

std::string NumberFormat::text_of(double value, bool counts_from_1904) const {
  // From the year 1 to 9999.
  const bool could_be_date = value > -693'000 && value < 2'958'466;
  // A whole timestamp may be shown as its time alone. No stopwatch has run for 27 years.
  const bool has_day = kind == Kind::date_time || (kind == Kind::time && value >= 10'000);
  if (kind == Kind::percent) return formatted("{:.15g}%", value * 100);
  if (could_be_date && (has_day || kind == Kind::date)) return date_text(value, counts_from_1904, has_day);
  if (could_be_date && kind != Kind::plain) return duration_text(value);
  std::string text = number_text(value);
  // Excel's longest code has 255 letters.
  if (text.size() < least_digits && least_digits <= 255 && text.find_first_not_of("0123456789") == std::string::npos)
    text.insert(0, least_digits - text.size(), '0');
  return text;
}

}  // namespace kernfit::io::xlsx
