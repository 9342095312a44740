// The caller's rows, checked, as an engine reads them.
#pragma once

#include "mlp/data/arrays.hpp"
#include "mlp/net/maths/steps.hpp"

namespace kernfit::mlp::arrays {

// It points into itself.
template <class Real>
class Examples {
 public:
  // Throws InputError.
  Examples(const NetData& data, const Architecture& net, const Device& device);

  const DataView<Real>& view() const { return view_; }
  // The engine sees weights whose mean over the training rows is 1. This was their mean.
  double mean_weight() const { return mean_weight_; }
  // The weight of each of the step range's batches, or nothing if the rows have none.
  std::vector<double> divisors(const RunSettings& run, const StepRange& range) const;
  bool suits_half(const Architecture& net) const;

 private:
  void add_labels(const NetData& data, const Architecture& net);

  Inputs<Real> inputs_;
  int gpu_;
  RowList training_;
  RowList held_out_;
  // Of the training rows, in their order.
  std::vector<double> weights_;
  double mean_weight_ = 1;
  Samples<Real> samples_;
  DataView<Real> view_;
};

}  // namespace kernfit::mlp::arrays
