// Small dense least squares by QR, which keeps the digits that normal equations would square away.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "fit/solve/covariance.hpp"

namespace kernfit::fitting {

struct Move {
  std::vector<double> step;
  // How much it lowers |J step + r|².
  double gain = 0;
};

// The problem of making |J step + r| small.
class System {
 public:
  virtual ~System() = default;

  virtual bool is_finite() const = 0;
  // Or that of r, if `unknown` is the number of unknowns.
  virtual double column_norm(std::size_t unknown) const = 0;
  // |J step + r|², without the cancellation of subtracting a gain.
  virtual double cost_after(std::span<const double> step) const = 0;
  // The best step between `low` and `high`, which hold 0, when each unknown also costs (its damping × its step)².
  virtual Move solve(std::span<const double> damping, std::span<const double> low,
                     std::span<const double> high) const = 0;
  // The pseudo-inverse of JᵀJ.
  virtual Covariance covariance() const = 0;
};

// One that is taken in a chunk of rows at a time, and kept as a triangle.
class LeastSquares final : public System {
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

  double entry(std::size_t row, std::size_t column) const { return stack_[column * pitch_ + row] / units_[column]; }

  bool is_finite() const override;
  double column_norm(std::size_t unknown) const override;
  double cost_after(std::span<const double> step) const override;
  Move solve(std::span<const double> damping, std::span<const double> low, std::span<const double> high) const override;
  Covariance covariance() const override { return covariance_within({}); }
  // For what is left of columns that had these norms, once other unknowns were eliminated.
  Covariance covariance_within(std::span<const double> norms) const;

 private:
  std::size_t side_;
  std::size_t pitch_;
  // By columns: the triangle of [J r], and under it the chunk.
  std::vector<double> stack_;
  // With a 1 for r.
  std::vector<double> units_;
};

// It has the same bits on every processor.
double dot_product(const double* a, const double* b, std::size_t count);
// Householder reflections leave R of a matrix, stored by columns, in its first rows.
void triangularise(double* matrix, std::ptrdiff_t rows, std::ptrdiff_t columns, std::ptrdiff_t pitch);

}  // namespace kernfit::fitting
