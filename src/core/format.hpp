// fmt's formatting, compiled in one file. Used header-only in each file, it would double the time of a build.
#pragma once

// Without this, a debug build would need fmt's own library for its assertions.
#define FMT_ASSERT(condition, message) static_cast<void>(0)
#include <fmt/core.h>

#include <string>

namespace kernfit {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments);

template <class... Values>
std::string formatted(fmt::format_string<const Values&...> pattern, const Values&... values) {
  return format_arguments(pattern, fmt::make_format_args(values...));
}

template <class Items>
std::string joined(const Items& items, const char* separator) {
  std::string text;
  const char* before = "";
  for (const auto& item : items) {
    text += formatted("{}{}", before, item);
    before = separator;
  }
  return text;
}

}  // namespace kernfit
