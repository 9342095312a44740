target_sources(kernfit_library PRIVATE binding.cpp derivative.cpp evaluator.cpp formula.cpp graph.cpp inverse.cpp
               lexer.cpp parser.cpp ranges.cpp row_filter.cpp)
kernfit_vectorize(evaluator.cpp)
