target_sources(kernfit_library PRIVATE axis.cpp fit_plot.cpp line_chart.cpp loss_plot.cpp svg.cpp tuning_plot.cpp)
