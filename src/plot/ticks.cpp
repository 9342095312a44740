#include "plot/ticks.hpp"

#include <algorithm>
#include <chrono>
#include <functional>

#include "core/format.hpp"
#include "plot/scale.hpp"
#include "plot/svg.hpp"

namespace kernfit::plot {
namespace {

using Ticks = std::vector<Tick>;
// Whether there is room for them all.
using Fits = std::function<bool(const Ticks&)>;

constexpr double day_seconds = 86400;
// More than any axis has room for.
constexpr double most_ticks = 40;

// 2.5e-7, with no needless zero or sign.
std::string scientific(double value, int digits = 6) {
  if (value == 0) return "0";
  const std::string text = formatted("{:.{}e}", value, digits - 1);
  const std::size_t mark = text.find('e');
  const std::size_t end = text.find_last_not_of('0', mark - 1);
  return text.substr(0, text[end] == '.' ? end : end + 1) + formatted("e{}", std::stoi(text.substr(mark + 1)));
}

bool is_everyday(double value) { return value == 0 || (std::abs(value) > 0.9e-4 && std::abs(value) < 0.9e6); }

Numbers multiples(double low, double high, double step) {
  Numbers values;
  const double first = std::ceil(low / step);
  for (int at = 0; (first + at) * step <= high && at <= most_ticks; ++at) values.push_back((first + at) * step + 0.0);
  return values;
}

Ticks even_ticks(double low, double high, bool is_whole, const Fits& fits) {
  const double size = std::max(std::abs(low), std::abs(high));
  const double rough = std::max({high / most_ticks - low / most_ticks, is_whole ? 1.0 : 0.0, 1e-305});
  Ticks ticks;
  for (int rung = 0; rung < 12; ++rung) {
    const int decade = static_cast<int>(std::floor(std::log10(rough))) + rung / 3;
    const double step = std::array{1, 2, 5}.at(rung % 3) * std::pow(10, decade);
    if (step < rough) continue;
    const int digits = static_cast<int>(std::clamp(std::log10(size / step) + 3, 3.0, 16.0));
    const bool is_plain = decade >= -4 && size < (digits > 6 ? 1e15 : 1e7);
    Ticks coarser;
    for (const double value : multiples(low, high, step)) {
      coarser.push_back(
          {value, is_plain ? formatted("{:.{}f}", value, std::max(-decade, 0)) : scientific(value, digits)});
    }
    // One label gives no scale. The ends of a short axis have room for two, and for zero between them.
    if (coarser.size() < 2 && ticks.size() >= 2) {
      const bool has_middle = ticks.size() > 2 && ticks.size() % 2 == 1;
      Ticks three{ticks.front(), ticks[ticks.size() / 2], ticks.back()};
      return has_middle && fits(three) ? three : Ticks{ticks.front(), ticks.back()};
    }
    ticks = std::move(coarser);
    if (fits(ticks)) break;
  }
  return ticks;
}

// The digits times every so many powers of ten, on both sides of any linear part.
Ticks decade_ticks(const Scale& scale, const Numbers& digits, int stride) {
  const bool has_zero = scale.linear_below > 0 && scale.low <= 0 && scale.high >= 0;
  const auto first = static_cast<int>(std::floor(std::log10(scale.linear_below > 0 ? scale.linear_below : scale.low)));
  const double last = std::log10(std::max(std::abs(scale.low), std::abs(scale.high)));
  Ticks ticks;
  if (has_zero) ticks.push_back({0, "0"});
  for (int decade = first; decade <= last; ++decade) {
    if (decade % stride != 0) continue;
    for (const double digit : digits) {
      for (const double value : {digit * std::pow(10, decade), -digit * std::pow(10, decade)}) {
        if (value >= scale.low && value <= scale.high) ticks.push_back({value, short_number(value)});
      }
    }
  }
  // 1e5 beside 1e6, and not 100000.
  const bool are_everyday = std::ranges::all_of(ticks, is_everyday, &Tick::value);
  for (Tick& tick : ticks) {
    if (!are_everyday && std::abs(std::log10(std::abs(tick.value))) > 2.1) tick.label = scientific(tick.value);
  }
  std::ranges::sort(ticks, {}, &Tick::value);
  return ticks;
}

Ticks log_ticks(const Scale& scale, const Fits& fits) {
  const double decades = warp(scale, scale.high) - warp(scale, scale.low);
  if (decades < 1) return even_ticks(scale.low, scale.high, scale.is_whole, fits);
  for (const Numbers& digits : {Numbers{1, 2, 5}, Numbers{1, 3}}) {
    if (Ticks ticks = decade_ticks(scale, digits, 1); decades < 3.5 && fits(ticks)) return ticks;
  }
  for (const int stride : {1, 2, 3, 5, 10, 20, 50, 100}) {
    Ticks ticks = decade_ticks(scale, {1}, stride);
    // The ends of the linear part are nearer to zero than the decades are to each other.
    const auto is_near_zero = [&](const Tick& tick) {
      return tick.value != 0 && std::abs(warp(scale, tick.value)) < stride;
    };
    if (scale.linear_below > 0 && !fits(ticks)) std::erase_if(ticks, is_near_zero);
    if (fits(ticks)) return ticks;
  }
  return decade_ticks(scale, {1}, 200);
}

std::chrono::year_month_day date_at(double seconds) {
  return std::chrono::sys_days(std::chrono::days(static_cast<int>(std::floor(seconds / day_seconds))));
}

std::string date_text(double seconds) {
  const std::chrono::year_month_day date = date_at(seconds);
  return formatted("{:04}-{:02}-{:02}", static_cast<int>(date.year()), static_cast<unsigned>(date.month()),
                   static_cast<unsigned>(date.day()));
}

// Midnight shows its date, or else the first tick does.
Ticks clock_ticks(const Scale& scale, double step) {
  // Such values are times of day or durations.
  const bool has_dates = std::abs(scale.high) > 10 * day_seconds;
  bool shows_date = false;
  Ticks ticks;
  for (const double value : multiples(scale.low, scale.high, step)) {
    const auto time =
        static_cast<int>(has_dates || value < 0 ? value - day_seconds * std::floor(value / day_seconds) : value);
    std::string label = formatted("{:02}:{:02}", time / 3600, time / 60 % 60);
    if (step < 60) label += formatted(":{:02}", time % 60);
    shows_date |= time == 0;
    ticks.push_back({value, has_dates && time == 0 ? date_text(value) : label});
  }
  if (has_dates && !shows_date && !ticks.empty()) ticks[0].label = date_text(ticks[0].value) + " " + ticks[0].label;
  return ticks;
}

Ticks month_ticks(const Scale& scale, int step) {
  using namespace std::chrono;
  const auto month_of = [](double seconds) {
    const year_month_day date = date_at(seconds);
    return 12.0 * static_cast<int>(date.year()) + static_cast<unsigned>(date.month()) - 1;
  };
  Ticks ticks;
  for (const double count : multiples(month_of(scale.low) + 1, month_of(scale.high), step)) {
    const sys_days start = year(0) / January / 1 + months(static_cast<int>(count));
    const double value = day_seconds * static_cast<double>(start.time_since_epoch().count());
    ticks.push_back({value, date_text(value).substr(0, step < 12 ? 7 : 4)});
  }
  return ticks;
}

Ticks date_ticks(const Scale& scale, const Fits& fits) {
  const double span = scale.high - scale.low;
  // The years 1 to 9999.
  if (span > 2 && scale.low > -6.2e10 && scale.high < 2.5e11) {
    for (const double step : {1,    2,    5,    10,    15,    30,    60,    120,       300,       600,       900,
                              1800, 3600, 7200, 10800, 21600, 43200, 86400, 2 * 86400, 7 * 86400, 14 * 86400}) {
      if (Ticks ticks = clock_ticks(scale, step); span < most_ticks * step && fits(ticks)) return ticks;
    }
    for (const int step : {1, 2, 3, 6, 12, 24, 60, 120, 240, 600, 1200, 2400, 6000, 12000}) {
      if (Ticks ticks = month_ticks(scale, step); span < most_ticks * step * 28 * day_seconds && fits(ticks))
        return ticks;
    }
  }
  return even_ticks(scale.low, scale.high, false, fits);
}

// `room` gives the pixels that a label needs along the axis.
Ticks ticks_of(const Scale& scale, double length, const std::function<double(const std::string&)>& room) {
  if (!scale.names.empty()) return scale.names;
  const Ruler ruler(scale);
  const Fits fits = [&](const Ticks& ticks) {
    return std::ranges::adjacent_find(ticks, [&](const Tick& one, const Tick& next) {
             return 2 * length * std::abs(ruler(next.value) - ruler(one.value)) < room(one.label) + room(next.label);
           }) == ticks.end();
  };
  if (scale.is_log) return log_ticks(scale, fits);
  if (scale.is_date) return date_ticks(scale, fits);
  return even_ticks(std::min(scale.low, scale.high), std::max(scale.low, scale.high), scale.is_whole, fits);
}

}  // namespace

std::string short_number(double value) { return is_everyday(value) ? formatted("{:g}", value) : scientific(value); }

std::vector<Tick> level_ticks(const Scale& scale, double length) {
  if (scale.is_slanted) return ticks_of(scale, length, [](const std::string&) { return 22.0; });
  return ticks_of(scale, length,
                  [&](const std::string& label) { return std::max(text_width(label) + 12, length / 14); });
}

std::vector<Tick> upright_ticks(const Scale& scale, double length) {
  return ticks_of(scale, length, [&](const std::string&) { return std::clamp(length / 8, 16.0, 30.0); });
}

Scale named_scale(std::string label, const std::vector<std::string>& names) {
  constexpr std::size_t most_names = 20;
  constexpr double widest = 130;
  Scale scale{.label = std::move(label), .low = -0.5, .high = static_cast<double>(names.size()) - 0.5};
  for (std::size_t at = 0; at < names.size(); at += 1 + (names.size() - 1) / most_names)
    scale.names.push_back({static_cast<double>(at), elided(names[at], widest)});
  return scale;
}

}  // namespace kernfit::plot
