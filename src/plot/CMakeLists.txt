target_sources(kernfit_library PRIVATE axis.cpp fit_plot.cpp line_chart.cpp loss_plot.cpp maps_plot.cpp png.cpp
               svg.cpp tuning_plot.cpp)
