kernfit_sources(kernfit_library binding.cpp derivative.cpp formula.cpp graph.cpp inverse.cpp
               lexer.cpp parser.cpp ranges.cpp row_filter.cpp)
kernfit_sources(kernfit_vectorized UNIT loops evaluator.cpp)
