kernfit_sources(kernfit_library engine.cpp launch_group.cpp plan_shapes.cpp planner.cpp predictor.cpp programs.cpp
                resident_nets.cpp warpgroup_planner.cpp)
file(GLOB kernel_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src kernels/*.cuh
     ${PROJECT_SOURCE_DIR}/src/mlp/net/maths/*.hpp ${PROJECT_SOURCE_DIR}/src/runtime/cuda/device/*.cuh)
kernfit_embed_sources(mlp_kernel_sources ${kernel_files} kernfit/activation.hpp core/portable.hpp core/random.hpp
                      runtime/cuda/tile_shapes.hpp mlp/engine/cuda/arguments.hpp mlp/engine/cuda/layout.hpp
                      mlp/engine/cuda/prediction_layout.hpp mlp/engine/cuda/warpgroup_layout.hpp)
