#include "fit/problem/whitening.hpp"

#include <cmath>

#include "core/require.hpp"
#include "fit/solve/least_squares.hpp"

namespace kernfit::fitting {

Whitening::Whitening(const std::vector<double>& covariance, const std::vector<std::size_t>& rows) {
  const auto side = static_cast<std::size_t>(std::llround(std::sqrt(covariance.size())));
  const auto correlation = [&](std::size_t a, std::size_t b) {
    return covariance[a * side + b] / std::sqrt(covariance[a * side + a]) / std::sqrt(covariance[b * side + b]);
  };
  for (const std::size_t row : rows) {
    std::vector<double> own(factor_.size());
    for (std::size_t at = 0; at < own.size(); ++at) {
      own[at] = correlation(row, rows[at]);
      require<InputError>(std::abs(own[at] - correlation(rows[at], row)) <= 1e-6,
                          "the covariance matrix is not symmetric, or not finite, at [{}, {}].", row, rows[at]);
    }
    apply(own);
    const double rest = 1 - dot_product(own.data(), own.data(), own.size());
    require<InputError>(rest > 1e-14, "the covariance matrix is not positive definite from its row {} on.", row);
    own.push_back(std::sqrt(rest));
    factor_.push_back(std::move(own));
  }
}

void Whitening::apply(std::span<double> values) const {
  for (std::size_t row = 0; row < values.size(); ++row)
    values[row] = (values[row] - dot_product(factor_[row].data(), values.data(), row)) / factor_[row][row];
}

double Whitening::log_determinant() const {
  double sum = 0;
  for (const std::vector<double>& row : factor_) sum += std::log(row.back());
  return sum;
}

}  // namespace kernfit::fitting
