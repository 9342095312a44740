// The caller's rows, checked, as an engine reads them.
#pragma once

#include "mlp/data/arrays.hpp"
#include "mlp/data/sparse_rows.hpp"
#include "mlp/engine/engine.hpp"
#include "mlp/engine/precision.hpp"

namespace kernfit::mlp::arrays {

// It points into itself.
//
// The kernels are dense, so large sparse inputs come in chunks: the view then holds some whole batches of one epoch, in
// their order.
template <class Real>
class Examples {
 public:
  // Throws InputError.
  Examples(const NetData& data, const Method& method, const Device& device);

  const DataView<Real>& view() const { return view_; }
  // The engine sees weights whose mean over the training rows is 1. This was their mean.
  double mean_weight() const { return mean_weight_; }
  // The weight of each batch of a range over the view, or nothing if the rows have none.
  std::vector<double> divisors(const RunSettings& run, const StepRange& range) const;
  // Of the rows in the view.
  ValueRanges ranges(const Architecture& net) const;

  bool comes_in_chunks() const { return chunk_rows_ > 0; }
  // Fills the view with the rows from position `first` of an epoch, and returns their number.
  u32 load_chunk(const RunSettings& run, u32 epoch, u32 first);
  // Null unless they come in chunks.
  const SparseRows<Real>* sparse() const { return sparse_ ? &*sparse_ : nullptr; }
  const RowList& held_out() const { return held_out_; }

 private:
  void split_rows(const NetData& data);
  void add_labels(const NetData& data, const Architecture& net);
  void add_sparse_inputs(const SparseView& inputs, const Method& method, const Device& device);

  int gpu_ = on_host;
  RowList training_;
  RowList held_out_;
  bool has_weights_;
  double mean_weight_ = 1;
  Samples<Real> samples_;
  DataView<Real> view_;

  std::optional<Inputs<Real>> inputs_;
  std::optional<SparseRows<Real>> sparse_;
  std::vector<Real> made_dense_;
  u32 chunk_rows_ = 0;
  Samples<Real> chunk_;
  RowList chunk_places_;
};

}  // namespace kernfit::mlp::arrays
