#include "linalg/shapes.hpp"

#include <utility>

#include "core/format.hpp"
#include "core/text.hpp"
#include "kernfit/error.hpp"
#include "kernfit/linalg.hpp"
#include "linalg/views.hpp"

namespace kernfit {
namespace {

std::size_t batch_rank(const Shape& shape) { return shape.size() - std::min<std::size_t>(shape.size(), 2); }

// Counted from the last batch dimension. One that is absent has size 1.
std::int64_t batch_size(const Shape& shape, std::size_t from_end) {
  return from_end < batch_rank(shape) ? shape[batch_rank(shape) - 1 - from_end] : 1;
}

}  // namespace

DType product_type(DType a, DType b) {
  if (size_of(a) < size_of(b)) std::swap(a, b);
  if (is_float(a) || is_float(b)) {
    const auto fits_float32 = [](DType type) { return type == DType::float32 || size_of(type) <= 2; };
    return fits_float32(a) && fits_float32(b) ? DType::float32 : DType::float64;
  }
  if (is_unsigned(a) == is_unsigned(b) || (!is_unsigned(a) && size_of(a) > size_of(b))) return a;
  if (size_of(a) == 8) {
    throw InputError("no integer type holds both uint64 and signed values. Choose the result's type with --out-dtype.");
  }
  return size_of(a) == 1 ? DType::int16 : size_of(a) == 2 ? DType::int32 : DType::int64;
}

DType product_type(DType a, DType b, std::optional<std::uint64_t> modulus) {
  if (!modulus || is_float(a) || is_float(b)) return product_type(a, b);
  if (a == DType::uint64 || b == DType::uint64) return DType::uint64;
  const DType type = product_type(a, b);
  return *modulus - 1 <= linalg::highest_of(type) ? type : DType::uint64;
}

Shape product_shape(const Shape& a, const Shape& b) {
  const auto reject = [&](const std::string& reason) {
    throw InputError(formatted("cannot multiply {} by {}: {}.", linalg::shape_text(a), linalg::shape_text(b), reason));
  };
  if (a.empty() || b.empty()) reject("each must be a vector, a matrix or a batch of matrices");
  if (a.back() != b[batch_rank(b)]) {
    const bool is_lying_vector = b.size() == 2 && b[0] == 1 && b[1] == a.back();
    reject(formatted("the first has {} and the second {}{}", count_of(a.back(), "column"),
                     count_of(b[batch_rank(b)], "row"),
                     is_lying_vector ? ". In text, write a vector with one value on each line" : ""));
  }
  Shape shape;
  shape.reserve(std::max(a.size(), b.size()));
  for (std::size_t from_end = std::max(batch_rank(a), batch_rank(b)); from_end-- > 0;) {
    const std::int64_t left = batch_size(a, from_end);
    const std::int64_t right = batch_size(b, from_end);
    if (left != right && left != 1 && right != 1) reject(formatted("batches of {} and {} do not pair up", left, right));
    shape.push_back(left == 1 ? right : left);
  }
  if (a.size() > 1) shape.push_back(a[a.size() - 2]);
  if (b.size() > 1) shape.push_back(b.back());
  return shape;
}

void linalg::for_each_product(const ConstView& a, const ConstView& b, const ConstView& c, u64 modulus,
                              const std::function<void(const Product&)>& run) {
  const bool has_rows = a.shape.size() > 1;
  const bool has_columns = b.shape.size() > 1;
  const std::size_t rank = std::max(batch_rank(a.shape), batch_rank(b.shape));
  const auto bytes = [](const void* data) { return static_cast<char*>(const_cast<void*>(data)); };
  const auto last_stride = [](const ConstView& view) { return stride_of(view, view.shape.size() - 1); };
  Product product{{bytes(a.data), a.type, has_rows ? stride_of(a, batch_rank(a.shape)) : 0, last_stride(a)},
                  {bytes(b.data), b.type, stride_of(b, batch_rank(b.shape)), has_columns ? last_stride(b) : 0},
                  {bytes(c.data), c.type, has_rows ? stride_of(c, rank) : 0, has_columns ? last_stride(c) : 0},
                  has_rows ? c.shape[rank] : 1,
                  a.shape.back(),
                  has_columns ? c.shape.back() : 1,
                  1,
                  modulus};

  // From the inside out, a dimension joins the rows or the batch if its strides carry on from theirs.
  Shape outer_shape;
  std::array<Shape, 3> outer_strides;
  for (std::size_t from_end = 0; from_end < rank; ++from_end) {
    const auto stride_in = [&](const ConstView& view) {
      return batch_size(view.shape, from_end) == 1 ? 0 : stride_of(view, batch_rank(view.shape) - 1 - from_end);
    };
    const i64 size = c.shape[rank - 1 - from_end];
    const std::array steps{stride_in(a), stride_in(b), stride_of(c, rank - 1 - from_end)};
    const auto carries_on = [&](i64 count, i64 in_a, i64 in_b, i64 in_c) {
      return steps == std::array{count * in_a, count * in_b, count * in_c};
    };
    if (size == 1) continue;
    if (carries_on(product.rows, product.a.row, 0, product.c.row)) {
      product.rows *= size;
    } else if (product.batches == 1) {
      product.batches = size;
      std::tie(product.a.batch, product.b.batch, product.c.batch) = std::tuple(steps[0], steps[1], steps[2]);
    } else if (carries_on(product.batches, product.a.batch, product.b.batch, product.c.batch)) {
      product.batches *= size;
    } else {
      // The longer of the two stays the batch, and the other is left to a loop.
      const std::array batch_steps{&product.a.batch, &product.b.batch, &product.c.batch};
      const bool swaps = size > product.batches;
      outer_shape.push_back(swaps ? std::exchange(product.batches, size) : size);
      for (std::size_t at = 0; at < 3; ++at)
        outer_strides[at].push_back(swaps ? std::exchange(*batch_steps[at], steps[at]) : steps[at]);
    }
  }
  // An empty input may have no address to step from.
  if (product.depth == 0) product.a = product.b = {product.c.data, c.type};
  for_each_offset<3>(outer_shape, {outer_strides[0].data(), outer_strides[1].data(), outer_strides[2].data()},
                     [&](std::array<i64, 3> at) {
                       Product part = product;
                       if (product.depth > 0) part.a.data += at[0] * size_of(a.type);
                       if (product.depth > 0) part.b.data += at[1] * size_of(b.type);
                       part.c.data += at[2] * size_of(c.type);
                       run(part);
                     });
}

}  // namespace kernfit
