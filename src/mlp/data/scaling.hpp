// Choosing the offset and spread of a column of numbers.
#pragma once

#include <vector>

#include "kernfit/train.hpp"
#include "mlp/data/encoding.hpp"

namespace kernfit::mlp {

// Of finite values, at least one. It is exact for a constant column, and does not overflow for any.
struct Summary {
  explicit Summary(const std::vector<double>& values);

  double least;
  double most;
  double mean;
  double deviation;
};

// Those of `rows` that are not gaps.
std::vector<double> present_values(const std::vector<double>& column, const RowList& rows);

// From a sample of the values, if they are very many.
class Quantiles {
 public:
  explicit Quantiles(const std::vector<double>& values);
  // Between two values, unless `nearest`.
  double at(double fraction, bool nearest = false) const;

 private:
  std::vector<double> sorted_;
};

// The storage has a power of two for its spread, and an offset only for numbers far from zero. It thus changes no bit
// of an ordinary column, and so carries nothing from held-out rows to a net.
NumberColumn describe_numbers(const std::vector<double>& values);

Scaling fit_scaling(const std::vector<double>& values, const Summary& summary, Scale scale);

// The rule that gives `scaling.apply(value)` from the stored value.
InputRule<double> rule_for(const Scaling& scaling, const Scaling& storage);

// Follows `scale` where the net's output can then reach every value. A bounded or one-sided output gets a scaling that
// fits its range instead.
Scaling fit_target_scaling(const std::vector<double>& values, Scale scale, Activation output_activation,
                           bool is_poisson);

// Whether the output activation can give all of the scaled values.
bool can_reach(Activation output_activation, double least, double most);

}  // namespace kernfit::mlp
