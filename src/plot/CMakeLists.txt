kernfit_sources(kernfit_cold UNIT reports axis.cpp corner_plot.cpp fit_plot.cpp line_chart.cpp loss_plot.cpp maps_plot.cpp png.cpp svg.cpp trajectory.cpp tuning_plot.cpp)
