target_sources(kernfit_tests PRIVATE cpu_engine_test.cpp reference.cpp reference_test.cpp trial.cpp)
if(KERNFIT_HAS_CUDA)
  target_sources(kernfit_tests PRIVATE gpu_engine_test.cpp planner_test.cpp)
endif()
