// The cycles that a date stands in, each of which becomes a feature of its own.
#pragma once

#include <array>
#include <cmath>

namespace kernfit::mlp {

struct Cycle {
  const char* name;
  double unit_seconds;
  // In units.
  double period;
  // Where 1970 began.
  double start;
  // Whether only whole units count.
  bool is_stepped;
  // A table that covers fewer periods cannot tell the cycle from a trend.
  double least_periods;

  // From 0 to the period.
  double place_of(double seconds) const {
    const double units = seconds / unit_seconds + start;
    const double place = units - period * std::floor(units / period);
    return is_stepped ? std::floor(place) : place;
  }
};

// Monday is day 0. The season is the day of a mean year, and so within two days of the calendar's.
inline constexpr std::array cycles{Cycle{"weekday", 86'400, 7, 3, true, 2},
                                   Cycle{"season", 86'400, 365.2425, 0, false, 0.9},
                                   Cycle{"hour", 3600, 24, 0, false, 2}};

}  // namespace kernfit::mlp
