kernfit_sources(kernfit_cold corner_plot.cpp cost_plot.cpp curves.cpp fit_plot.cpp fit_scene.cpp groups_scene.cpp layout.cpp
                loss_plot.cpp maps_plot.cpp png.cpp scale.cpp scene.cpp slices.cpp svg.cpp svg_figure.cpp terms.cpp ticks.cpp
                tuning_plot.cpp)
