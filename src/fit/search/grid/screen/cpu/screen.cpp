// The CPU's screen: threads take items, and each item is a batch of lines over a segment of the positions.
#include "fit/search/grid/screen/screen.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <optional>

#include "fit/search/grid/screen/cpu/machine.hpp"
#include "runtime/threads.hpp"

namespace kernfit::fitting {
namespace cpu {
namespace {

// Rows between two looks at a point's cost, where lanes run across them.
constexpr u32 chunk_rows = 512;
// Keeps an item to some tens of milliseconds even if no point can be dropped.
constexpr u64 most_item_terms = 1 << 25;

struct Item {
  u32 first_line;
  u32 lines;
  u32 first_position;
  u32 end_position;
};

template <class Real>
class Worker {
 public:
  Worker(const Plan& plan, const Block& block, std::vector<AlignedArray<Real>>& tables, const Kernels<Real>& kernels)
      : machine_(plan, block, tables, kernels), rows_(block.rows()), across_rows_(plan.across_rows) {}

  std::vector<Hit> hits;

  void screen(const Item& item, const Stretch& stretch) {
    machine_.start_lines(item.first_line, item.lines);
    prepared_rows_ = 0;
    for (u32 first = item.first_position; first < item.end_position; first += batch_lanes) {
      const u32 count = std::min(batch_lanes, item.end_position - first);
      for (u32 lane = 0; lane < item.lines; ++lane) {
        Cursor cursor{};
        cursor[line] = lane;
        cursor[position] = first;
        machine_.run(Stage::point, cursor, count);
        across_rows_ ? screen_across_rows(item, stretch, cursor, count)
                     : screen_across_points(item, stretch, cursor, count);
      }
    }
  }

 private:
  void screen_across_points(const Item& item, const Stretch& stretch, Cursor cursor, u32 count) {
    const Real limit = limit_as<Real>(stretch.limit);
    const auto all_packs = static_cast<int>(divide_up(count, pack_size));
    for (int pack = 0; pack < all_packs; ++pack) starts_[pack] = pack * pack_size;
    Packs packs{starts_.data(), all_packs};
    for (; cursor[row] < rows_ && packs.count > 0; ++cursor[row]) {
      // A row's hoisted values are made for the whole batch of lines, but only once some point gets that far.
      if (cursor[row] == prepared_rows_) machine_.run(Stage::line_row, {0, prepared_rows_++}, item.lines);
      packs.count = machine_.add_row(cursor, packs, costs_.data(), stretch.prunes ? limit : INFINITY);
    }
    for (const u32 start : std::span(packs.starts, packs.count)) {
      for (u32 lane = start; lane < std::min(start + pack_size, count); ++lane) {
        if (costs_[lane] <= limit) record(item, cursor[line], cursor[position] + lane, costs_[lane]);
      }
    }
  }

  void screen_across_rows(const Item& item, const Stretch& stretch, Cursor cursor, u32 count) {
    const double limit = limit_as<double>(stretch.limit);
    const std::size_t first = cursor[position];
    running_.resize(count);
    for (u32 lane = 0; lane < count; ++lane) running_[lane] = {lane, 0};
    for (; cursor[row] < rows_ && !running_.empty(); cursor[row] += chunk_rows) {
      const auto rows = static_cast<u32>(std::min<std::size_t>(chunk_rows, rows_ - cursor[row]));
      machine_.run(Stage::line_row, cursor, rows);
      for (auto& [lane, cost] : running_) {
        cursor[local] = lane;
        cursor[position] = first + lane;
        cost += machine_.sum_rows(cursor, rows);
      }
      if (stretch.prunes) std::erase_if(running_, [&](const auto& point) { return !(point.second <= limit); });
    }
    for (const auto& [lane, cost] : running_) {
      if (cost <= limit) record(item, cursor[line], first + lane, cost);
    }
  }

  void record(const Item& item, std::size_t lane, std::size_t place, double cost) {
    hits.push_back({static_cast<u32>(item.first_line + lane), static_cast<u32>(place), cost});
  }

