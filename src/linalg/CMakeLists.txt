kernfit_sources(kernfit_library array.cpp blas_call.cpp linalg.cpp read_array.cpp residues.cpp shapes.cpp
               text_matrix.cpp views.cpp write_array.cpp cpu/checksum.cpp cpu/dot.cpp cpu/openblas.cpp cpu/product.cpp)
kernfit_simd_sources(cpu/kernels.cpp)
kernfit_sources(kernfit_vectorized UNIT loops cpu/limbs.cpp cpu/moves.cpp cpu/tiny.cpp wrapping.cpp)

if(KERNFIT_HAS_CUDA)
  kernfit_sources(kernfit_library cuda/byte_plan.cpp cuda/bytes.cpp cuda/check.cpp cuda/cublas.cpp cuda/product.cpp
                 cuda/programs.cpp cuda/ranges.cpp cuda/session.cpp cuda/tensor_map.cpp cuda/tile_plan.cpp
                 cuda/tiled.cpp)
  file(GLOB kernel_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src cuda/kernels/*.cuh)
  kernfit_embed_sources(linalg_kernel_sources ${kernel_files} core/portable.hpp runtime/cuda/device/numbers.cuh
                        runtime/cuda/device/async_copy.cuh runtime/cuda/device/threads.cuh
                        runtime/cuda/device/bulk_copy.cuh runtime/cuda/device/warpgroup.cuh runtime/cuda/tile_shapes.hpp
                        core/random.hpp linalg/checksum.hpp linalg/exact_sum.hpp linalg/modular.hpp linalg/residues.hpp
                        linalg/cuda/arguments.hpp)
else()
  kernfit_sources(kernfit_library no_cuda.cpp)
endif()
