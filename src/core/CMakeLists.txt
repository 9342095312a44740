target_sources(kernfit_library PRIVATE atomic_file.cpp format.cpp option_values.cpp text.cpp)
