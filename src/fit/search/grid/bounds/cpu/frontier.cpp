// The CPU's frontier: threads take runs of a list, and their survivors are joined in order.
#include "fit/search/grid/bounds/frontier.hpp"

#include <algorithm>

#include "fit/search/grid/bounds/cpu/bounder.hpp"
#include "runtime/threads.hpp"

namespace kernfit::fitting {
namespace cpu {
namespace {

constexpr u32 runs_per_thread = 8;
// Long steps lose less where threads must wait for a busy core.
constexpr u32 longest_run = 2048;
constexpr u32 widest_step = 1 << 18;

class CpuFrontier : public Frontier {
 public:
  CpuFrontier(const BoundProgram& program, int threads) : bounders_(threads, Bounder(program)) {}

  u32 load(const Route& route) override {
    route_ = &route;
    lists_.assign(route.depth() + 1, {});
    lists_[0] = {0};
    return std::min(static_cast<u32>(bounders_.size()) * runs_per_thread * longest_run, widest_step);
  }

  u32 halve(int depth, u32 first, u32 count, const Halving& halving, double limit) override {
    const auto threads = static_cast<u32>(bounders_.size());
    const u32 length = round_up<u32>(divide_up(count, threads * runs_per_thread), batch_cells / 2);
    kept_.resize(divide_up(count, length));
    parallel_for(static_cast<int>(kept_.size() > 1 ? threads : 1), kept_.size(), [&](std::size_t run, int rank) {
      const auto cells = std::span(lists_[depth]).subspan(first, count).subspan(run * length);
      // Not in place: neighbouring vectors share a cache line.
      std::vector<u64> kept = std::move(kept_[run]);
      kept.clear();
      bounders_[rank].halve(cells.first(std::min<std::size_t>(length, cells.size())), halving,
                            route_->shifts(depth + 1), limit, kept);
      kept_[run] = std::move(kept);
    });
    std::vector<u64>& next = lists_[depth + 1];
    next.clear();
    for (const std::vector<u64>& kept : kept_) next.insert(next.end(), kept.begin(), kept.end());
    return static_cast<u32>(next.size());
  }

  std::vector<u64> read(int depth, u32 first, u32 count) override {
    return {lists_[depth].begin() + first, lists_[depth].begin() + first + count};
  }

 private:
  std::vector<Bounder> bounders_;
  const Route* route_ = nullptr;
  std::vector<std::vector<u64>> lists_;
  std::vector<std::vector<u64>> kept_;
};

}  // namespace
}  // namespace cpu

std::unique_ptr<Frontier> make_cpu_frontier(const BoundProgram& program, int threads) {
  return std::make_unique<cpu::CpuFrontier>(program, threads);
}

}  // namespace kernfit::fitting
