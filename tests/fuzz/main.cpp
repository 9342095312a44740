#include <cstdint>
#include <cstdlib>

#include "fuzz/targets.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const char* const target = std::getenv("KERNFIT_FUZZ_TARGET");
  kernfit::require<std::logic_error>(target != nullptr, "set KERNFIT_FUZZ_TARGET, or use scripts/fuzz");
  kernfit::fuzz::run(target, {data, data + size});
  return 0;
}
