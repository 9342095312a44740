#include <cstdlib>

#include "core/format.hpp"
#include "kernfit/error.hpp"
#include "linalg/product.hpp"
#include "linalg/views.hpp"

namespace kernfit {

using namespace linalg;

std::string_view name_of(DType type) {
  constexpr std::array names{"int8",   "int16",  "int32",  "int64",   "uint8",
                             "uint16", "uint32", "uint64", "float32", "float64"};
  return names.at(static_cast<std::size_t>(type));
}

Array::Array(DType type, Shape shape, int gpu) : view_{this, type, std::move(shape), {}, gpu} {
  check_view(view_, "the new array");
  const std::size_t bytes = std::max<std::size_t>(size() * size_of(type), 1);
  memory_ = gpu == on_host ? GpuMemory(std::calloc(bytes, 1), std::free) : allocate_on_gpu(gpu, bytes);
  if (!memory_) {
    throw Error(formatted("out of memory: an array of {} {} needs {:.1f} GB.", shape_text(view_.shape), name_of(type),
                          static_cast<double>(bytes) / 1e9));
  }
  view_.data = memory_.get();
}

Array::Array(const ConstView& source, int gpu) : Array(source.type, source.shape, gpu) {
  check_view(source, "the source");
  const std::span<const char> bytes = span_of(source);
  if (bytes.empty()) return;
  if (source.gpu != on_host) check_on_gpu(source.gpu, source.data, "the source");
  if (source.gpu == on_host && gpu == on_host) {
    copy_on_host(source, view_);
  } else if (is_dense(source) && (source.gpu == on_host || gpu == on_host)) {
    copy_with_gpu(std::max(source.gpu, gpu), view_.data, bytes.data(), bytes.size());
  } else if (gpu != on_host) {
    copy_with_gpu(gpu, view_.data, Array(source).view_.data, size() * size_of(type()));
  } else {
    std::vector<char> whole(bytes.size());
    copy_with_gpu(source.gpu, whole.data(), bytes.data(), bytes.size());
    copy_on_host(
        {&whole[static_cast<const char*>(source.data) - bytes.data()], source.type, source.shape, source.strides},
        view_);
  }
}

std::size_t Array::size() const { return element_count(view_.shape); }

void Array::copy_out(void* to, DType type) const {
  if (type != view_.type)
    throw OptionError(formatted("the array holds {}, not {}.", name_of(view_.type), name_of(type)));
  if (view_.gpu != on_host) return copy_with_gpu(view_.gpu, to, view_.data, size() * size_of(type));
  copy_on_host(view_, {to, type, view_.shape});
}

}  // namespace kernfit
