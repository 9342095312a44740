target_sources(kernfit_tests PRIVATE array_test.cpp dot_test.cpp matmul_test.cpp operands.cpp)
if(KERNFIT_HAS_CUDA)
  target_sources(kernfit_tests PRIVATE gpu_methods_test.cpp)
endif()
