add_executable(bench_steps EXCLUDE_FROM_ALL steps.cpp)
target_link_libraries(bench_steps PRIVATE kernfit::kernfit kernfit_internal)
add_custom_target(kernfit_benchmarks DEPENDS bench_steps)

if(KERNFIT_HAS_CUDA)
  add_executable(bench_plans EXCLUDE_FROM_ALL plans.cpp)
  target_link_libraries(bench_plans PRIVATE kernfit::kernfit kernfit_internal)
  add_dependencies(kernfit_benchmarks bench_plans)
endif()
