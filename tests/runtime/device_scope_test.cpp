#include "runtime/cuda/device_scope.hpp"

#include <array>
#include <optional>
#include <thread>

#include "kernfit/kernfit.hpp"
#include "mlp/tables.hpp"
#include "support/gpu.hpp"
#include "support/scratch.hpp"

namespace kernfit::testing {
namespace {

// A driver with two GPUs, whose contexts are the addresses of their numbers.
class TwoGpus : public ::testing::Test {
 protected:
  static CUctx_st* context(int device) { return reinterpret_cast<CUctx_st*>(&numbers.at(device)); }
  void SetUp() override { stack = opened = {}; }

  static inline std::array numbers{0, 1};
  static inline std::vector<CUctx_st*> stack;
  static inline std::vector<CUctx_st*> opened;
  cuda::ContextDriver driver{
      .get_device = [](int* device, int index) { return (*device = index) < 2 ? 0 : 101; },
      .retain_primary = [](CUctx_st** primary,
                           int device) { return *primary = opened.emplace_back(context(device)), 0; },
      .get_current = [](CUctx_st** current) { return *current = stack.empty() ? nullptr : stack.back(), 0; },
      .get_current_device = [](int* device) { return *device = *reinterpret_cast<int*>(stack.back()), 0; },
      .push = [](CUctx_st* pushed) { return stack.push_back(pushed), 0; },
      .pop = [](CUctx_st**) { return stack.pop_back(), 0; },
      .error_text = [](int, const char** text) { return *text = "invalid device ordinal", 0; }};
};

TEST_F(TwoGpus, AScopeForTheSecondOpensNothingOnTheFirst) {
  for (int turn = 0; turn < 2; ++turn) {
    std::optional<cuda::DeviceScope> earlier(std::in_place, 1, driver);
    const cuda::DeviceScope later(1, driver);
    earlier.reset();
    EXPECT_EQ(stack, std::vector{context(1)});
  }
  EXPECT_TRUE(stack.empty());
  EXPECT_EQ(opened, std::vector{context(1)});
}

TEST_F(TwoGpus, AScopeRestoresTheCallersContext) {
  stack = {context(0)};
  {
    const cuda::DeviceScope scope(1, driver);
    EXPECT_EQ(stack.back(), context(1));
  }
  EXPECT_TRUE(fails_with<DeviceError>("invalid device ordinal", [&] { const cuda::DeviceScope scope(2, driver); }));
  EXPECT_EQ(stack, std::vector{context(0)});
}

// A call to the runtime outside a scope would make GPU 0's context current. So one GPU is enough to show that there are
// none.
TEST(GpuContexts, NoJobLeavesOneCurrent) {
  KERNFIT_NEEDS_GPU();
  const int last = list_devices().gpus.back().index;
  const Compute compute{"cuda:" + std::to_string(last)};
  const auto leaves_context = [](const std::function<void()>& job) {
    CUctx_st* current = nullptr;
    std::thread([&] {
      EXPECT_NO_THROW(job());
      EXPECT_EQ(cuda::ContextDriver::installed().get_current(&current), 0);
    }).join();
    return current != nullptr;
  };
  const Table table = make_table(50, curved);
  EXPECT_FALSE(leaves_context([&] {
    train(table, {.target = "y", .nets = 1, .epochs = 1, .compute = compute})
        .model.predict(table, {.compute = compute});
  }));

  Table line;
  line.columns = {Column::of_numbers("x", {1, 2, 3, 4}), Column::of_numbers("y", {2.7, 7.4, 20, 55})};
  const Formula formula("y ~ a*exp(b*x)");
  for (const std::string steps : {"", ":100"}) {
    EXPECT_FALSE(leaves_context([&] {
      fit(line, formula, {Axis::parse("a=0:2" + steps), Axis::parse("b=0:2" + steps)}, {.compute = compute});
    }));
  }

  EXPECT_FALSE(leaves_context([&] {
    const Array square(DType::float32, {64, 64}, last);
    Array product(DType::float32, {64, 64}, last);
    matmul(square, square, product.view());
  }));
}

}  // namespace
}  // namespace kernfit::testing
