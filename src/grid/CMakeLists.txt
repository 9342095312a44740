kernfit_sources(kernfit_library UNIT core axis.cpp box.cpp grid.cpp)
