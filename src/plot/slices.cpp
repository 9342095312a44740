#include "plot/slices.hpp"

#include <algorithm>
#include <numeric>

#include "core/format.hpp"
#include "core/portable.hpp"
#include "fit/many/maps.hpp"

namespace kernfit::plot {
namespace {

using Places = std::vector<std::size_t>;

// Calls `visit(place)` for each curve that is not masked.
template <class Visit>
void for_each_unmasked(const ConstView& status, const Places& sizes, const Visit& visit) {
  const auto* code = static_cast<const CurveStatus*>(status.data);
  Places place(sizes.size());
  for (std::size_t axis = sizes.size(); axis > 0; ++code) {
    if (*code != CurveStatus::masked) visit(place);
    for (axis = sizes.size(); axis > 0 && ++place[axis - 1] == sizes[axis - 1]; --axis) place[axis - 1] = 0;
  }
}

// The median of the fitted curves along each axis. Each slice of a volume then has some, wherever the mask lies.
Places middle_of(const ConstView& status, const Places& sizes) {
  std::vector<Places> counts;
  for (const std::size_t size : sizes) counts.emplace_back(size);
  for_each_unmasked(status, sizes, [&](const Places& place) {
    for (std::size_t axis = 0; axis < place.size(); ++axis) ++counts[axis][place[axis]];
  });
  Places middle;
  for (Places& sums : counts) {
    std::partial_sum(sums.begin(), sums.end(), sums.begin());
    middle.push_back(sums.back() == 0 ? sums.size() / 2
                                      : std::ranges::upper_bound(sums, sums.back() / 2) - sums.begin());
  }
  return middle;
}

}  // namespace

Picture Slice::read(const ConstView& map) const {
  constexpr std::size_t most_pixels_across = 600;
  const std::size_t down = divide_up(rows, most_pixels_across);
  const std::size_t across = divide_up(columns, most_pixels_across);
  Picture picture{.columns = divide_up(columns, across)};
  for (std::size_t row = 0; row < rows; row += down) {
    for (std::size_t column = 0; column < columns; column += across)
      picture.values.push_back(fitting::many::entry_of(map, offset + row * row_stride + column * column_stride));
  }
  return picture;
}

std::vector<Slice> middle_slices(const ConstView& status) {
  const Places sizes(status.shape.begin(), status.shape.end());
  Places strides(sizes.size());
  std::exclusive_scan(sizes.rbegin(), sizes.rend(), strides.rbegin(), std::size_t{1}, std::multiplies());
  Places longest(sizes.size());
  std::iota(longest.begin(), longest.end(), 0);
  std::ranges::stable_sort(longest, std::greater(), [&](std::size_t axis) { return sizes[axis]; });
  longest.resize(sizes.size() > 2 && sizes[longest[2]] > 1 ? 3 : 2);
  std::ranges::sort(longest);

  const Places middle = middle_of(status, sizes);
  std::vector<Slice> slices;
  for (std::size_t first = 0; first < longest.size(); ++first) {
    for (const std::size_t across : std::span(longest).subspan(first + 1)) {
      const std::size_t down = longest[first];
      Slice slice{"", sizes[down], sizes[across], 0, strides[down], strides[across], down, across};
      std::vector<std::string> indices;
      for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
        const bool is_shown = axis == down || axis == across;
        indices.push_back(is_shown ? ":" : std::to_string(middle[axis]));
        slice.offset += is_shown ? 0 : middle[axis] * strides[axis];
      }
      if (sizes.size() > 2) slice.name = "[" + joined(indices, ", ") + "]";
      slices.push_back(std::move(slice));
    }
  }
  return slices;
}

}  // namespace kernfit::plot
