kernfit_sources(kernfit_library course.cpp encoding.cpp ensemble.cpp epochs.cpp examination.cpp feature_match.cpp
               features.cpp folds.cpp half_range.cpp input_rules.cpp lbfgs.cpp lbfgs_engine.cpp
               loss_log.cpp model.cpp
               named_options.cpp net.cpp outcomes.cpp outputs.cpp problem.cpp recipes.cpp scaling.cpp score.cpp
               settings.cpp splits.cpp time_estimate.cpp train.cpp trainer.cpp bare/predict.cpp bare/trainer.cpp
               cpu/engine.cpp cpu/net.cpp cpu/workspace.cpp)
kernfit_sources(kernfit_cold UNIT json model_file.cpp tune/checkpoint.cpp tune/cross_validator.cpp tune/shared_rounds.cpp tune/space.cpp tune/trials_table.cpp tune/tune.cpp)
kernfit_simd_sources(cpu/kernels.cpp)
kernfit_sources(kernfit_vectorized UNIT loops bare/arrays.cpp bare/examples.cpp)

if(KERNFIT_HAS_CUDA)
  kernfit_sources(kernfit_library cuda/engine.cpp cuda/plan_shapes.cpp cuda/planner.cpp cuda/predictor.cpp cuda/programs.cpp
                 cuda/resident_nets.cpp cuda/squad.cpp)
  file(GLOB kernel_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src cuda/kernels/*.cuh maths/*.hpp
       ${PROJECT_SOURCE_DIR}/src/runtime/cuda/device/*.cuh)
  kernfit_embed_sources(mlp_kernel_sources ${kernel_files} kernfit/activation.hpp core/portable.hpp core/random.hpp
                        runtime/cuda/tile_shapes.hpp mlp/cuda/arguments.hpp mlp/cuda/layout.hpp)
else()
  kernfit_sources(kernfit_library no_cuda.cpp)
endif()
