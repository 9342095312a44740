// Named arrays as a set of images: maps.nii.gz stands for maps_cost.nii.gz, maps_status.nii.gz and so on.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "kernfit/image.hpp"

namespace kernfit::io {

// The end of the name, as it is written, if that is .nii, .nii.gz, .tif or .tiff. Otherwise empty.
std::string image_ending(const std::filesystem::path& path);

// Whether text that could also be an expression is the name of an image or a .npy file.
bool names_a_stack(const std::string& text);

// To call before long work. Throws InputError if this build cannot write the format that `path` names.
void check_image_format(const std::filesystem::path& path);

// The arrays are dense, and on the host. Without an image's ending, `path` is one .npz of them all. No file appears
// until all are whole. Returns their paths.
std::vector<std::filesystem::path> write_arrays(const std::vector<std::pair<std::string, ConstView>>& arrays,
                                                const Geometry* geometry, const std::filesystem::path& path);

}  // namespace kernfit::io
