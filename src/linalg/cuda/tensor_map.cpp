#include "linalg/cuda/tensor_map.hpp"

#include <cudaTypedefs.h>

#include <bit>

#include "runtime/cuda/check.hpp"

namespace kernfit::linalg::gpu {

TensorMap map_lines(void* first, Index lines, Index line_bytes) {
  // Through the runtime, so that the program need not link the driver.
  static const auto encode = [] {
    void* function = nullptr;
    cuda::check(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, 12000, cudaEnableDefault),
                "find a driver function");
    if (function == nullptr) throw DeviceError("the NVIDIA driver has no tensor maps. Update it.");
    return reinterpret_cast<PFN_cuTensorMapEncodeTiled_v12000>(function);
  }();
  const cuuint64_t sizes[] = {static_cast<cuuint64_t>(line_bytes), static_cast<cuuint64_t>(lines)};
  const cuuint32_t box[] = {split_steps, box_lines};
  const cuuint32_t steps[] = {1, 1};
  CUtensorMap map{};
  const CUresult status =
      encode(&map, CU_TENSOR_MAP_DATA_TYPE_UINT8, 2, first, sizes, sizes, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
             CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_L2_256B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (status != CUDA_SUCCESS)
    throw DeviceError(formatted("the GPU failed to describe a tensor: error {}.", static_cast<int>(status)));
  return std::bit_cast<TensorMap>(map);
}

}  // namespace kernfit::linalg::gpu
