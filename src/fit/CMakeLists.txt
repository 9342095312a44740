kernfit_sources(kernfit_library curve.cpp dataset.cpp
               grid_file.cpp grid_rows.cpp problem.cpp statistics.cpp)
kernfit_sources(kernfit_cold UNIT reports doubts.cpp fitter.cpp fit_options.cpp)
kernfit_sources(kernfit_cold UNIT json curve_file.cpp)
add_subdirectory(polish)
add_subdirectory(bounds)
add_subdirectory(sweep)
add_subdirectory(job)
add_subdirectory(many)
