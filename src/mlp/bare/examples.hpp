// The caller's rows, checked, as an engine reads them.
#pragma once

#include "mlp/bare/arrays.hpp"
#include "mlp/maths/steps.hpp"

namespace kernfit::mlp::bare {

// It points into itself.
template <class Real>
class Examples {
 public:
  // Throws InputError.
  Examples(const NetData& data, const Architecture& net, const Device& device);

  const Feed<Real>& feed() const { return feed_; }
  // The engine sees weights whose mean over the training rows is 1. This was their mean.
  double mean_weight() const { return mean_weight_; }
  // The weight of each of the stretch's batches, or nothing if the rows have none.
  std::vector<double> divisors(const RunSettings& run, const Stretch& stretch) const;
  bool suits_half(const Architecture& net) const;

 private:
  void add_answers(const NetData& data, const Architecture& net);

  Inputs<Real> inputs_;
  int gpu_;
  RowList training_;
  RowList held_out_;
  // Of the training rows, in their order.
  std::vector<double> weights_;
  double mean_weight_ = 1;
  Samples<Real> samples_;
  Feed<Real> feed_;
};

}  // namespace kernfit::mlp::bare
