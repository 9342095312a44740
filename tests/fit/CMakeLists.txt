kernfit_sources(kernfit_tests bounds_test.cpp curve_search_test.cpp curve_test.cpp intervals_test.cpp job_test.cpp
               many_test.cpp polish_test.cpp posterior_test.cpp random_fit.cpp report_test.cpp screen_test.cpp search_test.cpp shared_test.cpp
               simulation_test.cpp sweep_test.cpp)
if(KERNFIT_HAS_CUDA)
  kernfit_sources(kernfit_tests program_test.cpp)
endif()
