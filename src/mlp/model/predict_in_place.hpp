// Prediction on the CPU from weights that are not laid out first. That is the quicker way for a few rows, and for
// sparse ones, whose zeros cost nothing.
#pragma once

#include "mlp/data/sparse_rows.hpp"
#include "mlp/engine/cpu/kernels.hpp"

namespace kernfit::mlp {

// One for each layer of the architecture that goes with them.
template <class Real>
using BorrowedLayers = std::vector<cpu::BorrowedLayer<Real>>;

// All three give rows × outputs, on the host. They throw InputError for inputs that do not suit the net.
template <class Real>
Array predict_in_place(const Architecture& net, const BorrowedLayers<Real>& layers, const ConstView& inputs,
                       int threads);
template <class Real>
Array predict_in_place(const Architecture& net, const BorrowedLayers<Real>& layers, const SparseView& inputs,
                       int threads);
// `chosen` is null for every row.
template <class Real>
Array predict_sparse(const Architecture& net, const Weights& weights, const arrays::SparseRows<Real>& inputs,
                     const RowList* chosen, int threads);

}  // namespace kernfit::mlp
