#include "io/cell_numbers.hpp"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <string>

#include "core/text.hpp"
#include "io/plain_number.hpp"

namespace kernfit::io {
namespace {

using Alternatives = std::initializer_list<std::string_view>;

const Alternatives minus_signs{"-", "\u2212", "\u2013", "\uFF0D"};
const Alternatives currency_signs{"$", "US$", "R$", "\u20AC", "\u00A3", "\u00A5", "\u20B9", "\u20A9", "\u20BD"};
const Alternatives spaces{" ", "\u00A0", "\u202F", "\u2009"};
const Alternatives apostrophes{"'", "\u2019"};

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

// Removes whichever of `spellings` is at the front of `text`, and returns it.
std::string_view take_front(std::string_view& text, Alternatives spellings) {
  for (const std::string_view spelling : spellings) {
    // The first letter nearly always settles it, and saves a call.
    if (!text.starts_with(spelling.front()) || !text.starts_with(spelling)) continue;
    text.remove_prefix(spelling.size());
    return spelling;
  }
  return {};
}

bool take(std::string_view& text, Alternatives spellings) { return !take_front(text, spellings).empty(); }

// Moves the digits at the front of `text` to the end of `plain`, and counts them.
std::size_t take_digits(std::string_view& text, std::string& plain) {
  constexpr std::string_view full_width = "\xEF\xBC";  // Then 0x90 to 0x99 for the digits of East Asian keyboards.
  const std::size_t before = plain.size();
  while (!text.empty()) {
    const bool wide = text.size() > 2 && text.starts_with(full_width);
    const char digit = wide ? static_cast<char>(static_cast<unsigned char>(text[2]) - 0x60) : text.front();
    if (!is_digit(digit)) break;
    plain += digit;
    text.remove_prefix(wide ? 3 : 1);
  }
  return plain.size() - before;
}

// Takes the groups of three digits that follow the first of a number. Returns whether there were any.
bool take_thousands(std::string_view& text, char decimal, std::string& plain) {
  std::string_view ahead = text;
  std::string_view separator = take_front(ahead, {decimal == '.' ? "," : "."});
  if (separator.empty()) separator = take_front(ahead, spaces);
  if (separator.empty()) separator = take_front(ahead, apostrophes);
  const std::size_t before = text.size();
  while (!separator.empty() && text.starts_with(separator)) {
    const std::string_view group = text.substr(separator.size(), 4);
    if (std::ranges::find_if_not(group, is_digit) - group.begin() != 3) break;
    text.remove_prefix(separator.size());
    take_digits(text, plain);
  }
  return text.size() < before;
}

bool take_magnitude(std::string_view& text, char decimal, CellNumber& number) {
  std::string plain;
  const std::size_t leading = take_digits(text, plain);
  if (leading >= 1 && leading <= 3 && !plain.starts_with('0')) {
    number.has_thousands = take_thousands(text, decimal, plain);
  }
  const bool has_mark = decimal == '.' ? take(text, {".", "\uFF0E"}) : take(text, {","});
  if (has_mark) {
    plain += '.';
    take_digits(text, plain);
  }
  // Fortran writes 1.5D+03, but 1D3 is more likely a code.
  if (take(text, {"e", "E"}) || (has_mark && take(text, {"d", "D"}))) {
    plain += 'e';
    if (!take(text, {"+"}) && take(text, minus_signs)) plain += '-';
    take_digits(text, plain);
  }
  return !plain.empty() && parse_plain_number(plain, '.', number.value) == plain.size();
}

bool is_one_of(std::string_view cell, Alternatives spellings) {
  return std::ranges::find(spellings, cell) != spellings.end();
}

}  // namespace

std::optional<CellNumber> parse_number(std::string_view cell, char decimal) {
  CellNumber number;
  if (cell.empty()) return std::nullopt;
  if (parse_plain_number(cell, decimal, number.value) == cell.size()) {
    return std::isnan(number.value) ? std::nullopt : std::optional(number);
  }

  const auto take_currency = [&] {
    if (number.unit.empty()) number.unit = take_front(cell, currency_signs);
    if (!number.unit.empty()) take(cell, spaces);
  };
  take_currency();
  const bool bracketed = take(cell, {"("});
  const bool has_minus = !bracketed && !take(cell, {"+"}) && take(cell, minus_signs);
  take_currency();
  if (!take_magnitude(cell, decimal, number)) return std::nullopt;
  const bool minus_follows = !bracketed && !has_minus && take(cell, {"-"});
  take(cell, spaces);
  if (number.unit.empty()) number.unit = take_front(cell, {"%"});
  take_currency();
  if ((bracketed && !take(cell, {")"})) || !cell.empty()) return std::nullopt;

  number.has_ledger_sign = bracketed || minus_follows;
  if (has_minus || number.has_ledger_sign) number.value = -number.value;
  if (number.unit == "%") number.value /= 100;
  return number;
}

void DecimalVotes::add(std::string_view cell) {
  if (cell.find_first_of(".,") == std::string_view::npos) return;
  const bool with_point = parse_number(cell, '.').has_value();
  const bool with_comma = parse_number(cell, ',').has_value();
  const bool has_comma = cell.find(',') != std::string_view::npos;
  if (with_point && !with_comma) ++point;
  // Points alone never speak for a decimal comma: 192.168.100.200 is an address.
  if (with_comma && !with_point && has_comma) ++comma;
  if (with_comma && with_point) ++(has_comma ? doubtful_comma : doubtful_point);
}

bool is_missing_mark(std::string_view cell) {
  // Letter case counts: Na is sodium and Nan a name.
  return is_one_of(cell, {"", "NA", "N/A", "n/a", "NaN", "nan", "?", "null", "NULL", "#N/A", "<NA>", "NaT", "\\N"});
}

bool is_missing_number(std::string_view cell) {
  constexpr std::size_t longest = 9;
  if (cell.size() > longest || cell == "Na") return false;
  return is_missing_mark(cell) ||
         is_one_of(lower_case(cell),
                   {"na",      "n/a",     "n.a.",    "nan",   "-nan",   "+nan",   "-nan(ind)", "null",
                    "none",    "nil",     "missing", ".",     "-",      "--",     "\u2013",    "\u2014",
                    "#div/0!", "#value!", "#ref!",   "#num!", "#name?", "#null!", "#na",       "#nv"});
}

bool resembles_number(std::string_view cell) {
  if (!take(cell, {"+"})) take(cell, minus_signs);
  return cell.find_first_not_of("0123456789., ") == std::string_view::npos && std::ranges::any_of(cell, is_digit);
}

}  // namespace kernfit::io