  Machine<Real> machine_;
  u32 rows_;
  bool across_rows_;
  std::size_t prepared_rows_ = 0;
  alignas(cache_line_bytes) std::array<Real, batch_lanes> costs_{};
  std::array<u32, batch_lanes / pack_size> starts_{};
  std::vector<std::pair<u32, double>> running_;
};

template <class Real>
class CpuScreen : public Screen {
 public:
  CpuScreen(const Plan& plan, int threads)
      : plan_(plan),
        kernels_(dispatch_isa(chosen_isa(), []<Isa Set> { return kernels_for<Real, Set>(); })),
        workers_(threads) {}

  Workload load(const Block& block) override {
    block_ = &block;
    tables_.clear();
    for (std::size_t number = 0; number < plan_.tables.size(); ++number) {
      tables_.emplace_back(block.table(number).begin(), block.table(number).end());
    }
    for (auto& worker : workers_) worker.reset();

    constexpr u64 least_items = 256;
    const u64 points = std::min(
        {u64{most_item_points}, most_item_terms / block.rows(), u64{block.lines()} * block.positions() / least_items});
    const u64 longest_segment = plan_.across_rows ? batch_lanes / 4 : most_item_points / batch_lines;
    const auto segments =
        static_cast<u32>(divide_up<u64>(block.positions(), std::clamp<u64>(points, pack_size, longest_segment)));
    segment_ = round_up(divide_up(block.positions(), segments), pack_size);
    item_lines_ = static_cast<u32>(std::clamp<u64>(points / segment_, 1, batch_lines));
    batches_ = divide_up(block.lines(), item_lines_);
    return {batches_ * divide_up(block.positions(), segment_), static_cast<u32>(workers_.size())};
  }

  bool run(const Stretch& stretch, std::vector<Hit>& hits) override {
    std::atomic<std::size_t> found = 0;
    parallel_for(static_cast<int>(workers_.size()), stretch.turns, [&](std::size_t turn, int rank) {
      if (found.load(std::memory_order_relaxed) > stretch.room) return;
      // Each thread makes its own, so that their memory lies apart.
      if (!workers_[rank]) workers_[rank] = std::make_unique<Worker<Real>>(plan_, *block_, tables_, kernels_);
      Worker<Real>& worker = *workers_[rank];
      std::optional<FlushSubnormals> flushing;
      if (sizeof(Real) == 4) flushing.emplace();
      const std::size_t before = worker.hits.size();
      worker.screen(item(stretch.order.item(static_cast<u32>(stretch.first_turn + turn))), stretch);
      if (worker.hits.size() > before) found += worker.hits.size() - before;
    });
    hits.clear();
    for (const auto& worker : workers_) {
      if (!worker) continue;
      hits.insert(hits.end(), worker->hits.begin(), worker->hits.end());
      worker->hits.clear();
    }
    return found <= stretch.room;
  }

 private:
  Item item(u32 number) const {
    const u32 first_line = number % batches_ * item_lines_;
    const u32 first_position = number / batches_ * segment_;
    return {first_line, std::min(item_lines_, block_->lines() - first_line), first_position,
            std::min(first_position + segment_, block_->positions())};
  }

  const Plan& plan_;
  Kernels<Real> kernels_;
  std::vector<std::unique_ptr<Worker<Real>>> workers_;
  const Block* block_ = nullptr;
  std::vector<AlignedArray<Real>> tables_;
  u32 segment_ = 0;
  u32 item_lines_ = 0;
  u32 batches_ = 0;
};

}  // namespace
}  // namespace cpu

std::unique_ptr<Screen> make_cpu_screen(const Plan& plan, Precision precision, int threads) {
  if (precision == Precision::f32) return std::make_unique<cpu::CpuScreen<float>>(plan, threads);
  return std::make_unique<cpu::CpuScreen<double>>(plan, threads);
}

}  // namespace kernfit::fitting
