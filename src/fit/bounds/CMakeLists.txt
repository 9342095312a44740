kernfit_sources(kernfit_library forecast.cpp program.cpp pruning.cpp route.cpp cpu/bounder.cpp cpu/frontier.cpp)
kernfit_simd_sources(cpu/rules.cpp)

if(KERNFIT_HAS_CUDA)
  kernfit_sources(kernfit_library cuda/frontier.cpp cuda/program.cpp)
  kernfit_embed_sources(bounds_kernel_sources core/portable.hpp runtime/cuda/device/numbers.cuh
                        runtime/cuda/device/threads.cuh formula/op.hpp formula/intervals.hpp fit/bounds/cells.hpp
                        fit/bounds/cuda/arguments.hpp fit/bounds/cuda/lanes.cuh fit/bounds/cuda/halve.cuh)
else()
  kernfit_sources(kernfit_library no_cuda.cpp)
endif()
