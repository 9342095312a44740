target_sources(kernfit_library PRIVATE basins.cpp descent.cpp least_squares.cpp linearizer.cpp minima.cpp profile.cpp
               rescan.cpp resolution.cpp space.cpp)
# Unoptimised, these make a fit a hundred times slower.
set_property(SOURCE least_squares.cpp linearizer.cpp ../../formula/evaluator.cpp TARGET_DIRECTORY kernfit_library
             APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Debug>:-O1>)
