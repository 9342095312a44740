# What code inside the project sees and users of the library do not.
add_library(kernfit_internal INTERFACE)
target_include_directories(kernfit_internal INTERFACE ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
# Only fmt's headers: core/format.cpp compiles it.
target_include_directories(kernfit_internal SYSTEM INTERFACE
                           $<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>)

add_library(kernfit_library STATIC)
add_library(kernfit::kernfit ALIAS kernfit_library)
set_target_properties(kernfit_library PROPERTIES OUTPUT_NAME kernfit EXPORT_NAME kernfit)
# The SIMD kernels, which are built apart, keep -O3.
target_compile_options(kernfit_library PRIVATE $<$<CONFIG:Release>:-O2>)
# A formula's cost must have the same bits on every processor.
target_compile_options(kernfit_library PRIVATE -ffp-contract=off -fno-math-errno)
target_compile_features(kernfit_library PUBLIC cxx_std_20)
target_include_directories(kernfit_library PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
# Users of the installed library need none of these headers.
foreach(headers IN ITEMS kernfit_internal nlohmann_json::nlohmann_json FastFloat::fast_float Eigen3::Eigen)
  target_link_libraries(kernfit_library PRIVATE $<BUILD_INTERFACE:${headers}>)
endforeach()
target_link_libraries(kernfit_library PRIVATE ZLIB::ZLIB OpenMP::OpenMP_CXX Threads::Threads)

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
