// How well a fit does. docs/judging.md gives the formulas.
#pragma once

#include "fit/problem/dataset.hpp"

namespace kernfit::fitting {

SigmaUse sigma_use(const Dataset& data, const Problem& problem, const FitOptions& options);

// Sets the reduced chi-square, R², the likelihood and the information criteria, for so many `fitted` parameters. The
// result has its cost, rows, degrees of freedom and use of sigma.
void set_measures(const Dataset& data, const Problem& problem, const std::vector<double>& model, std::size_t fitted,
                  int threads, FitResult& result);

// What AICc adds to AIC.
double small_sample_penalty(std::size_t rows, std::size_t parameters);

}  // namespace kernfit::fitting
