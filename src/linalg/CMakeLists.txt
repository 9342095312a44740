target_sources(kernfit_library PRIVATE array.cpp blas_call.cpp linalg.cpp read_array.cpp shapes.cpp text_matrix.cpp
               views.cpp wrapping.cpp write_array.cpp cpu/dot.cpp cpu/moves.cpp cpu/openblas.cpp cpu/product.cpp
               cpu/tiny.cpp)
kernfit_simd_source(kernfit_linalg cpu/kernels.cpp)
kernfit_vectorize(cpu/moves.cpp cpu/tiny.cpp wrapping.cpp)
target_include_directories(kernfit_library SYSTEM PRIVATE ${KERNFIT_CBLAS_INCLUDE})

if(KERNFIT_HAS_CUDA)
  target_sources(kernfit_library PRIVATE cuda/cublas.cpp cuda/digits.cpp cuda/product.cpp cuda/programs.cpp
                 cuda/session.cpp cuda/tensor_map.cpp cuda/tiled.cpp)
  file(GLOB kernel_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src cuda/kernels/*.cuh)
  kernfit_embed_sources(linalg_kernel_sources ${kernel_files} core/portable.hpp runtime/cuda/device/numbers.cuh
                        runtime/cuda/device/async_copy.cuh runtime/cuda/device/threads.cuh
                        linalg/exact_sum.hpp linalg/cuda/arguments.hpp)
else()
  target_sources(kernfit_library PRIVATE no_cuda.cpp)
endif()
