#include "linalg/cuda/cublas.hpp"

#include <cublas_v2.h>

#include "core/format.hpp"
#include "kernfit/error.hpp"
#include "runtime/cuda/toolkit.hpp"

namespace kernfit::linalg::gpu {
namespace {

class Api {
  SharedLibrary library_ = cuda::open_toolkit_library("cublas", "cuBLAS");

 public:
  // The header overloads this name, so its type is spelled out.
  using Gemm = cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int, const void*,
                              const void*, cudaDataType, int, long long, const void*, cudaDataType, int, long long,
                              const void*, void*, cudaDataType, int, long long, int, cublasComputeType_t,
                              cublasGemmAlgo_t);

  decltype(cublasCreate_v2)* create = library_.find<decltype(cublasCreate_v2)>("cublasCreate_v2");
  decltype(cublasSetStream_v2)* set_stream = library_.find<decltype(cublasSetStream_v2)>("cublasSetStream_v2");
  decltype(cublasSetWorkspace_v2)* set_workspace =
      library_.find<decltype(cublasSetWorkspace_v2)>("cublasSetWorkspace_v2");
  decltype(cublasGetStatusString)* status_text =
      library_.find<decltype(cublasGetStatusString)>("cublasGetStatusString");
  Gemm* gemm = library_.find<Gemm>("cublasGemmStridedBatchedEx");
};

const Api& api() {
  static const Api loaded;
  return loaded;
}

void check(cublasStatus_t status, const char* action) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw DeviceError(formatted("cuBLAS failed to {}: {}.", action, api().status_text(status)));
}

}  // namespace

Cublas::Cublas() { check(api().create(&handle_), "start"); }

void Cublas::use(CUstream_st* stream, void* workspace, std::size_t bytes) const {
  check(api().set_stream(handle_, stream), "take a stream");
  check(api().set_workspace(handle_, workspace, bytes), "take a workspace");
}

void Cublas::multiply(const BlasCall& call) const {
  const Product& product = call.product;
  const auto order_of = [](BlasCall::Operand operand) { return operand.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N; };
  const auto run = [&](auto one, cudaDataType type, cublasComputeType_t compute) {
    const decltype(one) zero = 0;
    check(api().gemm(handle_, order_of(call.a), order_of(call.b), static_cast<int>(product.rows),
                     static_cast<int>(product.columns), static_cast<int>(product.depth), &one, product.a.data, type,
                     call.a.leading, product.a.batch, product.b.data, type, call.b.leading, product.b.batch, &zero,
                     product.c.data, type, call.c.leading, product.c.batch, static_cast<int>(product.batches), compute,
                     CUBLAS_GEMM_DEFAULT),
          "multiply floats");
  };
  product.c.type == DType::float32 ? run(1.0F, CUDA_R_32F, CUBLAS_COMPUTE_32F)
                                   : run(1.0, CUDA_R_64F, CUBLAS_COMPUTE_64F);
}

void Cublas::multiply(const ByteProduct& product) const {
  const int one = 1;
  const int zero = 0;
  check(api().gemm(handle_, CUBLAS_OP_T, CUBLAS_OP_N, product.rows, product.columns, product.depth, &one, product.a,
                   CUDA_R_8I, product.a_pitch, product.depth, product.b, CUDA_R_8I, product.b_pitch, product.depth,
                   &zero, product.c, CUDA_R_32I, product.rows, i64{product.rows} * product.columns, product.batches,
                   CUBLAS_COMPUTE_32I, CUBLAS_GEMM_DEFAULT),
        "multiply bytes");
}

}  // namespace kernfit::linalg::gpu
