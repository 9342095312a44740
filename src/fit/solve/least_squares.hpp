// Small dense least squares by QR, which keeps the digits that normal equations would square away.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace kernfit::fitting {

struct Move {
  std::vector<double> step;
  // How much it lowers |J step + r|².
  double gain = 0;
};

struct Covariance {
  std::size_t rank = 0;
  // A row for each unknown, and `rank` columns. Times its transpose it is the pseudo-inverse of JᵀJ.
  std::vector<std::vector<double>> factor;
  // A row for each unknown. The columns span the null space of J.
  std::vector<std::vector<double>> free_directions;
  // Sets of unknowns that can change together and leave J step as it is. One alone has a column of zeros.
  std::vector<std::vector<int>> null_space_groups;
};

// The problem of making |J step + r| small, taken in a chunk of rows at a time and kept as a triangle.
class LeastSquares {
 public:
  LeastSquares(std::size_t unknowns, std::size_t most_chunk_rows);

  // The columns of J are then given, and kept, times these powers of two. Nothing that is returned shows them.
  void clear(std::span<const double> units);
  double unit(std::size_t unknown) const { return units_[unknown]; }
  // Where to write the next chunk's column of J, or r if `unknown` is the number of unknowns.
  double* chunk_column(std::size_t unknown);
  void add_chunk(std::size_t rows);
  // All the rows of another with the same units.
  void add(const LeastSquares& other);

  bool is_finite() const;
  double column_norm(std::size_t unknown) const;
  // |J step + r|², without the cancellation of subtracting a gain.
  double cost_after(std::span<const double> step) const;

  // The best step between `low` and `high`, which hold 0, when each unknown also costs (its damping × its step)².
  Move solve(std::span<const double> damping, std::span<const double> low, std::span<const double> high) const;
  Covariance covariance() const;

 private:
  std::size_t side_;
  std::size_t pitch_;
  // By columns: the triangle of [J r], and under it the chunk.
  std::vector<double> stack_;
  // With a 1 for r.
  std::vector<double> units_;
};

// The size of Student's t that is exceeded, either way, with probability 1 - `confidence`. Infinite degrees of freedom
// give the normal distribution's.
double two_sided_quantile(double confidence, double degrees_of_freedom);

}  // namespace kernfit::fitting
