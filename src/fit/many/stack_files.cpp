// A stack, its sigmas and its mask, from files of any format.
#include <algorithm>

#include "io/image/alignment.hpp"
#include "io/image/formats.hpp"
#include "io/image/signatures.hpp"
#include "io/input_bytes.hpp"
#include "io/npy.hpp"
#include "linalg/parse_array.hpp"

namespace kernfit {
namespace {

Image image_of(io::StoredImage stored, bool has_samples) {
  const auto move_to_end = [&](auto& items) {
    const auto sample = items.begin() + static_cast<std::ptrdiff_t>(stored.sample_axis);
    std::rotate(sample, sample + 1, items.begin() + std::ssize(stored.image.view.strides));
  };
  if (has_samples) {
    move_to_end(stored.geometry.spacing);
    move_to_end(stored.image.view.shape);
    move_to_end(stored.image.view.strides);
  }
  stored.image.geometry = std::make_shared<Geometry>(std::move(stored.geometry));
  return std::move(stored.image);
}

Image read_image(const std::filesystem::path& path, const ReadOptions& options, bool has_samples) {
  const std::string source = io::source_name(path);
  io::MappedFile file = io::map_file(path);
  if (io::is_npy(file.bytes)) {
    const auto array = std::make_shared<MappedArray>(path);
    return {.view = array->view(), .source = source, .memory = array};
  }
  const auto is_image = [&] { return io::is_nifti(file.bytes) || io::is_tiff(file.bytes); };
  if (!is_image()) {
    // It may yet be one that is gzipped or piped.
    const auto bytes = std::make_shared<std::string>(io::read_bytes(path));
    file = {*bytes, bytes};
    if (!is_image()) {
      const auto read = std::make_shared<ArrayFile>(linalg::parse_array(*bytes, source, std::nullopt, options));
      if (io::is_npy(*bytes)) read->notes.clear();
      return {.view = read->array.view(), .source = source, .notes = read->notes, .memory = read};
    }
  }
  return image_of(io::is_tiff(file.bytes) ? io::parse_tiff(file.bytes, source) : io::parse_nifti(file, source),
                  has_samples);
}

Image read_beside(const std::filesystem::path& path, const Image& stack, const ReadOptions& options, bool has_samples) {
  Image image = read_image(path, options, has_samples);
  io::align(image, stack, has_samples);
  Shape shape = stack.view.shape;
  if (!has_samples && !shape.empty()) shape.pop_back();
  io::match_shape(image.view, shape);
  return image;
}

}  // namespace

Image read_stack(const std::filesystem::path& path, const ReadOptions& options) {
  return read_image(path, options, true);
}

Image read_sigmas(const std::filesystem::path& path, const Image& stack, const ReadOptions& options) {
  return read_beside(path, stack, options, true);
}

Image read_mask(const std::filesystem::path& path, const Image& stack, const ReadOptions& options) {
  return read_beside(path, stack, options, false);
}

}  // namespace kernfit
