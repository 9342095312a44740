#include "grid/axis.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>

#include "core/format.hpp"
#include "core/text.hpp"
#include "kernfit/error.hpp"

namespace kernfit {
namespace {

// Whole numbers below this are exact in a double, and so are powers of ten with up to so many places.
constexpr double exact_whole = 0x1p53;
constexpr int most_places = 22;

// An even range as a ratio of whole numbers, so that one correctly rounded division gives each value.
class EvenSteps {
 public:
  explicit EvenSteps(const Axis& axis) : low_(axis.low), high_(axis.high), steps_(static_cast<double>(axis.count - 1)) {
    for (int places = 0; places <= most_places && divisor_ == 0; ++places) {
      const double scale = std::pow(10, places);
      const double low = std::round(low_ * scale);
      const double high = std::round(high_ * scale);
      if (std::max(std::abs(low), std::abs(high)) * steps_ >= exact_whole) break;
      if (low / scale != low_ || high / scale != high_ || std::fma(steps_, scale, -steps_ * scale) != 0) continue;
      low_ = low;
      high_ = high;
      divisor_ = steps_ * scale;
    }
  }

  double at(std::uint64_t position) const {
    const auto done = static_cast<double>(position);
    return divisor_ == 0 ? std::lerp(low_, high_, done / steps_) : (low_ * (steps_ - done) + high_ * done) / divisor_;
  }

 private:
  double low_;
  double high_;
  double steps_;
  double divisor_ = 0;
};

// Undoes the rounding of `pow` where the exact value is a short decimal, as at each decade.
double tidied(double value) {
  constexpr double digits = 5;
  const double places = digits - std::floor(std::log10(std::abs(value)));
  const double scale = std::pow(10, std::abs(places));
  if (std::abs(places) > most_places) return value;
  const double tidy = places < 0 ? std::round(value / scale) * scale : std::round(value * scale) / scale;
  return std::abs(tidy - value) <= 1e-14 * std::abs(value) ? tidy : value;
}

[[noreturn]] void reject(std::string_view axis, const std::string& problem) {
  throw OptionError(formatted("the axis {} {}", in_quotes(axis), problem));
}

double read_number(std::string_view axis, std::string_view text) {
  const std::string word = lower_case(trim(text));
  if (word == "inf" || word == "+inf" || word == "-inf") return word == "-inf" ? -INFINITY : INFINITY;
  if (const std::optional<double> number = text_number(word)) return *number;
  reject(axis,
         formatted("has {} where a number belongs. Write name=lo:hi:count, name=3 or name=1,2,5, with a point for "
                   "decimals.",
                   in_quotes(text)));
}

std::uint64_t read_count(std::string_view axis, std::string_view text) {
  std::uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error == std::errc() && end == text.data() + text.size() && count > 0) return count;
  const double number = text_number(text).value_or(0);
  if (number >= 1 && number < 0x1p64 && number == std::floor(number)) return static_cast<std::uint64_t>(number);
  reject(axis, formatted("has {} where a count of points, from 1 to 2^63, or \"log\" belongs.", in_quotes(text)));
}

void check_axis(const Axis& axis) {
  if (axis.name.empty()) throw OptionError("an axis has no name. Write name=lo:hi.");
  if (!std::ranges::all_of(axis.values, [](double value) { return std::isfinite(value); })) {
    reject(axis.name, "lists a value that is not finite.");
  }
  if (!axis.values.empty()) return;
  if (std::isnan(axis.low) || std::isnan(axis.high) || (axis.low == axis.high && std::isinf(axis.low))) {
    reject(axis.name, "has an end that is not a number.");
  }
  if (axis.log && !(axis.low > 0 && axis.high > 0) && !(axis.low < 0 && axis.high < 0)) {
    reject(axis.name, "is logarithmic, so its ends must both be above zero or both below.");
  }
  if (axis.count == 1 && axis.low != axis.high) {
    reject(axis.name, "cannot hold both its ends in one point. Give a count of 2 or more, or fix it with name=value.");
  }
}

}  // namespace

