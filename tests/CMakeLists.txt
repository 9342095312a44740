set(INSTALL_GTEST OFF)
FetchContent_Declare(GTest GIT_REPOSITORY https://github.com/google/googletest.git GIT_TAG v1.14.0 GIT_SHALLOW ON
                     FIND_PACKAGE_ARGS CONFIG GLOBAL)
FetchContent_MakeAvailable(GTest)

add_executable(kernfit_tests EXCLUDE_FROM_ALL)
kernfit_sources(kernfit_tests core/atomic_file_test.cpp core/random_test.cpp core/text_test.cpp
               formula/derivative_test.cpp formula/language_test.cpp grid/grid_test.cpp plot/figure_test.cpp
               plot/scene_test.cpp runtime/cgroup_test.cpp runtime/devices_test.cpp runtime/disk_cache_test.cpp
               runtime/threads_test.cpp
               surface/calls_test.cpp surface/types_test.cpp)
if(KERNFIT_HAS_CUDA)
  kernfit_sources(kernfit_tests runtime/compiler_test.cpp runtime/device_scope_test.cpp)
endif()
add_subdirectory(fit)
add_subdirectory(fuzz)
add_subdirectory(io)
add_subdirectory(linalg)
add_subdirectory(mlp)
target_include_directories(kernfit_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(kernfit_tests PRIVATE kernfit::kernfit kernfit_internal GTest::gtest_main ZLIB::ZLIB)
# GoogleTest's macros take long to optimise. The references' loops are the only test code whose speed matters.
target_compile_options(kernfit_tests PRIVATE -O0)
set_source_files_properties(fit/random_fit.cpp linalg/operands.cpp mlp/reference.cpp PROPERTIES COMPILE_OPTIONS "-O2;-ffp-contract=off")
add_custom_target(kernfit_tested DEPENDS kernfit kernfit_tests kernfit_examples)

# Tests keep their compiled kernels out of the user's cache.
set(kernel_cache KERNFIT_CACHE=${PROJECT_BINARY_DIR}/kernel-cache)
include(GoogleTest)
gtest_discover_tests(kernfit_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                     PROPERTIES ENVIRONMENT ${kernel_cache})

find_program(PYTEST NAMES pytest-3 pytest)
add_test(NAME command_line COMMAND ${PYTEST} tests/cli -q -rs -m "$<IF:$<BOOL:${KERNFIT_SANITIZE}>,not slow,slow or not slow>"
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(command_line PROPERTIES COST 100 ENVIRONMENT
                     "KERNFIT_BUILD=${PROJECT_BINARY_DIR};KERNFIT_SANITIZED=$<BOOL:${KERNFIT_SANITIZE}>;${kernel_cache}")

if(KERNFIT_PYTHON)
  add_dependencies(kernfit_tested kernfit_python)
  add_test(NAME python COMMAND ${Python_EXECUTABLE} -m pytest tests/python -q -rs WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(python PROPERTIES COST 100 ENVIRONMENT
                       "PYTHONPATH=${PROJECT_BINARY_DIR}/python/site;KERNFIT_BUILD=${PROJECT_BINARY_DIR};${kernel_cache}")
endif()
