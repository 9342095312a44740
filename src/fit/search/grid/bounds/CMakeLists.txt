kernfit_sources(kernfit_library UNIT grid forecast.cpp program.cpp pruning.cpp route.cpp cpu/bounder.cpp cpu/frontier.cpp)
kernfit_simd_sources(cpu/rules.cpp)

if(KERNFIT_HAS_CUDA)
  kernfit_sources(kernfit_library UNIT grid cuda/frontier.cpp cuda/program.cpp)
  kernfit_embed_sources(bounds_kernel_sources core/portable.hpp runtime/cuda/device/numbers.cuh
                        runtime/cuda/device/threads.cuh formula/ops/table.hpp formula/ops/scalar.hpp formula/ops/special.hpp formula/ops/voigt.hpp
                        formula/ops/device.cuh formula/ops/intervals.hpp fit/search/grid/bounds/cells.hpp
                        fit/search/grid/bounds/cuda/arguments.hpp fit/search/grid/bounds/cuda/lanes.cuh fit/search/grid/bounds/cuda/halve.cuh)
else()
  kernfit_sources(kernfit_library UNIT grid no_cuda.cpp)
endif()
