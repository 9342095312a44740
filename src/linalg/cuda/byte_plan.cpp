// How many planes of bytes an integer product needs by each method, and how long they take.
#include <algorithm>
#include <limits>

#include "linalg/cuda/methods.hpp"

namespace kernfit::linalg::gpu {
namespace {

// A product of two signed bytes is at most 2^14, so this many of them fit an int32 sum.
constexpr i64 most_terms_per_sum = (1 << 17) - 1;
// Under a modulus no level drops out, and this many still add up within 128 bits. Residues are quicker long before.
constexpr int most_modular_levels = 12;

std::optional<BytePlan> lay_out_digits(const Product& product, const Ranges& ranges, ByteMethod method) {
  const bool wraps = product.modulus == 0;
  const int width = wraps ? size_of(product.c.type) : std::numeric_limits<int>::max();
  const int a = std::min(ranges.a.digits(), width);
  const int b = std::min(ranges.b.digits(), width);
  const int levels = std::min(a + b - 1, width);
  if (std::max(a, b) > 8 || levels > most_modular_levels || (method.is_fused && width > 4)) return std::nullopt;
  return BytePlan{method, a, b, levels, most_terms_per_sum / std::min(a, b) / split_steps * split_steps};
}

std::optional<BytePlan> lay_out_residues(const Product& product, const Ranges& ranges, ByteMethod method) {
  // A narrower result never has more pairs of digits than moduli.
  if (sum_type(product) != DType::uint64) return std::nullopt;
  const int count = residues::count_moduli(ranges.bound(std::min<i64>(product.depth, residues::deepest_sum)));
  return BytePlan{method, count, count, count, residues::deepest_sum};
}

double expected_seconds(const Product& product, const BytePlan& plan, const GpuInfo& gpu) {
  // For each cycle of a multiprocessor: int8 multiplications, and bytes to and from memory.
  const double byte_rate = gpu.compute_capability >= 90 ? 2900 : gpu.compute_capability >= 80 ? 1600 : 700;
  constexpr double memory_rate = 13;
  constexpr double launch_seconds = 7e-6;
  const auto [has_residues, is_fused] = plan.method;
  const auto padded = [&](i64 size) {
    return static_cast<double>(round_up<i64>(size, plan.method.is_fused ? 2 * box_lines : box_lines));
  };
  const auto [rows, columns] = std::array{padded(product.rows), padded(product.columns)};
  const auto depth = static_cast<double>(round_up<i64>(product.depth, split_steps));
  // A multiprocessor takes a tile of c at a time, so a small c leaves some idle, unless its moduli run side by side.
  const double wave = (is_fused ? 2.0 * box_lines * box_lines : 64.0 * 64) * gpu.multiprocessors;
  const int together = has_residues ? plan.parts : 1;
  const double area = std::ceil(rows * columns * together / wave) * wave / together;
  // The fused kernel writes a narrow result in small pieces.
  const int writing = plan.part_bytes() == 0 && size_of(product.c.type) < 4 ? 16 : size_of(product.c.type);
  const double bytes =
      depth * (rows * (size_of(product.a.type) + plan.a_planes) + columns * (size_of(product.b.type) + plan.b_planes)) +
      rows * columns * (2 * plan.part_bytes() + writing);
  // Taking a tile's remainders is like multiplying this many more steps.
  const double steps = depth + (has_residues && is_fused ? 300 : 0);
  const double cycles = (area * steps * plan.byte_products() / byte_rate + bytes / memory_rate) / gpu.multiprocessors;
  const int launches = 3 + (has_residues ? 1 : is_fused ? 0 : plan.parts);
  const double passes = std::ceil(depth / static_cast<double>(plan.deepest));
  return static_cast<double>(product.batches) * (cycles / (1e6 * gpu.clock_mhz) + passes * launches * launch_seconds);
}

}  // namespace

int BytePlan::byte_products() const {
  if (method.has_residues) return parts;
  int pairs = 0;
  for (int digit = 0; digit < a_planes; ++digit) pairs += std::clamp(parts - digit, 0, b_planes);
  return pairs;
}

std::optional<BytePlan> plan_bytes(const Product& product, const Ranges& ranges, ByteMethod method,
                                   const GpuInfo& gpu) {
  if (method.is_fused && gpu.compute_capability != 90) return std::nullopt;
  std::optional<BytePlan> plan = (method.has_residues ? lay_out_residues : lay_out_digits)(product, ranges, method);
  if (plan) plan->seconds = expected_seconds(product, *plan, gpu);
  return plan;
}

BytePlan plan_bytes(const Product& product, const Ranges& ranges, const GpuInfo& gpu) {
  BytePlan best{.seconds = INFINITY};
  for (const ByteMethod method : byte_methods) {
    if (const auto plan = plan_bytes(product, ranges, method, gpu); plan && plan->seconds < best.seconds) best = *plan;
  }
  return best;
}

}  // namespace kernfit::linalg::gpu
