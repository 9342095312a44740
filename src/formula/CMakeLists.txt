target_sources(kernfit_library PRIVATE binding.cpp derivative.cpp evaluator.cpp formula.cpp graph.cpp inverse.cpp
               lexer.cpp parser.cpp ranges.cpp row_filter.cpp)
# At -O2, GCC 12 leaves the evaluator's loops scalar.
set_source_files_properties(evaluator.cpp TARGET_DIRECTORY kernfit_library PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
