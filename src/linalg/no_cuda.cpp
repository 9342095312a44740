// Stands in for cuda/ in a build without CUDA.
#include "kernfit/error.hpp"
#include "linalg/product.hpp"

namespace kernfit::linalg {
namespace {

[[noreturn]] void refuse() { throw DeviceError("this kernfit was built without CUDA."); }

}  // namespace

bool multiply_on_gpu(const Product&, GpuQueue, std::optional<u64>) { refuse(); }
void dot_on_gpu(const Product&, bool, GpuQueue) { refuse(); }
bool has_wrapped_on_gpu(const Product&, u64, GpuQueue) { refuse(); }
GpuMemory allocate_on_gpu(int, std::size_t) { refuse(); }
void copy_with_gpu(int, void*, const void*, std::size_t) { refuse(); }
void check_on_gpu(int, const void*, const char*) { refuse(); }

}  // namespace kernfit::linalg
