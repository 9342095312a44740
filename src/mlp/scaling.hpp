// Choosing the offset and spread of a column of numbers.
#pragma once

#include <vector>

#include "kernfit/train.hpp"
#include "mlp/encoding.hpp"

namespace kernfit::mlp {

// Of finite values, at least one. It is exact for a constant column, and does not overflow for any.
struct Summary {
  explicit Summary(const std::vector<double>& values);

  double least;
  double most;
  double mean;
  double deviation;
};

// Sets the feature's scaling, range and fill value.
void fit_numeric_feature(Feature& feature, std::vector<double> values, Scale scale);

// Follows `scale` where the net's output can then reach every value. A bounded or one-sided output gets a scaling that
// fits its range instead.
Scaling fit_target_scaling(std::vector<double> values, Scale scale, Activation output_activation, bool is_poisson);

// Whether the output activation can give all of the scaled values.
bool can_reach(Activation output_activation, double least, double most);

}  // namespace kernfit::mlp
