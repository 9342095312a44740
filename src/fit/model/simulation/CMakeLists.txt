kernfit_sources(kernfit_cold UNIT simulation dynamics.cpp exponentials.cpp numbers.cpp partials.cpp program.cpp stage_rates.cpp switches.cpp
                timeline.cpp)
kernfit_sources(kernfit_vectorized UNIT simulation simulation.cpp)
