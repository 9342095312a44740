// Errors that are correlated among the rows.
#pragma once

#include <span>
#include <vector>

namespace kernfit::fitting {

// The Cholesky factor L of the rows' correlations. Residuals in sigmas, divided by it, are independent.
class Whitening {
 public:
  // Its time grows as the cube of this.
  static constexpr std::size_t most_rows = 5000;

  // `covariance` is of all the table's rows, and its diagonal is positive at `rows`. Throws InputError unless their
  // part of it is symmetric and positive definite.
  Whitening(const std::vector<double>& covariance, const std::vector<std::size_t>& rows);

  // Divides by L, in place.
  void apply(std::span<double> values) const;
  double log_determinant() const;

 private:
  // By rows.
  std::vector<std::vector<double>> factor_;
};

}  // namespace kernfit::fitting
