// A fixture that runs a test on the GPU and on each of the processor's instruction sets.
#pragma once

#include "runtime/isa.hpp"
#include "support/gpu.hpp"

namespace kernfit::testing {

class BackEndTest : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (!is_on_gpu()) {
      ::setenv("KERNFIT_ISA", GetParam().c_str(), 1);
      return;
    }
    KERNFIT_NEEDS_GPU();
  }
  void TearDown() override { ::unsetenv("KERNFIT_ISA"); }

  static bool is_on_gpu() { return GetParam() == "cuda"; }
  static Compute compute() { return {is_on_gpu() ? "cuda" : "cpu"}; }
};

inline std::vector<std::string> back_ends() {
  std::vector<std::string> names{"cuda"};
  for (const Isa isa : supported_isas()) names.emplace_back(isa_name(isa));
  return names;
}

}  // namespace kernfit::testing

#define KERNFIT_ON_EACH_BACK_END(suite) \
  INSTANTIATE_TEST_SUITE_P(, suite, ::testing::ValuesIn(back_ends()), [](const auto& test) { return test.param; })
