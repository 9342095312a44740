kernfit_sources(kernfit_library infer/measures.cpp many/branches.cpp many/curve_search.cpp many/groups.cpp many/maps.cpp
                many/maps_output.cpp many/pools.cpp many/refit.cpp many/runner.cpp many/shared_descent.cpp many/usual_noise.cpp
                model/model.cpp model/orthogonal.cpp problem/dataset.cpp problem/problem.cpp problem/rows.cpp problem/space.cpp
                report/bands.cpp report/curve_at_rows.cpp search/multi_start.cpp search/prior.cpp search/single.cpp search/spectrum.cpp
                search/symmetry.cpp)
kernfit_sources(kernfit_cold UNIT reports fitter.cpp infer/accuracy.cpp infer/derived.cpp infer/profile.cpp infer/scatter.cpp infer/statistics.cpp
                many/blocks.cpp many/curve_source.cpp many/misfits.cpp many/one_by_one.cpp many/options.cpp many/precision.cpp
                many/sample_fitter.cpp many/shared_fit.cpp many/shared_sample.cpp many/shared_search.cpp many/stacks.cpp
                problem/analysis.cpp problem/assembly.cpp problem/fit_options.cpp problem/parameters.cpp problem/sigmas.cpp
                problem/sizing.cpp problem/whitening.cpp report/compare.cpp report/curve.cpp report/overflow.cpp report/residuals.cpp
                report/saved.cpp report/warnings.cpp search/noise.cpp search/scales.cpp search/schedule.cpp
                search/structure.cpp search/symmetry_finder.cpp search/lattice.cpp search/places.cpp search/test_point.cpp)
kernfit_sources(kernfit_cold UNIT images many/stack_files.cpp)
kernfit_sources(kernfit_cold UNIT json report/curve_file.cpp)
kernfit_sources(kernfit_vectorized UNIT loops infer/distributions.cpp)
add_subdirectory(model/simulation)
add_subdirectory(solve)
add_subdirectory(infer/posterior)
add_subdirectory(search/grid)
