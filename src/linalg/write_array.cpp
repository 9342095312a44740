// Arrays as .npy files and as text.
#include <cmath>

#include "core/atomic_file.hpp"
#include "core/text.hpp"
#include "io/npy.hpp"
#include "linalg/views.hpp"

namespace kernfit {
namespace {

template <class T>
void write_text(const ConstView& dense, char delimiter, AtomicFile& file) {
  constexpr std::size_t flush_bytes = 1 << 20;
  const std::size_t rank = dense.shape.size();
  const std::int64_t count = linalg::element_count(dense.shape);
  const std::int64_t row = rank >= 2 ? dense.shape[rank - 1] : 1;
  const std::int64_t matrix = rank >= 3 ? dense.shape[rank - 2] * row : count;
  std::string text;
  for (std::int64_t done = 1; done <= count; ++done) {
    const T value = read_element<T>(dense.data, done - 1);
    if constexpr (std::is_floating_point_v<T>) text += std::isnan(value) ? "nan" : number_text(value);
    if constexpr (std::is_integral_v<T>) text += std::to_string(value);
    text += done % row == 0 ? '\n' : delimiter;
    if (done % matrix == 0 && done < count) text += '\n';
    if (text.size() < flush_bytes) continue;
    file.write(text);
    text.clear();
  }
  file.write(text);
}

}  // namespace

void write_array(const ConstView& array, const std::filesystem::path& path) {
  linalg::check_view(array, "the array");
  if (array.gpu != on_host || !linalg::is_dense(array)) return write_array(Array(array), path);
  const std::string ending = lower_case(path.extension().string());
  AtomicFile file(path);
  if (ending == ".npy") {
    const std::span<const char> bytes = linalg::span_of(array);
    file.write(io::npy_header(array.type, {array.shape.begin(), array.shape.end()}));
    file.write({bytes.data(), bytes.size()});
  } else {
    with_type(array.type, [&]<class T> { write_text<T>(array, ending == ".tsv" ? '\t' : ',', file); });
  }
  file.commit();
}

}  // namespace kernfit
