set(INSTALL_GTEST OFF)
kernfit_dependency(GTest google/googletest v1.14.0)

add_executable(kernfit_tests EXCLUDE_FROM_ALL core/atomic_file_test.cpp core/text_test.cpp)
target_include_directories(kernfit_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(kernfit_tests PRIVATE kernfit::kernfit kernfit_internal GTest::gtest_main ZLIB::ZLIB)
add_subdirectory(io)
add_subdirectory(mlp)
