target_sources(kernfit_library PRIVATE fit_many.cpp maps.cpp maps_output.cpp plan.cpp refit.cpp runner.cpp
               stack_reader.cpp cpu/engine.cpp)
kernfit_vectorize(stack_reader.cpp)
kernfit_simd_source(kernfit_many cpu/kernels.cpp)

if(KERNFIT_HAS_CUDA)
  target_sources(kernfit_library PRIVATE cuda/engine.cpp cuda/program.cpp)
  kernfit_embed_sources(many_kernel_sources core/portable.hpp runtime/cuda/device/numbers.cuh
                        runtime/cuda/device/threads.cuh fit/sweep/cuda/functions.cuh fit/many/maths/task.hpp
                        fit/many/maths/normal.hpp fit/many/maths/curve_fit.hpp fit/many/cuda/arguments.hpp
                        fit/many/cuda/fit.cuh fit/many/cuda/gather.cuh)
else()
  target_sources(kernfit_library PRIVATE no_cuda.cpp)
endif()
