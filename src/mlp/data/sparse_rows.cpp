#include "mlp/data/sparse_rows.hpp"

#include "core/require.hpp"
#include "linalg/views.hpp"
#include "mlp/data/arrays.hpp"

namespace kernfit::mlp::arrays {
namespace {

template <class Index>
std::vector<Index> indices_below(std::size_t end, const ConstView& array, const char* fault) {
  linalg::check_view(array, "the sparse inputs");
  require<InputError>(array.shape.size() == 1 && array.gpu == on_host && linalg::is_dense(array) &&
                          array.type != DType::float32 && array.type != DType::float64,
                      "the indices of sparse inputs must be dense lists of integers in the host's memory.");
  std::vector<Index> indices(array.shape[0]);
  std::size_t largest = 0;
  with_type(array.type, [&]<class T> {
    if constexpr (std::is_integral_v<T>) {
      for (std::int64_t at = 0; at < array.shape[0]; ++at) {
        // A negative one wraps to beyond any end.
        const auto index = static_cast<std::size_t>(+read_element<T>(array.data, at));
        largest = std::max(largest, index);
        indices[at] = static_cast<Index>(index);
      }
    }
  });
  if (largest >= end) throw InputError(fault);
  return indices;
}

}  // namespace

std::size_t rows_of(const SparseView& inputs, const Architecture& net) {
  require<InputError>(inputs.row_starts.shape.size() == 1 && inputs.row_starts.shape[0] > 0,
                      "sparse inputs need a start for each row, and then the end of the last.");
  return checked_rows({inputs.row_starts.shape[0] - 1, inputs.width}, net);
}

template <class Real>
SparseRows<Real>::SparseRows(const SparseView& inputs, const Architecture& net)
    : width(net.inputs()), values(finite_values<Real>(inputs.values, "the inputs")) {
  rows_of(inputs, net);
  starts = indices_below<std::size_t>(values.size() + 1, inputs.row_starts,
                                      "a row of the sparse inputs starts outside their values.");
  columns = indices_below<u32>(width, inputs.columns, "the sparse inputs name a column that they do not have.");
  require<InputError>(columns.size() == values.size() && std::ranges::is_sorted(starts),
                      "sparse inputs need a column for each value, and rows that start in order.");
}

template <class Real>
void SparseRows<Real>::make_dense(std::span<const u32> chosen, std::vector<Real>& dense) const {
  dense.assign(chosen.size() * width, 0);
  Real* to = dense.data();
  for (const u32 row : chosen) {
    for (std::size_t at = starts[row]; at < starts[row + 1]; ++at) to[columns[at]] += values[at];
    to += width;
  }
}

template struct SparseRows<float>;
template struct SparseRows<double>;

}  // namespace kernfit::mlp::arrays
