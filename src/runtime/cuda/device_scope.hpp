// Choosing the GPU that the CUDA runtime's calls go to.
#pragma once

#include <map>
#include <mutex>
#include <thread>

struct CUctx_st;

namespace kernfit::cuda {

// The driver's calls for contexts, as cuda.h has them. Each returns 0 or an error's number.
struct ContextDriver {
  int (*get_device)(int* device, int index);
  int (*retain_primary)(CUctx_st** context, int device);
  int (*get_current)(CUctx_st** context);
  int (*get_current_device)(int* device);
  int (*push)(CUctx_st* context);
  int (*pop)(CUctx_st** context);
  int (*error_text)(int status, const char** text);

  std::mutex mutex{};
  // By device. They are kept until the process ends, as the runtime's are.
  std::map<int, CUctx_st*> primary_contexts{};

  static ContextDriver& installed();
};

// Makes a GPU current for this thread, and afterwards restores what was current, which may be nothing. cudaSetDevice
// cannot do that: going back to GPU 0 would open a context there.
class DeviceScope {
 public:
  explicit DeviceScope(int index, ContextDriver& driver = ContextDriver::installed());
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  ContextDriver& driver_;
  std::thread::id thread_ = std::this_thread::get_id();
};

}  // namespace kernfit::cuda
