kernfit_sources(kernfit_tests csv_writer_test.cpp table_cells_test.cpp table_ends_test.cpp table_files_test.cpp table_layout_test.cpp table_test.cpp
               image_test.cpp npy_test.cpp pieces_test.cpp simd_test.cpp)
