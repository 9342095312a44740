// Checking a call, and sending it to a device.
#include "kernfit/linalg.hpp"

#include <random>

#include "core/format.hpp"
#include "linalg/shapes.hpp"
#include "linalg/views.hpp"
#include "linalg/wrapping.hpp"
#include "runtime/devices.hpp"
#include "runtime/threads.hpp"

namespace kernfit {
namespace {

using namespace linalg;

void check_operands(const ConstView& a, const ConstView& b, const ConstView& c) {
  check_view(a, "the first input");
  check_view(b, "the second input");
  check_view(c, "the result");
  if ((is_float(a.type) || is_float(b.type)) && !is_float(c.type)) {
    throw OptionError(
        formatted("a product of floats cannot be held as {}. Use a float type, or read text as integers with --dtype.",
                  name_of(c.type)));
  }
  if (a.gpu != c.gpu || b.gpu != c.gpu)
    throw OptionError("the inputs and the result must all be on the host, or on one GPU.");
  const std::span<const char> written = span_of(c);
  if (written.empty()) return;
  for (const std::span<const char> read : {span_of(a), span_of(b)}) {
    const std::less<> before;
    if (!read.empty() && before(read.data(), written.data() + written.size()) &&
        before(written.data(), read.data() + read.size())) {
      throw OptionError("the result overlaps an input. Give it memory of its own.");
    }
  }
  if (may_overlap_itself(c)) throw OptionError("the result's strides put several elements in one place.");
}

// As the back ends take it.
u64 checked_modulus(const ProductOptions& options, DType a, DType b, DType c) {
  if (!options.modulus) return 0;
  const u64 modulus = *options.modulus;
  if (modulus < 2) throw OptionError(formatted("--modulus must be at least 2, not {}.", modulus));
  if (options.wrap) throw OptionError("--modulus and --wrap each say what to do with a large result. Give only one.");
  for (const DType type : {a, b, c}) {
    if (is_float(type))
      throw OptionError(
          formatted("--modulus needs integers for the inputs and the result, not {}. If they hold whole numbers, give "
                    "--dtype int64.",
                    name_of(type)));
  }
  if (modulus - 1 > highest_of(c)) {
    using enum DType;
    constexpr std::array by_range{int8, uint8, int16, uint16, int32, uint32, int64, uint64};
    const DType smallest = *std::ranges::find_if(by_range, [&](DType type) { return modulus - 1 <= highest_of(type); });
    throw OptionError(formatted("remainders modulo {} do not fit {}. Give --out-dtype {}, or a wider type.", modulus,
                                name_of(c), name_of(smallest)));
  }
  // That is what an unsigned type does by wrapping, which is quicker.
  return is_unsigned(c) && modulus - 1 == highest_of(c) ? 0 : modulus;
}

// A view on the GPU with the same values. A transposed or broadcast one goes as it is, and a sparse one is packed
// first.
struct Upload {
  Array memory;
  ConstView view;
};

Upload upload(const ConstView& source, int gpu) {
  const std::span<const char> bytes = span_of(source);
  const bool is_compact = std::ssize(bytes) <= 2 * element_count(source.shape) * size_of(source.type);
  Array memory(is_compact ? ConstView{bytes.data(), DType::uint8, {std::ssize(bytes)}} : source, gpu);
  ConstView view = memory;
  if (is_compact) {
    const std::ptrdiff_t offset = static_cast<const char*>(source.data) - bytes.data();
    view = {static_cast<const char*>(view.data) + offset, source.type, source.shape, source.strides, gpu};
  }
  return {std::move(memory), std::move(view)};
}

TimeEstimate estimate(const ConstView& a, const ConstView& b, const ConstView& c, u64 modulus, int threads) {
  // Multiplications a second of 4-byte numbers, and bytes a second over the bus.
  constexpr double core_rate = 4e10;
  constexpr double gpu_rate = 1e13;
  constexpr double bus_rate = 1e10;
  // A modulus takes one, three or six products of doubles.
  const double weight = modulus == 0 ? size_of(c.type) / 4.0 : modulus >> 22 == 0 ? 2 : modulus >> 44 == 0 ? 6 : 12;
  const double work = static_cast<double>(element_count(c.shape)) * static_cast<double>(a.shape.back()) * weight;
  const auto bytes = static_cast<double>(span_of(a).size() + span_of(b).size() + span_of(c).size());
  return {work / (core_rate * threads), work / gpu_rate + bytes / bus_rate, c.type == DType::float64 ? work / 2 : 0};
}

// Drawn anew by each process, so that no input can be made to pass the check.
u64 check_seed() {
  static const u64 seed = [] {
    std::random_device source;
    return std::uniform_int_distribution<u64>()(source);
  }();
  return seed;
}

// Writes to `c`. `on_cpu` takes a product and a thread count, and `on_gpu` is like `multiply_on_gpu`.
template <class OnCpu, class OnGpu>
std::string run(const ConstView& a, const ConstView& b, const ConstView& c, const ProductOptions& options,
                const OnCpu& on_cpu, const OnGpu& on_gpu) {
  const Compute& compute = options.compute;
  const u64 modulus = checked_modulus(options, a.type, b.type, c.type);
  const bool checks = !options.wrap && !options.modulus && !is_float(c.type);
  const auto run_checked = [&](const ConstView& left, const ConstView& right, const ConstView& result, auto where,
                               const auto& multiply) {
    const auto seed = checks && !surely_fits(left, right, c.type) ? std::optional(check_seed()) : std::nullopt;
    for_each_product(left, right, result, modulus, [&](const Product& product) {
      if (multiply(product, where, seed)) refuse_wrapped(a, b, c.type);
    });
  };
  const bool is_empty = element_count(c.shape) == 0;
  if (c.gpu != on_host) {
    std::string name = "cuda:" + std::to_string(c.gpu);
    if (compute.device != "auto" && compute.device != "cuda" && compute.device != name) {
      throw OptionError(formatted("the arrays are on {}, so the work cannot run on {}.", name, compute.device));
    }
    if (is_empty) return name;
    if (a.shape.back() > 0) check_on_gpu(c.gpu, a.data, "the first input");
    if (a.shape.back() > 0) check_on_gpu(c.gpu, b.data, "the second input");
    check_on_gpu(c.gpu, c.data, "the result");
    run_checked(a, b, c, GpuQueue{c.gpu, options.stream}, on_gpu);
    return name;
  }
  std::vector<std::string> notes;
  return run_on_device(
      compute, estimate(a, b, c, modulus, thread_count(compute.threads)), notes, [&](const Device& device) {
        if (is_empty) return device.name();
        if (device.gpu) {
          const View output{const_cast<void*>(c.data), c.type, c.shape, c.strides};
          Array result(c.type, c.shape, device.gpu->index);
          const Upload left = upload(a, device.gpu->index);
          const Upload right = upload(b, device.gpu->index);
          run_checked(left.view, right.view, result.view(), GpuQueue{device.gpu->index, nullptr}, on_gpu);
          if (is_dense(c)) copy_with_gpu(device.gpu->index, output.data, result.view().data, span_of(c).size());
          if (!is_dense(c)) copy_on_host(Array(result.view()), output);
        } else {
          run_checked(a, b, c, device.threads, [&](const Product& product, int threads, std::optional<u64> seed) {
            on_cpu(product, threads);
            return seed && has_wrapped_on_cpu(product, *seed, threads);
          });
        }
        return device.name();
      });
}

}  // namespace

std::string matmul(const ConstView& a, const ConstView& b, const View& c, const ProductOptions& options) {
  const ConstView result = c;
  check_operands(a, b, result);
  if (const Shape shape = product_shape(a.shape, b.shape); c.shape != shape) {
    throw InputError(
        formatted("the product is {}, but the result given for it is {}.", shape_text(shape), shape_text(c.shape)));
  }
  return run(a, b, result, options, multiply_on_cpu, multiply_on_gpu);
}

std::string dot(const ConstView& a, const ConstView& b, const View& result, const DotOptions& options) {
  check_operands(a, b, result);
  if (a.shape.size() != 1 || a.shape != b.shape) {
    throw InputError(formatted("a dot product needs two vectors of one length, not {} and {}.", shape_text(a.shape),
                               shape_text(b.shape)));
  }
  if (element_count(result.shape) != 1) throw InputError("the result of a dot product must have one element.");
  const bool exact = options.exact && is_float(result.type);
  const View single{result.data, result.type, {}, {}, result.gpu};
  return run(
      a, b, single, {options.compute, options.stream, options.wrap, options.modulus},
      [&](const Product& product, int threads) { dot_on_cpu(product, exact, threads); },
      [&](const Product& product, GpuQueue queue, std::optional<u64> seed) {
        dot_on_gpu(product, exact, queue);
        return seed && has_wrapped_on_gpu(product, *seed, queue);
      });
}

Scalar dot(const ConstView& a, const ConstView& b, const DotOptions& options) {
  check_view(a, "the first input");
  Array result(product_type(a.type, b.type, options.modulus), {}, a.gpu);
  dot(a, b, result, options);
  return with_type(result.type(), [&]<class T>() -> Scalar {
    using Wide = std::conditional_t<std::is_floating_point_v<T>, double,
                                    std::conditional_t<std::is_signed_v<T>, std::int64_t, u64>>;
    return Wide{result.values<T>()[0]};
  });
}

}  // namespace kernfit
