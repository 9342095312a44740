target_sources(kernfit_library PRIVATE axis.cpp line_chart.cpp loss_plot.cpp)
