// What a regression model does outside its training range.
#pragma once

#include "mlp/data/problem.hpp"
#include "mlp/model/model_data.hpp"

namespace kernfit::mlp {

// Makes waves level off at the ends of the range, and adds the trends that go on. Inside the range nothing changes.
void set_extrapolation(const Problem& problem, ModelData& model, u64 seed, int threads);

}  // namespace kernfit::mlp
