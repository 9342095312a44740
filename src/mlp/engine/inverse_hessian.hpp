// What a quasi-Newton search has learned of a function's curvature.
#pragma once

#include <memory>
#include <vector>

namespace kernfit::mlp {

// One step of the search.
struct Change {
  std::vector<double> of_point;
  std::vector<double> of_gradient;
  // The product of those two, which is above 0.
  double curvature = 0;
  // What the estimate had led the search to expect for it.
  double expected_curvature = 0;
};

class InverseHessian {
 public:
  virtual ~InverseHessian() = default;

  virtual bool is_empty() const = 0;
  virtual void clear() = 0;
  virtual void add(Change change) = 0;
  // It must not be empty.
  virtual std::vector<double> times(const std::vector<double>& gradient) const = 0;
};

// L-BFGS: from the last few changes.
std::unique_ptr<InverseHessian> make_limited_inverse_hessian();
// Self-scaled BFGS (Oren and Luenberger; Al-Baali): a whole matrix, which grows whenever it proves too cautious. A step
// costs the square of the parameters, and a small net's error ends some twenty times lower than under L-BFGS.
std::unique_ptr<InverseHessian> make_dense_inverse_hessian();

}  // namespace kernfit::mlp
