kernfit_sources(kernfit_library many/branches.cpp many/curve_search.cpp many/fit_many.cpp many/maps.cpp many/maps_output.cpp many/pools.cpp
                many/refit.cpp many/runner.cpp many/usual_noise.cpp model/model.cpp problem/dataset.cpp problem/problem.cpp problem/space.cpp
                infer/statistics.cpp report/curve.cpp search/multi_start.cpp search/prior.cpp search/single.cpp
                search/spectrum.cpp search/symmetry.cpp)
kernfit_sources(kernfit_cold UNIT reports fitter.cpp infer/profile.cpp many/precision.cpp problem/analysis.cpp
                problem/fit_options.cpp problem/parameters.cpp report/overflow.cpp report/warnings.cpp search/scales.cpp
                search/schedule.cpp search/structure.cpp search/symmetry_finder.cpp)
kernfit_sources(kernfit_cold UNIT json report/curve_file.cpp)
add_subdirectory(solve)
add_subdirectory(search/grid)
