target_sources(kernfit_tests PRIVATE)
