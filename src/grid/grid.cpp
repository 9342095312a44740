#include <cmath>

#include "core/format.hpp"
#include "core/text.hpp"
#include "grid/axis.hpp"
#include "kernfit/error.hpp"

namespace kernfit {

Grid::Grid(std::vector<Axis> axes) : axes_(std::move(axes)) {
  grid::check_axes(axes_);
  double product = 1;
  for (const Axis& axis : axes_) product *= static_cast<double>(axis.size());
  for (const Axis& axis : axes_) {
    if (axis.size() == 0) {
      throw OptionError(formatted("the axis {} needs a count: name=lo:hi:count.", in_quotes(axis.name)));
    }
    if (!std::isfinite(grid::least(axis)) || !std::isfinite(grid::most(axis))) {
      throw OptionError(formatted("the axis {} needs finite ends.", in_quotes(axis.name)));
    }
    if (axis.size() > grid::most_points / size_) {
      throw OptionError(
          formatted("the grid has {:.3g} points, and at most 2^63 (9.22e+18) can be indexed. Use smaller "
                    "counts.",
                    product));
    }
    size_ *= axis.size();
  }
}

std::vector<double> Grid::point(std::uint64_t index) const {
  if (index >= size_) throw OptionError(formatted("there is no point {}: the last is {}.", index, size_ - 1));
  std::vector<double> values(axes_.size());
  for (std::size_t axis = axes_.size(); axis-- > 0;) {
    values[axis] = axes_[axis].at(index % axes_[axis].size());
    index /= axes_[axis].size();
  }
  return values;
}

}  // namespace kernfit
