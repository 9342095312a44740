// Arrays in and out through DLPack, and their products.
#include <bit>

#include "bindings.hpp"
#include "core/dtype.hpp"
#include "linalg/product.hpp"
#include "linalg/views.hpp"

namespace kernfit::python {
namespace {

using Modulus = std::optional<std::uint64_t>;
using Released = nb::call_guard<nb::gil_scoped_release>;

constexpr const char* known_types = "kernfit takes arrays of integers, float32 and float64.";

nb::dlpack::dtype dlpack_type(DType type) {
  return with_type(type, []<class T> { return nb::dtype<T>(); });
}

template <class Test>
DType find_type(const Test& test) {
  for (int code = 0; code <= static_cast<int>(DType::float64); ++code) {
    if (test(static_cast<DType>(code))) return static_cast<DType>(code);
  }
  throw nb::type_error(known_types);
}

DType type_named(const std::string& name) {
  return find_type([&](DType type) { return name_of(type) == name; });
}

SharedArray import_array(const nb::ndarray<nb::ro>& source) {
  const int place = source.device_type();
  const bool is_on_gpu = place == nb::device::cuda::value || place == nb::device::cuda_managed::value;
  if (!is_on_gpu && place != nb::device::cpu::value && place != nb::device::cuda_host::value) {
    throw nb::type_error("kernfit takes arrays in the host's memory or on an NVIDIA GPU.");
  }
  const bool is_bool = source.dtype() == nb::dtype<bool>();
  return {ConstView{source.data(),
                    is_bool ? DType::uint8 : find_type([&](DType type) { return dlpack_type(type) == source.dtype(); }),
                    {source.shape_ptr(), source.shape_ptr() + source.ndim()},
                    {source.stride_ptr(), source.stride_ptr() + source.ndim()},
                    is_on_gpu ? source.device_id() : on_host},
          std::make_shared<nb::ndarray<nb::ro>>(source), is_bool};
}

template <class... Framework>
nb::object export_array(const SharedArray& array) {
  using Owner = std::shared_ptr<void>;
  const ConstView& view = array.view;
  const nb::capsule owner(new Owner(array.owner), [](void* held) noexcept { delete static_cast<Owner*>(held); });
  const std::vector<std::size_t> shape(view.shape.begin(), view.shape.end());
  return nb::ndarray<Framework...>(
             const_cast<void*>(view.data), shape.size(), shape.data(), owner, linalg::strides_of(view).data(),
             array.is_bool ? nb::dtype<bool>() : dlpack_type(view.type),
             view.gpu == on_host ? nb::device::cpu::value : nb::device::cuda::value, std::max(view.gpu, 0))
      .cast();
}

void* as_stream(std::uintptr_t handle) { return std::bit_cast<void*>(handle); }

}  // namespace

SharedArray SharedArray::of(Array array) {
  const auto held = std::make_shared<Array>(std::move(array));
  return {held->view(), held};
}

nb::object SharedArray::to_numpy() const { return export_array<nb::numpy>(*this); }

nb::object to_numpy(std::vector<double> values) {
  // An empty vector has no address.
  values.reserve(1);
  const auto held = std::make_shared<std::vector<double>>(std::move(values));
  return SharedArray{view_of(held->data(), {std::ssize(*held)}), held}.to_numpy();
}

void bind_arrays(nb::module_& module) {
  nb::class_<SharedArray>(module, "Array")
      .def(nb::new_(&import_array))
      .def_static(
          "zeros",
          [](const Shape& shape, const std::string& type, int gpu) {
            return SharedArray::of({type_named(type), shape, gpu});
          },
          Released())
      .def_prop_ro("shape", [](const SharedArray& array) { return nb::tuple(nb::cast(array.view.shape)); })
      .def_prop_ro(
          "dtype",
          [](const SharedArray& array) { return std::string(array.is_bool ? "bool" : name_of(array.view.type)); })
      .def_prop_ro("gpu", [](const SharedArray& array) { return array.view.gpu; })
      .def(
          "copy_to",
          [](const SharedArray& array, int gpu) {
            SharedArray copy = SharedArray::of(Array(array.view, gpu));
            copy.is_bool = array.is_bool;
            return copy;
          },
          Released())
      .def("numpy", &SharedArray::to_numpy)
      .def("capsule", export_array<>);

  module.def("wait_for_gpu", [](int gpu) { linalg::copy_with_gpu(gpu, nullptr, nullptr, 0); }, Released());
  module.def(
      "product_form",
      [](const SharedArray& a, const SharedArray& b, const std::optional<std::string>& type, Modulus modulus) {
        if (a.is_bool || b.is_bool) throw nb::type_error(known_types);
        return std::tuple(
            product_shape(a.view.shape, b.view.shape),
            std::string(name_of(type ? type_named(*type) : product_type(a.view.type, b.view.type, modulus))));
      },
      nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none());
  module.def(
      "matmul",
      [](const SharedArray& a, const SharedArray& b, const SharedArray& c, const std::string& device, int threads,
         std::uintptr_t stream, bool wrap, Modulus modulus) {
        matmul(a.view, b.view, c.writable(), {{device, threads}, as_stream(stream), wrap, modulus});
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), Released());
  module.def(
      "dot",
      [](const SharedArray& a, const SharedArray& b, const SharedArray& c, const std::string& device, int threads,
         std::uintptr_t stream, bool wrap, Modulus modulus, bool exact) {
        dot(a.view, b.view, c.writable(), {exact, {device, threads}, as_stream(stream), wrap, modulus});
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
      Released());
}

}  // namespace kernfit::python
