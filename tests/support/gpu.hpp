#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <string_view>

#include "kernfit/device.hpp"

namespace kernfit::testing {

inline bool gpu_is_required() {
  const char* setting = std::getenv("KERNFIT_REQUIRE_GPU");
  return setting != nullptr && std::string_view(setting) == "1";
}

}  // namespace kernfit::testing

// Without a GPU the test is skipped, or fails under KERNFIT_REQUIRE_GPU=1.
#define KERNFIT_NEEDS_GPU()                                                   \
  if (const auto devices = kernfit::list_devices(); devices.gpus.empty()) {   \
    if (kernfit::testing::gpu_is_required()) FAIL() << devices.no_gpu_reason; \
    GTEST_SKIP() << devices.no_gpu_reason;                                    \
  }                                                                           \
  static_assert(true)

// For a test whose size is the point, and which would take minutes under the sanitizers.
#define KERNFIT_NEEDS_OPTIMISED_BUILD() \
  if (!kernfit::testing::is_optimised) GTEST_SKIP() << "this build is not optimised"

namespace kernfit::testing {

// Code runs about 50 times slower under the sanitizers, so a long test takes a smaller problem there.
#ifdef NDEBUG
constexpr bool is_optimised = true;
#else
constexpr bool is_optimised = false;
#endif

// Its parameter is the name of a device.
class DeviceTest : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "cpu") return;
    KERNFIT_NEEDS_GPU();
  }
};

}  // namespace kernfit::testing

#define KERNFIT_ON_EACH_DEVICE(suite) \
  INSTANTIATE_TEST_SUITE_P(, suite, ::testing::Values("cpu", "cuda"), [](const auto& test) { return test.param; })
