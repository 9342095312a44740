target_sources(kernfit_library PRIVATE axis.cpp box.cpp grid.cpp)
