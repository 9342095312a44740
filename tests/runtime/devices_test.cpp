#include "runtime/devices.hpp"

#include "support/gpu.hpp"
#include "support/scratch.hpp"

namespace kernfit::testing {
namespace {

TEST(Devices, RefusesNamesThatItDoesNotKnow) {
  for (const char* name : {"gpu", "cuda:", "cuda:-1", "cuda:0x", ""}) {
    EXPECT_TRUE(fails_with<OptionError>("auto, cpu, cuda or cuda:N", [&] { check_compute({name}); })) << name;
  }
  EXPECT_TRUE(fails_with<OptionError>("--threads", [] { check_compute({"cpu", -1}); }));
}

TEST(Devices, SaysWhyAGpuIsMissing) {
  const Devices devices = list_devices();
  EXPECT_NE(devices.gpus.empty(), devices.no_gpu_reason.empty());
  const std::string cause = devices.gpus.empty() ? devices.no_gpu_reason : "there is no cuda:99";
  EXPECT_TRUE(fails_with<DeviceError>(cause, [] { check_compute({"cuda:99"}); }));
}

TEST(Devices, AutoCountsTheStartUp) {
  EXPECT_FALSE(choose_device({}, {.cpu = 0.3, .gpu = 0.001}).gpu);
  EXPECT_EQ(choose_device({}, {.cpu = 60, .gpu = 1}).gpu.has_value(), !list_devices().gpus.empty());
}

TEST(GpuDevices, AutoFallsBackToTheCpuButCudaDoesNot) {
  KERNFIT_NEEDS_GPU();
  const auto job = [](const Device& device) { return device.gpu ? throw DeviceError("it broke.") : device.name(); };
  std::vector<std::string> notes;
  EXPECT_EQ(run_on_device({}, {.cpu = 60}, notes, job), "cpu");
  EXPECT_EQ(notes, std::vector<std::string>{"ran on the CPU because it broke."});
  EXPECT_THROW(run_on_device({"cuda"}, {}, notes, job), DeviceError);
}

TEST(Devices, AutoWeighsACardsSpeedInF64) {
  GpuInfo card{.compute_capability = 89, .multiprocessors = 24, .clock_mhz = 1800};
  const TimeEstimate in_f64{.cpu = 10, .gpu = 0.5, .f64_operations = 1e12};
  EXPECT_TRUE(favours_gpu(in_f64, card));
  card.f32_to_f64_ratio = 64;
  EXPECT_FALSE(favours_gpu(in_f64, card));
  EXPECT_FALSE(favours_gpu(in_f64.times(3), card));
  EXPECT_TRUE(favours_gpu({.cpu = 10, .gpu = 0.5}, card));
}

}  // namespace
}  // namespace kernfit::testing
