kernfit_sources(kernfit_library fit_many.cpp maps.cpp maps_output.cpp plan.cpp refit.cpp runner.cpp cpu/engine.cpp)
kernfit_sources(kernfit_vectorized UNIT loops stack_reader.cpp)
kernfit_simd_sources(cpu/kernels.cpp)

if(KERNFIT_HAS_CUDA)
  kernfit_sources(kernfit_library cuda/engine.cpp cuda/program.cpp)
  kernfit_embed_sources(many_kernel_sources core/portable.hpp runtime/cuda/device/numbers.cuh
                        runtime/cuda/device/threads.cuh fit/sweep/cuda/functions.cuh fit/many/maths/task.hpp
                        fit/many/maths/normal.hpp fit/many/maths/curve_fit.hpp fit/many/cuda/arguments.hpp
                        fit/many/cuda/fit.cuh fit/many/cuda/gather.cuh)
else()
  kernfit_sources(kernfit_library no_cuda.cpp)
endif()
