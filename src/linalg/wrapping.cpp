#include "linalg/wrapping.hpp"

#include <limits>

#include "core/format.hpp"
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

// Of all the values and zero. A view with gaps, or on a GPU, is given those of its type.
Bounds overall_bounds(const ConstView& view) {
  return with_type(view.type, [&]<class T> {
    const std::span<const char> bytes = span_of(view);
    const std::int64_t places = std::ssize(bytes) / size_of(view.type);
    const std::int64_t count = view.gpu == on_host && places <= element_count(view.shape) ? places : 0;
    T low = count > 0 ? 0 : std::numeric_limits<T>::lowest();
    T high = count > 0 ? 0 : std::numeric_limits<T>::max();
    for (std::int64_t at = 0; at < count; ++at) {
      const T value = read_element<T>(bytes.data(), at);
      low = std::min(low, value);
      high = std::max(high, value);
    }
    return Bounds{static_cast<long double>(low), static_cast<long double>(high)};
  });
}

Bounds product_bounds(Bounds a, Bounds b) {
  return {std::min(a.low * b.high, a.high * b.low), std::max(a.low * b.low, a.high * b.high)};
}

Bounds range_of(DType type) {
  return with_type(type, []<class T> {
    return Bounds{static_cast<long double>(std::numeric_limits<T>::lowest()),
                  static_cast<long double>(std::numeric_limits<T>::max())};
  });
}

}  // namespace

bool linalg::surely_fits(const ConstView& a, const ConstView& b, DType type) {
  const Bounds range = range_of(type);
  const auto fits = [&](Bounds left, Bounds right) {
    const Bounds term = product_bounds(left, right);
    return term.low * a.shape.back() >= range.low && term.high * a.shape.back() <= range.high;
  };
  return fits(range_of(a.type), range_of(b.type)) || fits(overall_bounds(a), overall_bounds(b));
}

void linalg::refuse_wrapped(const ConstView& a, const ConstView& b, DType type) {
  const auto holds = [&](DType wider) { return a.gpu == on_host ? !may_wrap(a, b, wider) : surely_fits(a, b, wider); };
  const std::string remedy = holds(DType::int64)    ? "int64 to hold it"
                             : holds(DType::uint64) ? "uint64 to hold it"
                             : size_of(type) < 8    ? "int64 to try a wider type"
                                                    : "float64 to round it";
  throw InputError(formatted("the product does not fit {}. Give --out-dtype {}, or --wrap to let it wrap as in NumPy.",
                             name_of(type), remedy));
}

bool may_wrap(const ConstView& a, const ConstView& b, DType type) {
  constexpr std::int64_t stretch = 1 << 14;
  check_view(a, "the first input");
  check_view(b, "the second input");
  if (a.gpu != on_host || b.gpu != on_host) throw OptionError("may_wrap reads its inputs on the host.");
  if (element_count(product_shape(a.shape, b.shape)) == 0 || is_float(type)) return false;
  // This settles most cases, and far sooner.
  if (surely_fits(a, b, type)) return false;

  const Bounds range = range_of(type);
  Bounds sum;
  for (std::int64_t first = 0; first < a.shape.back(); first += stretch) {
    const std::int64_t count = std::min(stretch, a.shape.back() - first);
    const std::vector<Bounds> left = bounds_of(a, a.shape.size() - 1, first, count);
    const std::vector<Bounds> right = bounds_of(b, std::max<std::size_t>(b.shape.size(), 2) - 2, first, count);
    for (std::int64_t at = 0; at < count; ++at) {
      const auto [low, high] = product_bounds(left[at], right[at]);
      sum = {sum.low + low, sum.high + high};
    }
    if (sum.low < range.low || sum.high > range.high) return true;
  }
  return false;
}

}  // namespace kernfit
