#include "io/image/samples.hpp"

#include <algorithm>
#include <cmath>

#include "core/dtype.hpp"
#include "io/input_bytes.hpp"
#include "io/mapping.hpp"

namespace kernfit::io {

std::size_t bytes_of(DType type, const Shape& shape) {
  std::size_t bytes = size_of(type);
  for (const std::int64_t extent : shape) {
    if (__builtin_mul_overflow(bytes, extent, &bytes)) return SIZE_MAX;
  }
  return bytes;
}

char* allocate_samples(Image& image) {
  const std::size_t bytes = bytes_of(image.view.type, image.view.shape);
  check_fits_in_memory(bytes, image.source);
  image.memory = map_memory(bytes, 1);
  image.view.data = image.memory.get();
  return static_cast<char*>(image.memory.get());
}

void scale_samples(Image& image, const std::vector<Calibration>& calibrations, std::int64_t run, double gap) {
  if (std::ranges::count(calibrations, Calibration{}) == std::ssize(calibrations) && std::isnan(gap)) return;
  const Image stored = image;
  const DType type = stored.view.type;
  const bool fits_float = std::ranges::all_of(calibrations, [&](const Calibration& own) {
    // With a 16-bit sample and no larger an intercept, float32 has 7 bits to spare.
    const bool is_coarse = size_of(type) <= 2 && std::abs(own.intercept) <= 65536 * std::abs(own.slope);
    const bool is_in_range = std::abs(std::log10(std::abs(own.slope))) < 20;
    return is_in_range && (is_coarse || (type == DType::float32 && own.intercept == 0));
  });
  image.view.type = fits_float ? DType::float32 : DType::float64;
  char* const scaled = allocate_samples(image);
  const auto count = static_cast<std::int64_t>(bytes_of(DType::uint8, stored.view.shape));
  // The file gives it as text, and a sample holds it rounded.
  const double stored_gap = type == DType::float32 ? static_cast<float>(gap) : gap;
  with_type(type, [&]<class T> {
    for (std::int64_t at = 0, turn = 0; at < count; ++turn) {
      const auto [slope, intercept] = calibrations[turn % calibrations.size()];
      for (const std::int64_t end = at + std::min(run, count - at); at < end; ++at) {
        const auto sample = static_cast<double>(read_element<T>(stored.view.data, at));
        const double value = sample == stored_gap ? NAN : slope * sample + intercept;
        fits_float ? write_element(scaled, at, static_cast<float>(value)) : write_element(scaled, at, value);
      }
    }
  });
}

}  // namespace kernfit::io
