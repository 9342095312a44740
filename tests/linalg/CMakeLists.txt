kernfit_sources(kernfit_tests array_test.cpp dot_test.cpp matmul_test.cpp modular_test.cpp modulus_test.cpp
               operands.cpp overflow_test.cpp)
if(KERNFIT_HAS_CUDA)
  kernfit_sources(kernfit_tests gpu_calls_test.cpp gpu_methods_test.cpp)
endif()
