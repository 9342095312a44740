kernfit_sources(kernfit_library UNIT core atomic_file.cpp format.cpp option_values.cpp temporary_name.cpp text.cpp
               unicode.cpp)
