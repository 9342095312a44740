target_sources(kernfit_library PRIVATE basins.cpp descent.cpp least_squares.cpp linearizer.cpp minima.cpp profile.cpp
               rescan.cpp resolution.cpp space.cpp)
