kernfit_sources(kernfit_library net/architecture.cpp net/link.cpp)
kernfit_sources(kernfit_library engine/cost_model.cpp engine/lbfgs.cpp engine/lbfgs_engine.cpp engine/precision.cpp
                engine/cpu/engine.cpp engine/cpu/net.cpp)
kernfit_sources(kernfit_vectorized UNIT loops engine/cpu/workspace.cpp)
kernfit_simd_sources(engine/cpu/kernels.cpp)
kernfit_sources(kernfit_library options/named_options.cpp options/recipes.cpp options/settings.cpp)
kernfit_sources(kernfit_library data/encoding.cpp data/feature_match.cpp data/features.cpp data/folds.cpp
                data/input_rules.cpp data/problem.cpp data/scaling.cpp data/splits.cpp data/targets.cpp)
kernfit_sources(kernfit_library data/copies.cpp data/sorted_rows.cpp data/relevance.cpp data/tree_sample.cpp
                trees/binned_rows.cpp trees/boosting.cpp)
kernfit_sources(kernfit_vectorized UNIT loops data/arrays.cpp data/examples.cpp data/sparse_rows.cpp)
kernfit_sources(kernfit_library model/ensemble.cpp model/evaluation.cpp model/model.cpp model/predict_arrays.cpp
                model/predict_in_place.cpp model/predictions.cpp model/score.cpp
                model/noise.cpp model/fold_residuals.cpp model/precise_nets.cpp model/trend.cpp)
kernfit_sources(kernfit_library train/array_options.cpp train/array_trainer.cpp train/epochs.cpp train/loss_log.cpp
                train/recipe_schedule.cpp train/table_trainer.cpp train/train.cpp train/blend.cpp
                train/epoch_choice.cpp train/dependence.cpp train/extrapolation.cpp train/portfolio.cpp)
kernfit_sources(kernfit_library UNIT matrices engine/inverse_hessian.cpp model/drift.cpp train/linear_skip.cpp)
kernfit_sources(kernfit_cold UNIT json model/model_file.cpp tune/checkpoint.cpp tune/cross_validator.cpp
                tune/shared_rounds.cpp tune/space.cpp tune/trials_table.cpp tune/tune.cpp)

if(KERNFIT_HAS_CUDA)
  add_subdirectory(engine/cuda)
else()
  kernfit_sources(kernfit_library engine/no_cuda.cpp)
endif()
