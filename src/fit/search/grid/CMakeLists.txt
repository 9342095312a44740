kernfit_sources(kernfit_library UNIT grid grid_file.cpp grid_rows.cpp resolution.cpp)
add_subdirectory(bounds)
add_subdirectory(job)
add_subdirectory(screen)
