add_executable(kernfit main.cpp arguments.cpp common.cpp devices.cpp fit.cpp fit_many.cpp fit_outputs.cpp
               fit_report.cpp formula_flags.cpp grid.cpp interrupt.cpp maps_report.cpp merge.cpp
               predict.cpp products.cpp progress_bar.cpp ranks.cpp train.cpp train_files.cpp train_flags.cpp
               train_report.cpp tune.cpp tune_report.cpp)
target_link_libraries(kernfit PRIVATE kernfit::kernfit kernfit_internal CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_definitions(kernfit PRIVATE KERNFIT_VERSION="${PROJECT_VERSION}")
