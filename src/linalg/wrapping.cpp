// Whether an integer product might have wrapped.
#include <limits>

#include "kernfit/error.hpp"
#include "kernfit/linalg.hpp"
#include "linalg/views.hpp"

namespace kernfit {
namespace {

using namespace linalg;

struct Bounds {
  long double low = 0;
  long double high = 0;
};

// For each index of `axis`, the least and the greatest of the values there and zero.
template <class T>
std::vector<std::pair<T, T>> bounds_along(const ConstView& view, std::size_t axis) {
  std::vector<std::pair<T, T>> bounds(view.shape[axis]);
  const Shape strides = strides_of(view);
  Shape picks(view.shape.size());
  picks[axis] = 1;
  for_each_offset<2>({view.shape.data(), view.shape.size() - 1}, {strides.data(), picks.data()},
                     [&](std::array<std::int64_t, 2> at) {
                       for (std::int64_t step = 0; step < view.shape.back(); ++step) {
                         const T value = read_element<T>(view.data, at[0] + step * strides.back());
                         auto& [low, high] = bounds[at[1] + step * picks.back()];
                         low = std::min(low, value);
                         high = std::max(high, value);
                       }
                     });
  return bounds;
}

// For a stretch of the dimension that is summed over, so that memory stays small for a long vector.
std::vector<Bounds> bounds_of(ConstView view, std::size_t axis, std::int64_t first, std::int64_t count) {
  view.strides = strides_of(view);
  view.data = static_cast<const char*>(view.data) + first * view.strides[axis] * size_of(view.type);
  view.shape[axis] = count;
  std::vector<Bounds> wide;
  with_type(view.type, [&]<class T> {
    for (const auto& [low, high] : bounds_along<T>(view, axis))
      wide.push_back({static_cast<long double>(low), static_cast<long double>(high)});
  });
  return wide;
}

}  // namespace

bool may_wrap(const ConstView& a, const ConstView& b, DType type) {
  constexpr std::int64_t stretch = 1 << 14;
  check_view(a, "the first input");
  check_view(b, "the second input");
  if (a.gpu != on_host || b.gpu != on_host) throw OptionError("may_wrap reads its inputs on the host.");
  if (element_count(product_shape(a.shape, b.shape)) == 0 || is_float(type)) return false;
  const Bounds range = with_type(type, []<class T> {
    return Bounds{static_cast<long double>(std::numeric_limits<T>::lowest()),
                  static_cast<long double>(std::numeric_limits<T>::max())};
  });
  Bounds sum;
  for (std::int64_t first = 0; first < a.shape.back(); first += stretch) {
    const std::int64_t count = std::min(stretch, a.shape.back() - first);
    const std::vector<Bounds> left = bounds_of(a, a.shape.size() - 1, first, count);
    const std::vector<Bounds> right = bounds_of(b, std::max<std::size_t>(b.shape.size(), 2) - 2, first, count);
    for (std::int64_t at = 0; at < count; ++at) {
      sum.low += std::min(left[at].low * right[at].high, left[at].high * right[at].low);
      sum.high += std::max(left[at].low * right[at].low, left[at].high * right[at].high);
    }
    if (sum.low < range.low || sum.high > range.high) return true;
  }
  return false;
}

}  // namespace kernfit