Axis Axis::parse(std::string_view text) {
  const std::size_t equals = text.rfind('=');
  if (equals == std::string_view::npos)
    reject(text, "needs a name and values: name=lo:hi:count, name=3 or name=1,2,5.");
  std::string_view name = trim(text.substr(0, equals));
  if (name.size() > 2 && name.front() == '`' && name.back() == '`') name = name.substr(1, name.size() - 2);
  Axis axis{std::string(name)};
  const std::vector<std::string> parts = split(text.substr(equals + 1), ':');
  if (parts.size() == 1) {
    for (const std::string& value : split(parts[0], ',')) axis.values.push_back(read_number(text, value));
  } else {
    axis.low = read_number(text, parts[0]);
    axis.high = read_number(text, parts[1]);
  }
  for (std::size_t index = 2; index < parts.size(); ++index) {
    const std::string part = lower_case(trim(parts[index]));
    if (part == "log" ? axis.log : axis.count > 0) reject(text, "has too many parts. Write name=lo:hi:count:log.");
    if (part == "log") axis.log = true;
    if (part != "log") axis.count = read_count(text, part);
  }
  check_axis(axis);
  return axis;
}

Axis Axis::unbounded(std::string name) { return {std::move(name), -INFINITY, INFINITY}; }

double Axis::at(std::uint64_t position) const {
  if (position >= size()) reject(name, formatted("has no position {}: its size is {}.", position, size()));
  return grid::values_from(*this, position, 1)[0];
}

namespace grid {

void check_axes(const std::vector<Axis>& axes) {
  if (axes.size() > most_axes)
    throw OptionError(formatted("there are {} axes, and the most allowed is {}.", axes.size(), most_axes));
  std::set<std::string_view> names;
  for (const Axis& axis : axes) {
    check_axis(axis);
    if (!names.insert(axis.name).second) reject(axis.name, "is given twice.");
  }
}

bool is_discrete(const Axis& axis) { return !axis.values.empty() || axis.low == axis.high; }

double least(const Axis& axis) {
  return axis.values.empty() ? std::min(axis.low, axis.high) : std::ranges::min(axis.values);
}

double most(const Axis& axis) {
  return axis.values.empty() ? std::max(axis.low, axis.high) : std::ranges::max(axis.values);
}

double value_along(const Axis& axis, double fraction) {
  if (!axis.values.empty()) {
    const auto position = static_cast<std::size_t>(fraction * static_cast<double>(axis.values.size()));
    return axis.values[std::min(position, axis.values.size() - 1)];
  }
  if (!axis.log || fraction == 0 || fraction == 1) return std::lerp(axis.low, axis.high, fraction);
  const double exponent = std::lerp(std::log10(std::abs(axis.low)), std::log10(std::abs(axis.high)), fraction);
  return std::clamp(std::copysign(std::pow(10, exponent), axis.low), least(axis), most(axis));
}

double fraction_along(const Axis& axis, double value) {
  if (!axis.values.empty()) {
    const auto position = std::ranges::find(axis.values, value) - axis.values.begin();
    return (static_cast<double>(position) + 0.5) / static_cast<double>(axis.values.size());
  }
  if (axis.low == axis.high) return 0;
  const auto warp = [&](double plain) { return axis.log ? std::log(std::abs(plain)) : plain / 2; };
  return (warp(value) - warp(axis.low)) / (warp(axis.high) - warp(axis.low));
}

std::vector<double> values_from(const Axis& axis, std::uint64_t first, std::size_t count) {
  if (!axis.values.empty()) return {&axis.values[first], &axis.values[first] + count};
  std::vector<double> values(count, axis.low);
  if (axis.low == axis.high) return values;
  const EvenSteps even(axis);
  const std::uint64_t last = axis.count - 1;
  for (std::uint64_t position = first; position < first + count; ++position) {
    double& value = values[position - first];
    if (!axis.log) {
      value = even.at(position);
    } else {
      value = value_along(axis, static_cast<double>(position) / static_cast<double>(last));
      if (position != 0 && position != last) value = std::clamp(tidied(value), least(axis), most(axis));
    }
  }
  return values;
}

}  // namespace grid
}  // namespace kernfit
