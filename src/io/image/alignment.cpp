#include "io/image/alignment.hpp"

#include <Eigen/Geometry>
#include <optional>

#include "core/dtype.hpp"
#include "core/require.hpp"

namespace kernfit::io {
namespace {

// Headers hold float32, and a qform cannot hold a shear. Those errors stay well below this part of a voxel.
constexpr double most_offset = 0.05;

Eigen::Affine3d in_millimetres(const std::array<double, 12>& rows, const std::string& unit) {
  Eigen::Affine3d affine;
  affine.affine() = Eigen::Matrix<double, 3, 4, Eigen::RowMajor>(rows.data()) * unit_ratio(unit, "mm");
  return affine.makeAffine(), affine;
}

// `to_image` takes a voxel's indices in the stack to those in the image. Nothing unless it maps one grid on the other.
std::optional<ConstView> turned(const ConstView& view, const Eigen::Affine3d& to_image, const Shape& grid) {
  ConstView result = view;
  std::array<bool, 3> is_taken{};
  Eigen::Affine3d exact(Eigen::Matrix3d::Zero());
  for (int axis = 0; axis < 3; ++axis) {
    int own = 0;
    to_image.linear().col(axis).cwiseAbs().maxCoeff(&own);
    if (std::exchange(is_taken[own], true) || view.shape[own] != grid[axis]) return std::nullopt;
    const bool is_flipped = to_image(own, axis) < 0;
    const std::int64_t first = is_flipped ? grid[axis] - 1 : 0;
    exact(own, axis) = is_flipped ? -1 : 1;
    exact(own, 3) = static_cast<double>(first);
    result.shape[axis] = grid[axis];
    result.strides[axis] = is_flipped ? -view.strides[own] : view.strides[own];
    result.data = static_cast<const char*>(result.data) + first * view.strides[own] * size_of(view.type);
  }
  for (unsigned corner = 0; corner < 8; ++corner) {
    Eigen::Vector3d voxel;
    for (int axis = 0; axis < 3; ++axis) voxel[axis] = static_cast<double>((corner >> axis & 1U) * (grid[axis] - 1));
    if (!((to_image * voxel - exact * voxel).norm() <= most_offset)) return std::nullopt;
  }
  return result;
}

// With three axes of space, and then one of samples if `has_samples`.
ConstView with_three_axes(ConstView view, bool has_samples) {
  while (view.shape.size() < (has_samples ? 4U : 3U)) {
    view.shape.insert(view.shape.end() - (has_samples ? 1 : 0), 1);
    view.strides.insert(view.strides.end() - (has_samples ? 1 : 0), 0);
  }
  return view;
}

bool has_orientation(const Geometry& geometry) { return geometry.sform_code > 0 || geometry.qform_code > 0; }

}  // namespace

void align(Image& image, const Image& stack, bool has_samples) {
  if (!image.geometry || !stack.geometry) return;
  const Geometry& own = *image.geometry;
  const Geometry& wanted = *stack.geometry;
  if (!has_orientation(own) || !has_orientation(wanted)) {
    if (has_orientation(own) || has_orientation(wanted) || (own.nifti_version > 0) != (wanted.nifti_version > 0)) {
      image.notes.push_back(formatted("{} and {} do not both say where their voxels lie, so they are matched by index.",
                                      image.source, stack.source));
    }
    return;
  }
  const ConstView view = with_three_axes(image.view, has_samples);
  Shape grid = with_three_axes(stack.view, true).shape;
  grid.resize(3);
  // Writers often leave the unit out.
  const bool have_units = !own.unit.empty() && !wanted.unit.empty();
  const auto try_with = [&](const std::array<double, 12>& own_rows, const std::array<double, 12>& wanted_rows) {
    return turned(view,
                  in_millimetres(own_rows, have_units ? own.unit : "").inverse() *
                      in_millimetres(wanted_rows, have_units ? wanted.unit : ""),
                  grid);
  };
  const auto best = [](const Geometry& geometry) { return geometry.sform_code > 0 ? geometry.sform : geometry.qform; };
  // Equal headers agree even if their matrix has no inverse, as for a slice without a thickness.
  if (best(own) == best(wanted)) return;
  std::optional<ConstView> aligned = try_with(best(own), best(wanted));
  // A tool that knows only the qform copies it, and may leave the sform out.
  if (!aligned && own.sform_code == 0 && wanted.qform_code > 0) aligned = try_with(own.qform, wanted.qform);
  if (!aligned) {
    throw InputError(
        formatted("{} ({}) does not lie on the grid of {} ({}): their voxels differ in size, direction or place. "
                  "Resample it to the stack, or, if the voxels do match, save it with the stack's affine.",
                  image.source, joined(image.view.shape, "×"), stack.source, joined(grid, "×")));
  }
  if (aligned->data != view.data || aligned->strides != view.strides)
    image.notes.push_back(formatted("{}: turned its axes to match those of {}.", image.source, stack.source));
  image.view = std::move(*aligned);
}

void match_shape(ConstView& view, const Shape& shape) {
  const auto long_axes = [](Shape extents) { return std::erase(extents, 1), extents; };
  if (long_axes(view.shape) != long_axes(shape)) return;
  Shape strides;
  for (std::size_t axis = 0, own = 0; axis < shape.size() && !view.strides.empty(); ++axis) {
    while (shape[axis] != 1 && view.shape[own] == 1) ++own;
    strides.push_back(shape[axis] == 1 ? 0 : view.strides[own++]);
  }
  view.shape = shape;
  view.strides = std::move(strides);
}

}  // namespace kernfit::io
