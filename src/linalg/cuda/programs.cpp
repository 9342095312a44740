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
  if (key.kind != Kind::exact_dot) return name_in_cuda(sum_type(key.c.type, key.ring));
  if (!fits_double(key.a.type) || !fits_double(key.b.type)) return "exact::Unrounded";
  return key.a.type == DType::float32 && key.b.type == DType::float32 ? "float" : "double";
}

// Each kernel reads only the members that it needs.
std::string shape_of(const KernelKey& key) {
  const Tile& tile = key.tile;
  return formatted(R"(struct Shape {{
  using A = {};
  using B = {};
  using C = {};
  using Sum = {};
  using Total = {};
  using Ring = {}<Sum>;
  static constexpr bool a_is_signed = {}, b_is_signed = {}, a_is_along = {}, b_is_along = {};
  static constexpr int a_digits = {}, b_digits = {};
  static constexpr int down = {}, across = {}, slices = {}, rows = {}, columns = {}, depth = {};
}};
)",
                   name_in_cuda(key.a), name_in_cuda(key.b), name_in_cuda(key.c), sum_name(key),
                   is_float(key.c.type) ? "double" : "Sum", key.ring == RingKind::plain ? "PlainRing" : "ModularRing",
                   !is_unsigned(key.a.type), !is_unsigned(key.b.type), key.is_along[0], key.is_along[1],
                   digit_count(key.a.type, key.c.type), digit_count(key.b.type, key.c.type), tile.down, tile.across,
                   tile.down == 0 ? 0 : tile.slices(), tile.rows, tile.columns, tile.depth);
}

bool is_fused(const KernelKey& key) { return key.kind == Kind::fused_digits || key.kind == Kind::fused_residues; }

int least_resident_blocks(const KernelKey& key) {
  if (is_fused(key)) return 1;
  // These would take registers that they do not need, and then keep too few loads in flight.
  if (key.kind == Kind::measure || key.kind == Kind::split_residues || key.kind == Kind::join_remainders) return 4;
  return least_resident_blocks(key.tile, key.c.type);
}

struct Call {
  const char* header;
  const char* arguments;
  const char* statement;
};

Call call_of(const KernelKey& key) {
  switch (key.kind) {
    case Kind::tiled:
      if (key.tile.method == Tile::Method::registers)
        return {"tiled", "TiledArguments", "TiledProduct<Shape>(arguments).run()"};
      return {"tensor_tile", "TiledArguments",
              key.tile.method == Tile::Method::deep ? "TensorTile<Shape>(arguments).run_deep()"
                                                    : "TensorTile<Shape>(arguments).run_shallow()"};
    case Kind::measure: return {"split", "MeasureArguments", "measure<Shape>(arguments)"};
    case Kind::split_a: return {"split", "SplitArguments", "Splitter<Shape>(arguments).write_digits<false>()"};
    case Kind::split_b: return {"split", "SplitArguments", "Splitter<Shape>(arguments).write_digits<true>()"};
    case Kind::split_residues: return {"split", "SplitArguments", "Splitter<Shape>(arguments).write_residues()"};
    case Kind::fused_digits: return {"fused", "FusedArguments", "multiply_digits<Shape::C>(arguments)"};
    case Kind::fused_residues: return {"fused", "FusedArguments", "multiply_residues(arguments)"};
    case Kind::join_slices: return {"join", "JoinArguments", "Joiner<Shape, Shape::Sum>(arguments).add_up()"};
    case Kind::join_digits: return {"join", "JoinArguments", "Joiner<Shape, int>(arguments).add_up()"};
    case Kind::join_residues: return {"join", "JoinArguments", "Joiner<Shape, int>(arguments).reconstruct()"};
    case Kind::join_remainders:
      return {"join", "JoinArguments", "Joiner<Shape, unsigned char>(arguments).reconstruct()"};
    case Kind::modular_dot: return {"dot", "DotArguments", "modular_dot<Shape>(arguments)"};
    case Kind::check: return {"checksum", "CheckArguments", "check_product<Shape>(arguments)"};
    case Kind::dot: return {"dot", "DotArguments", "plain_dot<Shape>(arguments)"};
    default: return {"dot", "DotArguments", "exact_dot<Shape>(arguments)"};
  }
}

}  // namespace

cuda::Program program_for(const KernelKey& key) {
  const Call call = call_of(key);
  return {formatted(R"(#include "linalg/cuda/kernels/{}.cuh"

namespace kernfit::linalg::gpu {{

{}
extern "C" __global__ void __launch_bounds__({}, {}) run(const __grid_constant__ {} arguments) {{
  {};
}}

}}
)",
                    call.header, shape_of(key), is_fused(key) ? "fused_threads" : "block_threads",
                    least_resident_blocks(key), call.arguments, call.statement),
          cuda::linalg_kernel_sources(), is_fused(key)};
}

cuda::Launch launch_for(const KernelKey& key, int capability) {
  if (is_fused(key)) return {.threads = fused_threads, .shared_bytes = fused_shared_bytes, .cluster_blocks = 2};
  return {.threads = block_threads, .starts_early = key.kind == Kind::tiled && capability >= 90};
}

}  // namespace kernfit::linalg::gpu
