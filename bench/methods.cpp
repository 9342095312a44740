// Times each GPU method on integer products of many shapes, beside the estimates that choose between them.
#include "linalg/cuda/methods.hpp"

#include "linalg/shapes.hpp"
#include "timing.hpp"

namespace {

using namespace kernfit;
using namespace kernfit::bench;
using namespace kernfit::linalg::gpu;

std::string name_of(const TiledPlan& plan) {
  const Tile& tile = plan.tile;
  return formatted("{}×{}{}{}{}", tile.height(), tile.width(),
                   std::array{"", " deep", " shallow"}.at(static_cast<std::size_t>(tile.method)),
                   plan.is_transposed ? "ᵀ" : "", plan.slices > 1 ? formatted("/{}", plan.slices) : "");
}

void compare(const linalg::Product& product, const Session& session) {
  constexpr int calls = 5;
  const auto microseconds = [&](const std::function<void()>& call) {
    const auto run = [&] {
      for (int done = 0; done < calls; ++done) call();
      session.stream().wait();
    };
    return 1e6 * median_seconds(5, {run})[0] / calls;
  };
  const GpuInfo& gpu = session.gpu();
  const double quickest = plan_tiled(product, gpu).seconds;
  std::vector<TiledPlan> plans;
  for (const Tile& tile : tiles_for(product, gpu)) plans.push_back(plan_tiled(product, tile, gpu));
  std::ranges::sort(plans, {}, &TiledPlan::seconds);
  // Those that are expected to be quickest.
  plans.resize(5);
  std::string line = formatted("| {} {}×{}×{}×{}{} |", kernfit::name_of(product.c.type), product.batches, product.rows,
                               product.depth, product.columns, product.modulus == 0 ? "" : " modulo a prime");
  for (const ByteMethod method : byte_methods) {
    const auto plan = plan_bytes(product, widest_ranges(product), method, gpu);
    if (plan && plan->seconds < 10 * quickest)
      line += formatted(" {:.0f} ({:.0f})", microseconds([&] { multiply_bytes(product, *plan, session); }),
                        1e6 * plan->seconds);
    line += " |";
  }
  for (const TiledPlan& plan : plans) {
    if (plan.seconds > 3 * quickest) break;
    line += formatted(" {} {:.0f} ({:.0f});", name_of(plan),
                      microseconds([&] { multiply_tiled(product, plan, session); }), 1e6 * plan.seconds);
  }
  std::puts((line + " |").c_str());
}

}  // namespace

int main() try {
  const Session session({});
  const std::vector<std::array<std::int64_t, 4>> shapes{
      {1, 100, 200, 100},    {1, 256, 256, 256},   {1, 512, 512, 512},  {1, 768, 768, 768},    {1, 1024, 1024, 1024},
      {1, 2000, 2000, 2000}, {1, 8192, 8192, 1},   {1, 1, 8192, 8192},  {1, 8192, 4096, 4},    {1, 8192, 4096, 32},
      {1, 4096, 32, 4096},   {1, 4096, 128, 4096}, {1, 64, 300000, 64}, {1, 2, 4000000, 2},    {1, 2000000, 2, 2},
      {2000, 100, 200, 100}, {100000, 8, 8, 8},    {16, 512, 512, 512}, {1, 100000, 64, 64},   {1, 100000, 50, 70},
      {1, 100000, 256, 256}, {1, 1000000, 16, 16}, {1, 64, 64, 100000}, {1, 100000, 128, 128}, {1, 3000, 40, 40}};
  std::puts("Microseconds taken (and expected), for batches × rows × depth × columns.\n");
  std::puts("| Product | Digits by cuBLAS | Digits fused | Residues by cuBLAS | Residues fused | Tiles |");
  std::puts("|---|---|---|---|---|---|");
  const std::vector<std::pair<DType, u64>> rings{{DType::int32, 0},
                                                 {DType::int64, 0},
                                                 {DType::int8, 0},
                                                 {DType::int32, INT32_MAX},
                                                 {DType::int64, (1ULL << 61) - 1}};
  for (const auto& [type, modulus] : rings) {
    // Every shape reads the same random numbers.
    const Array numbers = random_array(type, {1 << 26}, 0);
    for (const auto [batches, rows, depth, columns] : shapes) {
      const ConstView a{numbers.view().data, type, {batches, rows, depth}, {}, 0};
      ConstView b{nullptr, type, {batches, depth, columns}, {}, 0};
      b.data = linalg::span_of(numbers).data() + ((1 << 26) - linalg::element_count(b.shape)) * size_of(type);
      Array c(type, {batches, rows, columns}, 0);
      linalg::for_each_product(a, b, c, modulus, [&](const linalg::Product& product) { compare(product, session); });
    }
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench_methods: %s\n", error.what());
  return 1;
}
