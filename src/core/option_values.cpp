#include "core/option_values.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "core/format.hpp"
#include "core/text.hpp"
#include "kernfit/error.hpp"

namespace kernfit {

double parse_number(const std::string& flag, const std::string& text) {
  if (const std::optional<double> number = text_number(trim(text))) return *number;
  throw OptionError(formatted("{} takes a number, not {}.", flag, in_quotes(text)));
}

std::uint64_t parse_count(const std::string& flag, const std::string& text, std::uint64_t most) {
  std::uint64_t count = 0;
  const std::string_view digits = trim(text);
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), count);
  if (error == std::errc() && end == digits.data() + digits.size() && count <= most) return count;
  throw OptionError(formatted("{} takes a whole number from 0 to {}, not {}.", flag, most, in_quotes(text)));
}

int parse_int(const std::string& flag, const std::string& text) {
  constexpr int most = std::numeric_limits<int>::max();
  const double number = text_number(trim(text)).value_or(NAN);
  if (number == std::floor(number) && std::abs(number) <= most) return static_cast<int>(number);
  throw OptionError(formatted("{} takes a whole number up to {}, not {}.", flag, most, in_quotes(text)));
}

std::size_t parse_choice(const std::string& flag, const std::string& text, const std::vector<std::string>& names) {
  std::string spelled = lower_case(text);
  std::ranges::replace(spelled, '_', '-');
  const auto found = std::ranges::find(names, spelled);
  if (found != names.end()) return found - names.begin();
  throw OptionError(formatted("{} takes {}, not {}.", flag, joined(names, "|"), in_quotes(text)));
}

}  // namespace kernfit
