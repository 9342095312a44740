kernfit_sources(kernfit_library basins.cpp descent.cpp minima.cpp profile.cpp
               rescan.cpp resolution.cpp space.cpp)
kernfit_sources(kernfit_vectorized UNIT loops least_squares.cpp linearizer.cpp)
