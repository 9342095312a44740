target_sources(kernfit_tests PRIVATE curve_test.cpp many_test.cpp polish_test.cpp random_fit.cpp report_test.cpp screen_test.cpp
               sweep_test.cpp)
if(KERNFIT_HAS_CUDA)
  target_sources(kernfit_tests PRIVATE program_test.cpp)
endif()
