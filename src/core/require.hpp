#pragma once

#include "core/format.hpp"
#include "kernfit/error.hpp"

namespace kernfit {

// The message is formatted only if it is thrown.
template <class Failure, class... Values>
void require(bool holds, fmt::format_string<const Values&...> pattern, const Values&... values) {
  if (!holds) throw Failure(format_arguments(pattern, fmt::make_format_args(values...)));
}

}  // namespace kernfit
