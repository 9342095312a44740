target_sources(kernfit_library PRIVATE curve.cpp curve_file.cpp dataset.cpp doubts.cpp fitter.cpp fit_options.cpp
               grid_file.cpp grid_rows.cpp problem.cpp statistics.cpp)
add_subdirectory(polish)
add_subdirectory(bounds)
add_subdirectory(sweep)
add_subdirectory(job)
add_subdirectory(many)
