// cuBLAS, which is loaded on first use.
#pragma once

#include "linalg/cuda/session.hpp"

struct cublasContext;

namespace kernfit::linalg::gpu {

// A handle for the current GPU. It lives until the process ends, and serves one thread at a time.
class Cublas {
 public:
  Cublas();

  void use(CUstream_st* stream, void* workspace, std::size_t bytes) const;
  void multiply(const BlasCall& call) const;
  void multiply(const ByteProduct& product) const;

 private:
  cublasContext* handle_ = nullptr;
};

}  // namespace kernfit::linalg::gpu
