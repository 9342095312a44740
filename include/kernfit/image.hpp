// Stacks of curves and their masks, from NIfTI, TIFF and other files. docs/many-curves.md gives the rules.
#pragma once

#include "kernfit/array.hpp"

namespace kernfit {

/// The size of an image's pixels and where they lie, as its file said. It passes from a stack to the maps.
struct Geometry;

/// An array on the host, which lives as long as any copy of this struct. A plain .npy or NIfTI file may be mapped, with
/// the same risk as a `MappedArray`.
struct Image {
  ConstView view;
  /// Null unless the file is NIfTI or TIFF.
  std::shared_ptr<const Geometry> geometry;
  /// What messages call it.
  std::string source = "the stack";
  /// What the reader passed over or assumed.
  std::vector<std::string> notes;
  std::shared_ptr<void> memory;
};

/// Reads NIfTI, TIFF or whatever `read_array` does, with the last index along a curve. So NIfTI gives x, y, z and time,
/// with its scaling applied, and TIFF gives rows, columns and pages.
Image read_stack(const std::filesystem::path& path, const ReadOptions& options = {});

/// Read a stack's sigmas or its mask. If both files are NIfTI, the axes are turned to match the stack's, and InputError
/// is thrown if the voxels lie elsewhere.
Image read_sigmas(const std::filesystem::path& path, const Image& stack, const ReadOptions& options = {});
Image read_mask(const std::filesystem::path& path, const Image& stack, const ReadOptions& options = {});

}  // namespace kernfit
