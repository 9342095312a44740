kernfit_sources(kernfit_tests columns_test.cpp cpu_engine_test.cpp ensemble_test.cpp epochs_test.cpp
               held_out_test.cpp lbfgs_test.cpp learning_test.cpp net_test.cpp
               model_file_test.cpp reference.cpp reference_test.cpp portfolio_test.cpp
               trees_test.cpp trial.cpp tune_test.cpp)
if(KERNFIT_HAS_CUDA)
  kernfit_sources(kernfit_tests gpu_engine_test.cpp gpu_predictor_test.cpp planner_test.cpp)
endif()
