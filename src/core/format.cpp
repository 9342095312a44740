#define FMT_HEADER_ONLY
#include "core/format.hpp"

namespace kernfit {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

}  // namespace kernfit
