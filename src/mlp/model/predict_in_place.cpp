#include "mlp/model/predict_in_place.hpp"

#include "core/aligned_array.hpp"
#include "mlp/data/arrays.hpp"
#include "mlp/engine/engine.hpp"
#include "mlp/net/link.hpp"

namespace kernfit::mlp {
namespace {

// One thread's buffers, for up to `rows` at a time.
template <class Real>
class InPlaceNet {
 public:
  InPlaceNet(const Architecture& net, const BorrowedLayers<Real>& layers, std::size_t rows)
      : net_(net),
        layers_(layers),
        kernels_(cpu::choose_kernels<Real>(chosen_isa())),
        stride_(round_up<std::size_t>(*std::max_element(net.sizes.begin() + 1, net.sizes.end()), kernels_.lanes)),
        values_{AlignedArray<Real>(rows * stride_), AlignedArray<Real>(rows * stride_)},
        scratch_(3 * stride_) {}

  // `pass` has the rows and their inputs.
  void predict(cpu::InPlacePass<Real> pass, Real* outputs) {
    pass.scratch = scratch_.data();
    for (int layer = 0; layer < net_.layers(); ++layer) {
      const FlushSubnormals flush;
      pass.out = {values_.at(layer % 2).data(), stride_};
      pass.activation = layer + 1 < net_.layers() ? net_.activation : Activation::identity;
      kernels_.apply_in_place(layers_[layer], pass);
      pass.in = {pass.out.data, stride_};
      pass.sparse_in = nullptr;
    }
    const std::size_t width = net_.outputs();
    for (std::size_t row = 0; row < pass.rows; ++row)
      link_rows<Real>(net_, {pass.out.row(row), width}, outputs + row * width);
  }

 private:
  const Architecture& net_;
  const BorrowedLayers<Real>& layers_;
  cpu::Kernels<Real> kernels_;
  std::size_t stride_;
  std::array<AlignedArray<Real>, 2> values_;
  AlignedArray<Real> scratch_;
};

// Calls `predict(worker, rows, outputs)` for slices of the rows.
template <class Real, class Predict>
Array predict_slices(const Architecture& net, const BorrowedLayers<Real>& layers, std::size_t rows, int threads,
                     const Predict& predict) {
  Array result(dtype_of<Real>, {static_cast<std::int64_t>(rows), net.outputs()});
  auto* const outputs = static_cast<Real*>(result.view().data);
  const int team = useful_cpu_threads(net, rows, threads);
  // Each slice reads all the weights, so a thread needs a dozen rows or more.
  const std::size_t length = std::clamp<std::size_t>(divide_up<std::size_t>(rows, team), 12, cpu::slice_rows);
  std::vector<std::optional<InPlaceNet<Real>>> workers(team);
  parallel_for(team, divide_up(rows, length), [&](std::size_t slice, int rank) {
    std::optional<InPlaceNet<Real>>& worker = workers[rank];
    if (!worker) worker.emplace(net, layers, std::min(rows, length));
    const IndexRange own{slice * length, std::min(rows, (slice + 1) * length)};
    predict(*worker, own, outputs + own.begin * net.outputs());
  });
  return result;
}

template <class Real>
Array predict_sparse_rows(const Architecture& net, const BorrowedLayers<Real>& layers,
                          const arrays::SparseRows<Real>& inputs, const RowList* chosen, int threads) {
  const std::size_t rows = chosen != nullptr ? chosen->size() : inputs.rows();
  return predict_slices(net, layers, rows, threads, [&](InPlaceNet<Real>& worker, IndexRange own, Real* outputs) {
    std::vector<cpu::SparseRow<Real>> entries;
    for (std::size_t place = own.begin; place < own.end; ++place) {
      const std::size_t row = chosen != nullptr ? (*chosen)[place] : place;
      const std::size_t start = inputs.starts[row];
      entries.push_back({inputs.columns.data() + start, inputs.values.data() + start, inputs.starts[row + 1] - start});
    }
    worker.predict({.rows = entries.size(), .sparse_in = entries.data()}, outputs);
  });
}

}  // namespace

template <class Real>
Array predict_in_place(const Architecture& net, const BorrowedLayers<Real>& layers, const ConstView& inputs,
                       int threads) {
  const std::size_t rows = arrays::rows_of(inputs, net);
  const std::size_t width = net.inputs();
  const arrays::Inputs<Real> checked(inputs, Device());
  return predict_slices(net, layers, rows, threads, [&](InPlaceNet<Real>& worker, IndexRange own, Real* outputs) {
    worker.predict({.rows = own.end - own.begin, .in = {checked.borrowed().start + own.begin * width, width}}, outputs);
  });
}

template <class Real>
Array predict_in_place(const Architecture& net, const BorrowedLayers<Real>& layers, const SparseView& inputs,
                       int threads) {
  return predict_sparse_rows(net, layers, arrays::SparseRows<Real>(inputs, net), nullptr, threads);
}

template <class Real>
Array predict_sparse(const Architecture& net, const Weights& weights, const arrays::SparseRows<Real>& inputs,
                     const RowList* chosen, int threads) {
  const std::vector<Real> rounded_weights(weights.begin(), weights.end());
  BorrowedLayers<Real> layers;
  for (int layer = 0; layer < net.layers(); ++layer) {
    const int outputs = net.sizes[layer + 1];
    layers.push_back({net.sizes[layer], outputs, rounded_weights.data() + net.offset(layer),
                      rounded_weights.data() + net.offset(layer + 1) - outputs});
  }
  return predict_sparse_rows(net, layers, inputs, chosen, threads);
}

template Array predict_in_place(const Architecture&, const BorrowedLayers<float>&, const ConstView&, int);
template Array predict_in_place(const Architecture&, const BorrowedLayers<double>&, const ConstView&, int);
template Array predict_in_place(const Architecture&, const BorrowedLayers<float>&, const SparseView&, int);
template Array predict_in_place(const Architecture&, const BorrowedLayers<double>&, const SparseView&, int);
template Array predict_sparse(const Architecture&, const Weights&, const arrays::SparseRows<float>&, const RowList*,
                              int);
template Array predict_sparse(const Architecture&, const Weights&, const arrays::SparseRows<double>&, const RowList*,
                              int);

}  // namespace kernfit::mlp
