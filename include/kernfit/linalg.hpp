// Matrix and dot products, exact for integers. docs/linear-algebra.md gives the methods.
//
// An integer result is the true one, or InputError is thrown and the result's values are unspecified. For a float
// result the inputs are converted to its type. Arrays on a GPU must all be on the same one, and the work is then only
// queued there, unless an integer result has to be checked. For host arrays, `Compute` picks the device.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include "kernfit/array.hpp"
#include "kernfit/device.hpp"

namespace kernfit {

struct ProductOptions {
  Compute compute;
  /// A `cudaStream_t` for arrays on a GPU; null is the default stream.
  void* stream = nullptr;
  /// Integers wrap as NumPy's do, with no check and no wait for it.
  bool wrap = false;
  /// From 2 up. The result is then the true one's remainder, from 0 to `modulus` − 1, with no check and no wait for it.
  std::optional<std::uint64_t> modulus;
};

struct DotOptions {
  /// Rounds a float result once, from the exact sum, so that it is the same on every device.
  bool exact = false;
  Compute compute;
  void* stream = nullptr;
  /// Integers wrap as NumPy's do, with no check and no wait for it.
  bool wrap = false;
  /// From 2 up. The result is then the true one's remainder, from 0 to `modulus` − 1, with no check and no wait for it.
  std::optional<std::uint64_t> modulus;
};

/// NumPy's type for a product of these. Throws InputError for uint64 with a signed integer, which no integer holds.
DType product_type(DType a, DType b);
/// Under a modulus it is NumPy's type if there is one and it holds every remainder, and otherwise uint64.
DType product_type(DType a, DType b, std::optional<std::uint64_t> modulus);
/// As in NumPy: the last two dimensions are matrices, the others are broadcast, and a vector is a row in `a` or a
/// column in `b`. Throws InputError if they do not match.
Shape product_shape(const Shape& a, const Shape& b);

/// `c` must have the product's shape, and overlap neither input nor itself. Returns "cpu" or "cuda:N".
std::string matmul(const ConstView& a, const ConstView& b, const View& c, const ProductOptions& options = {});

/// Of two vectors, into a `result` of one element. The same device and inputs give the same bits on any thread count.
/// Returns "cpu" or "cuda:N".
std::string dot(const ConstView& a, const ConstView& b, const View& result, const DotOptions& options = {});

using Scalar = std::variant<std::int64_t, std::uint64_t, double>;
/// The same in the type of the product, waiting for the result.
Scalar dot(const ConstView& a, const ConstView& b, const DotOptions& options = {});

/// False if the values' sizes prove that no element of their product leaves the range of `type`. Both must be on the
/// host.
bool may_wrap(const ConstView& a, const ConstView& b, DType type);

}  // namespace kernfit
