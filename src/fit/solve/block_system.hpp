// Least squares whose rows come in blocks, each with some unknowns of its own.
#pragma once

#include "fit/problem/blocks.hpp"
#include "fit/solve/least_squares.hpp"

namespace kernfit::fitting {

// Each block is kept as a triangle with its local unknowns first. The rows below those speak of the shared unknowns
// alone, and stacked they are the Schur complement in QR form. So time and memory grow in step with the blocks.
class BlockSystem final : public System {
 public:
  // `unknowns` are places among the values, rising. `blocks` must outlive it.
  BlockSystem(const Blocks& blocks, const std::vector<int>& unknowns);

  // The columns of a block.
  const std::vector<int>& slots() const { return slots_; }
  // Threads may each set blocks. `finish` comes after the last.
  void set(std::size_t block, const LeastSquares& own);
  void finish();

  bool is_finite() const override;
  double column_norm(std::size_t unknown) const override { return norms_[unknown]; }
  double cost_after(std::span<const double> step) const override;
  Move solve(std::span<const double> damping, std::span<const double> low, std::span<const double> high) const override;
  Covariance covariance() const override;

 private:
  // -1 for a value that is held. The last column is that of the residuals.
  int unknown_at(std::size_t block, std::size_t column) const { return unknowns_[block * side_ + column]; }
  const double* column_of(std::size_t block, std::size_t column) const {
    return &triangles_[(block * side_ + column) * side_];
  }
  // Of each shared unknown.
  std::vector<double> shared_part(std::span<const double> all) const;
  // The sum over the rows of `term(J step, r)`.
  template <class Term>
  double sum_after(std::span<const double> step, const Term& term) const;
  void eliminate(std::size_t block, std::span<const double> damping, const std::vector<bool>& is_pinned,
                 std::span<const double> step, double* work) const;
  void add_shared(const Covariance& shared, const Covariance::Rows& follows, Covariance& all) const;

  std::size_t blocks_;
  std::vector<int> slots_;
  std::size_t locals_ = 0;
  std::size_t side_;
  std::vector<int> unknowns_;
  std::vector<double> triangles_;
  std::vector<double> norms_;
};

}  // namespace kernfit::fitting
