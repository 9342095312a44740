#include "runtime/cuda/device_scope.hpp"

#include <memory>

#include "core/format.hpp"
#include "kernfit/error.hpp"
#include "runtime/shared_library.hpp"

namespace kernfit::cuda {
namespace {

void check_start(const ContextDriver& driver, int status) {
  if (status == 0) return;
  const char* text = nullptr;
  const bool is_known = driver.error_text(status, &text) == 0;
  throw DeviceError(formatted("the GPU failed to start: {}.", is_known ? text : formatted("error {}", status)));
}

// The caller's own if that is on this GPU, since its streams belong to it.
CUctx_st* context_for(int index, ContextDriver& driver) {
  int device = 0;
  check_start(driver, driver.get_device(&device, index));
  CUctx_st* current = nullptr;
  check_start(driver, driver.get_current(&current));
  if (int its_device = 0; current != nullptr && driver.get_current_device(&its_device) == 0 && its_device == device) {
    return current;
  }
  const std::scoped_lock lock(driver.mutex);
  CUctx_st*& primary = driver.primary_contexts[device];
  if (CUctx_st* retained = nullptr; primary == nullptr) {
    check_start(driver, driver.retain_primary(&retained, device));
    primary = retained;
  }
  return primary;
}

}  // namespace

ContextDriver& ContextDriver::installed() {
  // Never freed: a user's statics may hold GPU memory.
  static ContextDriver& driver = *[] {
    const SharedLibrary library("libcuda.so.1", {}, "the NVIDIA driver", "Install it, or use --device cpu.");
    std::unique_ptr<ContextDriver> loaded(
        new ContextDriver{.get_device = library.find<int(int*, int)>("cuDeviceGet"),
                          .retain_primary = library.find<int(CUctx_st**, int)>("cuDevicePrimaryCtxRetain"),
                          .get_current = library.find<int(CUctx_st**)>("cuCtxGetCurrent"),
                          .get_current_device = library.find<int(int*)>("cuCtxGetDevice"),
                          .push = library.find<int(CUctx_st*)>("cuCtxPushCurrent_v2"),
                          .pop = library.find<int(CUctx_st**)>("cuCtxPopCurrent_v2"),
                          .error_text = library.find<int(int, const char**)>("cuGetErrorString")});
    check_start(*loaded, library.find<int(unsigned)>("cuInit")(0));
    return loaded.release();
  }();
  return driver;
}

DeviceScope::DeviceScope(int index, ContextDriver& driver) : driver_(driver) {
  // Even if it is current, so that scopes for one GPU may end in any order.
  check_start(driver, driver.push(context_for(index, driver)));
}

DeviceScope::~DeviceScope() {
  // Python may collect its owner on another thread, whose contexts are not ours. A destructor cannot report a failure.
  if (CUctx_st* popped = nullptr; std::this_thread::get_id() == thread_) static_cast<void>(driver_.pop(&popped));
}

}  // namespace kernfit::cuda
