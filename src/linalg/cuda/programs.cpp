#include "linalg/cuda/programs.hpp"

#include "core/format.hpp"

namespace kernfit::cuda {
std::span<const SourceFile> linalg_kernel_sources();
}

namespace kernfit::linalg::gpu {
namespace {

using Kind = KernelKey::Kind;

std::string name_in_cuda(DType type) {
  constexpr std::array names{"signed char",    "short", "int", "long long", "unsigned char",
                             "unsigned short", "u32",   "u64", "float",     "double"};
  return names.at(static_cast<std::size_t>(type));
}

std::string name_in_cuda(Element element) {
  return element.is_aligned ? name_in_cuda(element.type) : "Unaligned<" + name_in_cuda(element.type) + ">";
}

std::string sum_name(const KernelKey& key) {
  if (key.kind != Kind::exact_dot) return name_in_cuda(sum_type(key.c.type));
  if (!fits_double(key.a.type) || !fits_double(key.b.type)) return "exact::Unrounded";
  return key.a.type == DType::float32 && key.b.type == DType::float32 ? "float" : "double";
}

std::string shape_of(const KernelKey& key) {
  std::string members = formatted("  using A = {};\n  using B = {};\n  using C = {};\n  using Sum = {};\n",
                                  name_in_cuda(key.a), name_in_cuda(key.b), name_in_cuda(key.c), sum_name(key));
  if (key.kind == Kind::tiled) {
    const Tile& tile = key.tile;
    members += formatted(
        "  static constexpr int down = {}, across = {}, slices = {}, rows = {}, columns = {}, depth = {};\n"
        "  static constexpr bool a_steps_are_nearer = {}, b_steps_are_nearer = {};\n",
        tile.down, tile.across, tile.slices(), tile.rows, tile.columns, tile.depth, key.is_along[0], key.is_along[1]);
  }
  if (key.kind == Kind::dot || key.kind == Kind::exact_dot) {
    members += formatted("  using Total = {};\n  static constexpr bool is_dense = {};\n",
                         is_float(key.c.type) ? "double" : "Sum", key.is_along[0]);
  }
  return "struct Shape {\n" + members + "};\n";
}

struct Call {
  const char* header;
  const char* arguments;
  std::string statement;
};

Call call_of(const KernelKey& key) {
  switch (key.kind) {
    case Kind::tiled: return {"tiled", "TiledArguments", "TiledProduct<Shape>(arguments).run()"};
    case Kind::split_a:
    case Kind::split_b:
      return {"digits", "SplitArguments",
              formatted("split<Shape::A, Shape::Sum, {}, {}, {}>(arguments)", digit_count(key.a.type, key.c.type),
                        key.is_along[0], key.kind == Kind::split_b)};
    case Kind::join_digits: return {"digits", "JoinArguments", "join<int, Shape::Sum, Shape::C>(arguments)"};
    case Kind::join_slices: return {"digits", "JoinArguments", "join<Shape::Sum, Shape::Sum, Shape::C>(arguments)"};
    case Kind::fused_digits: return {"fused_digits", "FusedArguments", "FusedDigits<Shape::C>(arguments).run()"};
    case Kind::check: return {"checksum", "CheckArguments", "check_product<Shape>(arguments)"};
    case Kind::dot: return {"dot", "DotArguments", "plain_dot<Shape>(arguments)"};
    default: return {"dot", "DotArguments", "exact_dot<Shape>(arguments)"};
  }
}

}  // namespace

cuda::Program program_for(const KernelKey& key) {
  const Call call = call_of(key);
  const bool is_fused = key.kind == Kind::fused_digits;
  return {formatted(R"(#include "linalg/cuda/kernels/{}.cuh"

namespace kernfit::linalg::gpu {{

{}
extern "C" __global__ void __launch_bounds__({}) run(const __grid_constant__ {} arguments) {{
  {};
}}

}}
)",
                    call.header, shape_of(key), is_fused ? "fused_threads, 1" : "block_threads, 2", call.arguments,
                    call.statement),
          cuda::linalg_kernel_sources(), is_fused};
}

cuda::Launch launch_for(const KernelKey& key, int capability) {
  if (key.kind == Kind::fused_digits)
    return {.threads = fused_threads, .shared_bytes = fused_shared_bytes, .cluster_blocks = 2};
  return {.threads = block_threads, .starts_early = key.kind == Kind::tiled && capability >= 90};
}

}  // namespace kernfit::linalg::gpu
