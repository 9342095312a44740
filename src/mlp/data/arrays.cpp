#include "mlp/data/arrays.hpp"

#include <cmath>
#include <limits>

#include "core/format.hpp"
#include "kernfit/linalg.hpp"
#include "linalg/views.hpp"
#include "mlp/data/sparse_rows.hpp"

namespace kernfit::mlp::arrays {
namespace {

template <class Real>
bool are_finite(std::span<const Real> values) {
  // Without a branch, so that it is vectorised.
  int faults = 0;
  for (const Real value : values) faults |= std::abs(value) <= std::numeric_limits<Real>::max() ? 0 : 1;
  return faults == 0;
}

// Only NaN and infinity survive a product with zero.
bool are_finite_on_gpu(const ConstView& dense) {
  // Making it waits for all earlier work on that GPU, whatever its stream.
  const double nothing = 0;
  const Array zero(ConstView{&nothing, dense.type, {1}}, dense.gpu);
  const Shape length{linalg::element_count(dense.shape)};
  const ConstView zeros{zero.view().data, dense.type, length, {0}, dense.gpu};
  return std::get<double>(dot({dense.data, dense.type, length, {}, dense.gpu}, zeros)) == 0;
}

}  // namespace

Architecture architecture_of(const Net& net, bool with_weights) {
  constexpr std::array objectives{Objective::squared, Objective::poisson, Objective::logistic, Objective::softmax};
  if (net.sizes.size() < 2 || net.sizes.size() > max_layers + 1 || std::ranges::min(net.sizes) < 1) {
    throw OptionError(
        formatted("a net needs 1 to {} layers, each with at least one input and one output.", max_layers));
  }
  Architecture shape{net.sizes, net.activation, Activation::identity,
                     objectives.at(static_cast<std::size_t>(net.link))};
  if (shape.parameters() > max_parameters)
    throw OptionError(formatted("a net may have at most {} weights.", max_parameters));
  if (with_weights && shape.parameters() != net.weights.size()) {
    throw OptionError(
        formatted("a net of these sizes has {} weights, not {}.", shape.parameters(), net.weights.size()));
  }
  return shape;
}

void check_finite(bool are_finite, const char* name, DType type) {
  if (!are_finite)
    throw InputError(formatted("{} contain NaN, infinity or a value too large for {}.", name, name_of(type)));
}

Rules<double> plain_rules(int inputs) {
  Rules<double> rules(inputs);
  for (int input = 0; input < inputs; ++input) rules[input] = {input, {.gain = 1, .limit = INFINITY}};
  return rules;
}

std::size_t checked_rows(const Shape& inputs, const Architecture& net) {
  if (inputs.size() != 2 || inputs[1] != net.inputs() || std::cmp_greater(inputs[0], max_rows)) {
    throw InputError(formatted("the inputs are {}, and the net takes up to {} rows of {}.", linalg::shape_text(inputs),
                               max_rows, net.inputs()));
  }
  return inputs[0];
}

std::size_t rows_of(const NetData& data, const Architecture& net) {
  return data.sparse_inputs ? rows_of(*data.sparse_inputs, net) : rows_of(data.inputs, net);
}

std::size_t rows_of(const ConstView& inputs, const Architecture& net) {
  linalg::check_view(inputs, "the inputs");
  return checked_rows(inputs.shape, net);
}

Compute compute_for(const ConstView& inputs, Compute compute) {
  if (inputs.gpu != on_host && (compute.device == "auto" || compute.device == "cuda")) {
    compute.device = "cuda:" + std::to_string(inputs.gpu);
  }
  return compute;
}

template <class Real>
std::vector<Real> finite_values(const ConstView& array, const char* name) {
  linalg::check_view(array, name);
  std::optional<Array> dense;
  if (array.gpu != on_host || !linalg::is_dense(array)) dense.emplace(array);
  const void* const data = dense ? dense->view().data : array.data;
  std::vector<Real> values(linalg::element_count(array.shape));
  with_type(array.type, [&]<class T> {
    for (std::int64_t at = 0; at < std::ssize(values); ++at) values[at] = static_cast<Real>(read_element<T>(data, at));
  });
  check_finite(are_finite<Real>(values), name, dtype_of<Real>);
  return values;
}

template <class Real>
Inputs<Real>::Inputs(const ConstView& inputs, const Device& device)
    : borrowed_{.width = static_cast<int>(inputs.shape[1])} {
  const bool is_near = inputs.gpu == on_host || (device.gpu && device.gpu->index == inputs.gpu);
  const bool is_aligned = reinterpret_cast<std::uintptr_t>(inputs.data) % sizeof(Real) == 0;
  if (!is_near || !is_aligned || inputs.type != dtype_of<Real> || !linalg::is_dense(inputs)) {
    copy_ = finite_values<Real>(inputs, "the inputs");
    borrowed_.start = copy_.data();
    return;
  }
  borrowed_.start = static_cast<const Real*>(inputs.data);
  borrowed_.is_on_gpu = inputs.gpu != on_host;
  const std::span values(borrowed_.start, linalg::element_count(inputs.shape));
  check_finite(borrowed_.is_on_gpu ? are_finite_on_gpu(inputs) : are_finite(values), "the inputs", dtype_of<Real>);
}

template std::vector<float> finite_values(const ConstView&, const char*);
template std::vector<double> finite_values(const ConstView&, const char*);
template class Inputs<float>;
template class Inputs<double>;

}  // namespace kernfit::mlp::arrays
