#include "fit/solve/stack_reader.hpp"

#include <algorithm>

#include "linalg/views.hpp"

namespace kernfit::fitting::batch {

StackReader::StackReader(ConstView view, const std::vector<std::size_t>& kept)
    : view_(std::move(view)),
      kept_(kept),
      strides_(linalg::strides_of(view_)),
      is_plain_(linalg::is_dense(view_) && std::cmp_equal(kept.size(), view_.shape.back()) &&
                std::ranges::is_sorted(kept) &&
                reinterpret_cast<std::uintptr_t>(view_.data) % size_of(view_.type) == 0) {}

template <class Real>
const Real* StackReader::in_place(std::size_t first) const {
  return is_plain_ && view_.type == dtype_of<Real> ? static_cast<const Real*>(view_.data) + first * kept_.size()
                                                   : nullptr;
}

template <class Real>
void StackReader::read(std::size_t first, std::size_t count, Real* to) const {
  const std::size_t samples = kept_.size();
  if (const Real* from = in_place<Real>(first)) {
    std::copy_n(from, count * samples, to);
    return;
  }
  with_type(view_.type, [&]<class T>() {
    if (is_plain_) {
      const T* const from = static_cast<const T*>(view_.data) + first * samples;
      std::transform(from, from + count * samples, to, [](T value) { return static_cast<Real>(value); });
      return;
    }
    for (std::size_t curve = first; curve < first + count; ++curve) {
      std::int64_t start = 0;
      auto rest = static_cast<std::int64_t>(curve);
      for (std::size_t axis = strides_.size() - 1; axis-- > 0; rest /= view_.shape[axis])
        start += rest % view_.shape[axis] * strides_[axis];
      for (const std::size_t sample : kept_) {
        *to++ =
            static_cast<Real>(read_element<T>(view_.data, start + static_cast<std::int64_t>(sample) * strides_.back()));
      }
    }
  });
}

template const float* StackReader::in_place(std::size_t) const;
template const double* StackReader::in_place(std::size_t) const;
template void StackReader::read(std::size_t, std::size_t, float*) const;
template void StackReader::read(std::size_t, std::size_t, double*) const;

}  // namespace kernfit::fitting::batch
