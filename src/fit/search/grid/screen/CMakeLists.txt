kernfit_sources(kernfit_library UNIT grid block.cpp bounding.cpp head_start.cpp leaders.cpp margin.cpp pace.cpp plan.cpp
               probes.cpp regroup.cpp screening.cpp sweeper.cpp cpu/machine.cpp cpu/screen.cpp)
kernfit_simd_sources(cpu/steps.cpp)

if(KERNFIT_HAS_CUDA)
  kernfit_sources(kernfit_library UNIT grid cuda/program.cpp cuda/screen.cpp)
  kernfit_embed_sources(sweep_kernel_sources core/portable.hpp runtime/cuda/device/numbers.cuh
                        runtime/cuda/device/threads.cuh fit/search/grid/screen/layout.hpp fit/search/grid/screen/cuda/arguments.hpp
                        formula/ops/table.hpp formula/ops/scalar.hpp formula/ops/special.hpp formula/ops/voigt.hpp
                        formula/ops/device.cuh fit/search/grid/screen/cuda/screen.cuh fit/search/grid/screen/cuda/tables.cuh)
else()
  kernfit_sources(kernfit_library UNIT grid no_cuda.cpp)
endif()
