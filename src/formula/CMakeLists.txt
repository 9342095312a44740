kernfit_sources(kernfit_library derivative.cpp difference.cpp formula.cpp graph.cpp stable.cpp tape.cpp ops/ops.cpp
                ops/ranges.cpp run/emitter.cpp syntax/binding.cpp syntax/complex.cpp syntax/functions.cpp
                syntax/inverse.cpp syntax/lexer.cpp syntax/parser.cpp syntax/row_filter.cpp syntax/states.cpp
                syntax/syntax.cpp syntax/texts.cpp)
kernfit_sources(kernfit_vectorized UNIT loops run/evaluator.cpp)
