target_sources(kernfit_library PRIVATE encoding.cpp epochs.cpp feature_match.cpp features.cpp half_range.cpp
               loss_log.cpp model.cpp
               model_file.cpp net.cpp outcomes.cpp outputs.cpp problem.cpp scaling.cpp score.cpp settings.cpp
               time_estimate.cpp train.cpp cpu/engine.cpp cpu/workspace.cpp)
kernfit_simd_source(kernfit_mlp cpu/kernels.cpp)

if(KERNFIT_HAS_CUDA)
  target_sources(kernfit_library PRIVATE cuda/engine.cpp cuda/planner.cpp cuda/predictor.cpp cuda/programs.cpp
                 cuda/resident_net.cpp)
  file(GLOB kernel_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src cuda/kernels/*.cuh maths/*.hpp
       ${PROJECT_SOURCE_DIR}/src/runtime/cuda/device/*.cuh)
  kernfit_embed_sources(mlp_kernel_sources ${kernel_files} kernfit/activation.hpp core/portable.hpp core/random.hpp
                        runtime/cuda/tile_shapes.hpp mlp/cuda/arguments.hpp mlp/cuda/layout.hpp)
else()
  target_sources(kernfit_library PRIVATE no_cuda.cpp)
endif()
