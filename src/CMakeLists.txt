# What code inside the project sees and users of the library do not.
add_library(kernfit_internal INTERFACE)
target_include_directories(kernfit_internal INTERFACE ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
# Only fmt's headers: core/format.cpp compiles it.
target_include_directories(kernfit_internal SYSTEM INTERFACE
                           $<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>)

add_library(kernfit_library STATIC)
add_library(kernfit::kernfit ALIAS kernfit_library)
set_target_properties(kernfit_library PROPERTIES OUTPUT_NAME kernfit EXPORT_NAME kernfit)
target_compile_features(kernfit_library PUBLIC cxx_std_20)
target_include_directories(kernfit_library PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)

# The library is built in parts that differ in how hard they are optimised.
# - kernfit_cold: stored files, plots and messages, which take longer to compile than they ever run.
# - kernfit_vectorized: plain loops that matter, which GCC 12 leaves scalar at -O2.
# - kernfit_avx2 and the like: the SIMD kernels, at -O3.
add_library(kernfit_cold OBJECT)
add_library(kernfit_vectorized OBJECT)
target_compile_options(kernfit_cold PRIVATE $<$<CONFIG:Release>:-O1>)
target_compile_options(kernfit_library PRIVATE $<$<CONFIG:Release>:-O2>)
# Unoptimised, these make a fit a hundred times slower.
target_compile_options(kernfit_vectorized PRIVATE $<$<CONFIG:Debug>:-O1>)
# At that level GCC warns falsely of Eigen 5's inner products.
target_compile_options(kernfit_vectorized PRIVATE $<$<AND:$<CONFIG:Debug>,$<CXX_COMPILER_ID:GNU>>:-Wno-maybe-uninitialized>)
target_sources(kernfit_library PRIVATE $<TARGET_OBJECTS:kernfit_cold> $<TARGET_OBJECTS:kernfit_vectorized>)
include(${PROJECT_SOURCE_DIR}/cmake/instruction_sets.cmake)

foreach(part IN ITEMS kernfit_library kernfit_cold kernfit_vectorized)
  # A formula's cost must have the same bits on every processor.
  target_compile_options(${part} PRIVATE -ffp-contract=off -fno-math-errno)
  # Users of the installed library need none of these headers.
  foreach(headers IN ITEMS kernfit_internal nlohmann_json::nlohmann_json FastFloat::fast_float Eigen3::Eigen)
    target_link_libraries(${part} PRIVATE $<BUILD_INTERFACE:${headers}>)
  endforeach()
  target_link_libraries(${part} PRIVATE ${kernfit_system_libraries} Iconv::Iconv ZLIB::ZLIB Threads::Threads)
endforeach()

add_subdirectory(core)
add_subdirectory(io)
add_subdirectory(runtime)
add_subdirectory(cluster)
add_subdirectory(linalg)
add_subdirectory(grid)
add_subdirectory(formula)
add_subdirectory(fit)
add_subdirectory(mlp)
add_subdirectory(plot)
