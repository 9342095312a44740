add_custom_target(kernfit_benchmarks)

function(kernfit_benchmark name)
  add_executable(bench_${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(bench_${name} PRIVATE kernfit::kernfit kernfit_internal)
  add_dependencies(kernfit_benchmarks bench_${name})
endfunction()

kernfit_benchmark(reading)
kernfit_benchmark(spots)
kernfit_benchmark(stack)
kernfit_benchmark(steps)
kernfit_benchmark(sweep)

# The peers get every advantage that a compiler flag can give.
find_path(KERNFIT_CBLAS_INCLUDE cblas.h PATH_SUFFIXES openblas)
find_package(OpenMP QUIET COMPONENTS CXX)
if(KERNFIT_CBLAS_INCLUDE AND OpenMP_CXX_FOUND)
  kernfit_benchmark(products_cpu)
  target_compile_options(bench_products_cpu PRIVATE -O3 -march=native)
  target_include_directories(bench_products_cpu SYSTEM PRIVATE ${KERNFIT_CBLAS_INCLUDE})
  target_link_libraries(bench_products_cpu PRIVATE Eigen3::Eigen OpenMP::OpenMP_CXX openblas)
endif()

if(KERNFIT_HAS_CUDA)
  kernfit_benchmark(methods)
  kernfit_benchmark(plans)
  kernfit_benchmark(products_gpu)
endif()
