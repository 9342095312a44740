// A checked copy of the caller's sparse inputs.
#pragma once

#include "kernfit/net.hpp"
#include "mlp/engine/data_view.hpp"
#include "mlp/net/architecture.hpp"

namespace kernfit::mlp::arrays {

// Throws InputError unless it has a column for each input.
std::size_t rows_of(const SparseView& inputs, const Architecture& net);

template <class Real>
struct SparseRows {
  // Throws InputError unless the indices are in range and the values finite.
  SparseRows(const SparseView& inputs, const Architecture& net);

  std::size_t rows() const { return starts.size() - 1; }
  // Row-major. It uses the memory of `dense` again.
  void make_dense(std::span<const u32> chosen, std::vector<Real>& dense) const;

  std::size_t width;
  std::vector<std::size_t> starts;
  std::vector<u32> columns;
  std::vector<Real> values;
};

}  // namespace kernfit::mlp::arrays
