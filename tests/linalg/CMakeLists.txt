kernfit_sources(kernfit_tests array_test.cpp dot_test.cpp matmul_test.cpp operands.cpp overflow_test.cpp)
if(KERNFIT_HAS_CUDA)
  kernfit_sources(kernfit_tests gpu_methods_test.cpp)
endif()
