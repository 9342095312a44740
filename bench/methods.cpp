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
  return formatted("{}×{}{}", tile.down * tile.rows, tile.across * tile.columns,
                   plan.slices > 1 ? formatted("/{}", plan.slices) : "");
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
  const TiledPlan chosen = plan_tiled(product, session.gpu());
  std::pair<double, std::string> best{INFINITY, ""};
  for (const Tile& tile : tiles_for(product.c.type)) {
    const TiledPlan plan = plan_tiled(product, tile, session.gpu());
    if (plan.seconds < 4 * chosen.seconds)
      best = std::min(best, {microseconds([&] { multiply_tiled(product, plan, session); }), name_of(plan)});
  }
  const auto digits = [&](bool is_fused) {
    const DigitPlan plan = plan_digits(product, is_fused, session.gpu());
    const bool is_worth_timing =
        plan.seconds < 10 * chosen.seconds && (!is_fused || can_fuse_digits(product, session.gpu()));
    return is_worth_timing
               ? formatted("{:.0f} ({:.0f})", microseconds([&] { multiply_by_digits(product, plan, session); }),
                           1e6 * plan.seconds)
               : "";
  };
  std::puts(formatted("| {} {}×{}×{}×{} | {} {:.0f} ({:.0f}) | {} {:.0f} | {} | {} |", kernfit::name_of(product.c.type),
                      product.batches, product.rows, product.depth, product.columns, name_of(chosen),
                      microseconds([&] { multiply_tiled(product, chosen, session); }), 1e6 * chosen.seconds,
                      best.second, best.first, digits(false), digits(true))
                .c_str());
}

}  // namespace

int main() try {
  const Session session({});
  const std::vector<std::array<std::int64_t, 4>> shapes{
      {1, 100, 200, 100},    {1, 256, 256, 256},   {1, 512, 512, 512},  {1, 768, 768, 768}, {1, 1024, 1024, 1024},
      {1, 2000, 2000, 2000}, {1, 8192, 8192, 1},   {1, 1, 8192, 8192},  {1, 8192, 4096, 4}, {1, 8192, 4096, 32},
      {1, 4096, 32, 4096},   {1, 4096, 128, 4096}, {1, 64, 300000, 64}, {1, 2, 4000000, 2}, {1, 2000000, 2, 2},
      {2000, 100, 200, 100}, {100000, 8, 8, 8},    {16, 512, 512, 512}};
  std::puts("Microseconds taken (and expected), for batches × rows × depth × columns.\n");
  std::puts("| Product | Tile chosen | Best tile | Digits by cuBLAS | Digits fused |\n|---|---|---|---|---|");
  for (const DType type : {DType::int32, DType::int64, DType::int8}) {
    for (const auto [batches, rows, depth, columns] : shapes) {
      const Array a = random_array(type, {batches, rows, depth}, 0);
      const Array b = random_array(type, {batches, depth, columns}, 0);
      Array c(type, {batches, rows, columns}, 0);
      linalg::for_each_product(a, b, c, [&](const linalg::Product& product) { compare(product, session); });
    }
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench_methods: %s\n", error.what());
  return 1;
}
