kernfit_sources(kernfit_library block.cpp bounding.cpp head_start.cpp leaders.cpp margin.cpp pace.cpp plan.cpp
               probes.cpp regroup.cpp screening.cpp sweeper.cpp cpu/machine.cpp cpu/screen.cpp)
kernfit_simd_sources(cpu/steps.cpp)

if(KERNFIT_HAS_CUDA)
  kernfit_sources(kernfit_library cuda/program.cpp cuda/screen.cpp)
  kernfit_embed_sources(sweep_kernel_sources core/portable.hpp runtime/cuda/device/numbers.cuh
                        runtime/cuda/device/threads.cuh fit/sweep/layout.hpp fit/sweep/cuda/arguments.hpp
                        fit/sweep/cuda/functions.cuh fit/sweep/cuda/screen.cuh fit/sweep/cuda/tables.cuh)
else()
  kernfit_sources(kernfit_library no_cuda.cpp)
endif()
