// Checking, measuring and copying strided views.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <string>

#include "core/dtype.hpp"

namespace kernfit::linalg {

// Throws OptionError for a view that describes no array. `name` is what the message calls it.
void check_view(const ConstView& view, const char* name);

// Throws InputError if it is past 2^59.
std::int64_t element_count(const Shape& shape);
// Even for a dense view, which lists none.
std::int64_t stride_of(const ConstView& view, std::size_t axis);
Shape strides_of(const ConstView& view);
// "2×3", or "a single number".
std::string shape_text(const Shape& shape);

// The bytes from the view's lowest element to the end of its highest.
std::span<const char> span_of(const ConstView& view);
bool is_dense(const ConstView& view);
// Conservative: it may be true of a layout that is merely tangled.
bool may_overlap_itself(const ConstView& view);

// Calls `visit` with an offset for each set of strides, for every index of `shape`, the last fastest.
template <std::size_t Count, class Visit>
void for_each_offset(std::span<const std::int64_t> shape, const std::array<const std::int64_t*, Count>& strides,
                     const Visit& visit) {
  if (std::ranges::count(shape, 0) > 0) return;
  Shape index(shape.size());
  std::array<std::int64_t, Count> offsets{};
  for (std::size_t axis = 0; axis != SIZE_MAX;) {
    visit(offsets);
    for (axis = shape.size() - 1; axis != SIZE_MAX; --axis) {
      const std::int64_t step = ++index[axis] < shape[axis] ? 1 : 1 - shape[axis];
      for (std::size_t at = 0; at < Count; ++at) offsets[at] += step * strides[at][axis];
      if (index[axis] < shape[axis]) break;
      index[axis] = 0;
    }
  }
}

// Between host views of one shape and type.
void copy_on_host(const ConstView& from, const View& to);

}  // namespace kernfit::linalg
