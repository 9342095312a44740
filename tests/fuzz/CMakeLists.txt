add_library(kernfit_fuzz_targets STATIC EXCLUDE_FROM_ALL)
kernfit_sources(kernfit_fuzz_targets data_files.cpp stored_files.cpp typed_text.cpp)
target_include_directories(kernfit_fuzz_targets PUBLIC ..)
target_link_libraries(kernfit_fuzz_targets PUBLIC kernfit::kernfit kernfit_internal GTest::gtest ZLIB::ZLIB)

kernfit_sources(kernfit_tests corpus_test.cpp)
target_link_libraries(kernfit_tests PRIVATE kernfit_fuzz_targets)

# Only the preset `fuzz` can build it.
add_executable(kernfit_fuzz EXCLUDE_FROM_ALL main.cpp)
target_link_libraries(kernfit_fuzz PRIVATE kernfit_fuzz_targets -fsanitize=fuzzer)
