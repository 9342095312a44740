add_library(kernfit_reports STATIC)
kernfit_sources(kernfit_reports compare_report.cpp fit_report.cpp posterior_report.cpp maps_report.cpp reports.cpp train_report.cpp tune_report.cpp)
target_include_directories(kernfit_reports INTERFACE .)
target_link_libraries(kernfit_reports PUBLIC kernfit::kernfit kernfit_internal nlohmann_json::nlohmann_json)
target_compile_definitions(kernfit_reports INTERFACE KERNFIT_VERSION="${PROJECT_VERSION}")

add_executable(kernfit arguments.cpp)
kernfit_sources(kernfit main.cpp common.cpp compare.cpp devices.cpp fit.cpp fit_many.cpp fit_outputs.cpp
               formula_flags.cpp grid.cpp interrupt.cpp mapped_inputs.cpp merge.cpp posterior_flags.cpp predict.cpp products.cpp
               progress_bar.cpp ranks.cpp train.cpp train_files.cpp train_flags.cpp tune.cpp)
target_link_libraries(kernfit PRIVATE kernfit_reports CLI11::CLI11)
