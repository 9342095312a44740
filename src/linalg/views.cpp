#include "linalg/views.hpp"

#include <numeric>

#include "core/format.hpp"
#include "core/require.hpp"
#include "kernfit/error.hpp"

namespace kernfit::linalg {
namespace {

// Leaves room to count in bytes.
constexpr std::int64_t most_elements = std::int64_t{1} << 59;

}  // namespace

void check_view(const ConstView& view, const char* name) {
  require<OptionError>(view.type >= DType::int8 && view.type <= DType::float64, "the view of {} has no known type.",
                       name);
  require<OptionError>(view.gpu >= on_host, "the view of {} names no GPU.", name);
  require<OptionError>(view.strides.empty() || view.strides.size() == view.shape.size(),
                       "the view of {} needs a stride for each dimension, or none.", name);
  require<OptionError>(std::ranges::all_of(view.shape, [](std::int64_t size) { return size >= 0; }),
                       "the view of {} has a negative size.", name);
  require<OptionError>(view.data != nullptr || element_count(view.shape) == 0, "the view of {} has no data.", name);
  double reach = static_cast<double>(element_count(view.shape));
  for (std::size_t axis = 0; axis < view.strides.size(); ++axis) {
    reach += std::abs(static_cast<double>(view.strides[axis]) * static_cast<double>(view.shape[axis] - 1));
  }
  require<OptionError>(reach <= 2.0 * most_elements, "the view of {} has strides that reach past any memory.", name);
}

std::int64_t element_count(const Shape& shape) {
  std::int64_t count = 1;
  for (const std::int64_t size : shape) {
    if (size != 0 && (__builtin_mul_overflow(count, size, &count) || count > most_elements)) {
      throw InputError(formatted("an array of {} is too large for any memory.", shape_text(shape)));
    }
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : count;
}

std::int64_t stride_of(const ConstView& view, std::size_t axis) {
  if (!view.strides.empty()) return view.strides[axis];
  return std::accumulate(view.shape.begin() + static_cast<std::ptrdiff_t>(axis) + 1, view.shape.end(), std::int64_t{1},
                         std::multiplies());
}

Shape strides_of(const ConstView& view) {
  Shape strides(view.shape.size());
  for (std::size_t axis = 0; axis < strides.size(); ++axis) strides[axis] = stride_of(view, axis);
  return strides;
}

std::string shape_text(const Shape& shape) { return shape.empty() ? "a single number" : joined(shape, "×"); }

std::span<const char> span_of(const ConstView& view) {
  const auto* data = static_cast<const char*>(view.data);
  const std::int64_t count = element_count(view.shape);
  if (view.strides.empty() || count == 0) return {data, static_cast<std::size_t>(count * size_of(view.type))};
  std::int64_t low = 0;
  std::int64_t high = 1;
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    (view.strides[axis] < 0 ? low : high) += view.strides[axis] * (view.shape[axis] - 1);
  }
  return {data + low * size_of(view.type), data + high * size_of(view.type)};
}

bool is_dense(const ConstView& view) {
  std::int64_t run = 1;
  for (std::size_t axis = view.strides.size(); axis-- > 0; run *= view.shape[axis]) {
    if (view.shape[axis] > 1 && view.strides[axis] != run) return false;
  }
  return true;
}

bool may_overlap_itself(const ConstView& view) {
  std::vector<std::pair<std::int64_t, std::int64_t>> axes;
  for (std::size_t axis = 0; axis < view.strides.size(); ++axis) {
    if (view.shape[axis] > 1) axes.emplace_back(std::abs(view.strides[axis]), view.shape[axis]);
  }
  std::ranges::sort(axes);
  std::int64_t reach = 0;
  for (const auto& [stride, size] : axes) {
    if (stride <= reach) return true;
    reach += stride * (size - 1);
  }
  return false;
}

void copy_on_host(const ConstView& from, const View& to) {
  if (element_count(from.shape) == 0) return;
  if (is_dense(from) && is_dense(to)) {
    std::memcpy(to.data, from.data, span_of(from).size());
    return;
  }
  const Shape from_strides = strides_of(from);
  const Shape to_strides = strides_of(to);
  with_type(from.type, [&]<class T> {
    const auto copy_run = [&](std::array<std::int64_t, 2> at) {
      for (std::int64_t step = 0; step < from.shape.back(); ++step) {
        write_element(to.data, at[1] + step * to_strides.back(),
                      read_element<T>(from.data, at[0] + step * from_strides.back()));
      }
    };
    for_each_offset<2>({from.shape.data(), from.shape.size() - 1}, {from_strides.data(), to_strides.data()}, copy_run);
  });
}

}  // namespace kernfit::linalg
