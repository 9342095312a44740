target_sources(kernfit_library PRIVATE axis.cpp grid.cpp)
