kernfit_sources(kernfit_library covariance.cpp descent.cpp plan.cpp cpu/engine.cpp)
kernfit_sources(kernfit_vectorized UNIT loops block_system.cpp least_squares.cpp linearizer.cpp stack_reader.cpp)
kernfit_simd_sources(cpu/kernels.cpp)

if(KERNFIT_HAS_CUDA)
  kernfit_sources(kernfit_library cuda/engine.cpp cuda/machine.cpp cuda/program.cpp)
  file(GLOB kernel_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src cuda/*.cuh maths/*.hpp
       ${PROJECT_SOURCE_DIR}/src/fit/model/simulation/maths/*.hpp)
  kernfit_embed_sources(batch_kernel_sources ${kernel_files} core/portable.hpp core/random.hpp
                        runtime/cuda/device/numbers.cuh runtime/cuda/device/threads.cuh formula/ops/table.hpp
                        formula/ops/scalar.hpp formula/ops/special.hpp formula/ops/voigt.hpp
                        formula/ops/device.cuh fit/solve/cuda/arguments.hpp)
else()
  kernfit_sources(kernfit_library no_cuda.cpp)
endif()
