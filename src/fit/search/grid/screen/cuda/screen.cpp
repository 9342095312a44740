// The host's side of the GPU's screen.
#include "fit/search/grid/screen/screen.hpp"

#include <algorithm>
#include <cstring>

#include "core/format.hpp"
#include "fit/search/grid/screen/cuda/arguments.hpp"
#include "fit/search/grid/screen/cuda/program.hpp"
#include "kernfit/error.hpp"
#include "runtime/cuda/gpu.hpp"

namespace kernfit::fitting {
namespace gpu {
namespace {

constexpr u32 block_warps = block_threads / 32;

std::string compile(const Plan& plan, Precision precision, const GpuInfo& gpu) {
  if (plan.tables.size() > most_tables) {
    throw DeviceError(
        formatted("the formula is too long for the GPU: it needs {} tables, and a kernel takes {}. Use "
                  "--device cpu.",
                  plan.tables.size(), most_tables));
  }
  return compile_for(gpu, sweep_program(plan, precision));
}

template <class Real>
class GpuScreen : public Screen {
 public:
  GpuScreen(const Plan& plan, Precision precision, const GpuInfo& gpu, u32 most_hits)
      : plan_(plan),
        multiprocessors_(gpu.multiprocessors),
        scope_(gpu.index),
        module_(compile(plan, precision, gpu)),
        kernel_(module_.kernel("sweep", {.threads = block_threads})),
        list_(stream_.allocate(sizeof(HitCount) + sizeof(Hit) * most_hits)) {
    arguments_.count = cuda::as<HitCount>(list_);
    arguments_.hits = reinterpret_cast<Hit*>(arguments_.count + 1);
  }

  Workload load(const Block& block) override {
    upload_tables(block);
    arguments_.lines = block.lines();
    arguments_.positions = block.positions();
    arguments_.rows = block.rows();
    for (int axis = 0; axis < std::ssize(plan_.outer); ++axis) arguments_.extents[axis] = block.extent(axis);

    // Long segments spread a line's set-up, but there must be enough to fill the chip, and none may run for long.
    constexpr u64 most_thread_terms = 1 << 16;
    const u32 teams_per_item = plan_.across_rows ? block_warps : block_threads;
    const u64 filling = u64{block.lines()} * block.positions() / (u64{64} * multiprocessors_ * teams_per_item);
    const u64 longest = std::min({filling, most_thread_terms / block.rows(), u64{most_item_points / block_threads}});
    const auto segments = static_cast<u32>(divide_up<u64>(block.positions(), std::max<u64>(longest, pack_size)));
    arguments_.segment = round_up(divide_up(block.positions(), segments), pack_size);
    const u64 teams = u64{block.lines()} * divide_up(block.positions(), arguments_.segment);
    const auto items = static_cast<u32>(divide_up<u64>(teams, teams_per_item));
    return {items, 4 * multiprocessors_, plan_.across_rows ? 0 : std::min(items, multiprocessors_ / 2 + 1)};
  }

  bool run(const Stretch& stretch, std::vector<Hit>& hits) override {
    arguments_.room = stretch.room;
    arguments_.limit = limit_as<Real>(stretch.limit);
    arguments_.exit_limit = stretch.prunes ? arguments_.limit : INFINITY;
    arguments_.scouts = stretch.scouts;
    arguments_.order = stretch.order;
    arguments_.first_turn = stretch.first_turn;
    kernel_.launch.blocks = static_cast<int>(stretch.turns);
    stream_.clear(list_.get(), sizeof(HitCount));
    stream_.run(kernel_, arguments_);

    // Most stretches have few hits, and those come with the count.
    struct {
      HitCount count;
      std::array<Hit, 255> hits;
    } head{};
    stream_.copy(&head, list_.get(), sizeof(head));
    stream_.wait();
    hits.assign(head.hits.begin(), head.hits.end());
    hits.resize(std::min(head.count.found, stretch.room));
    if (hits.size() > head.hits.size()) {
      stream_.copy(hits.data(), arguments_.hits, hits.size() * sizeof(Hit));
      stream_.wait();
    }
    return head.count.found <= stretch.room;
  }

 private:
  void upload_tables(const Block& block) {
    std::size_t size = 0;
    for (std::size_t number = 0; number < plan_.tables.size(); ++number) size += block.table(number).size();
    if (size > table_room_) {
      tables_.reset();
      tables_ = stream_.allocate(size * sizeof(Real));
      table_room_ = size;
    }
    std::vector<Real> all;
    all.reserve(size);
    for (std::size_t number = 0; number < plan_.tables.size(); ++number) {
      arguments_.tables[number] = cuda::as<Real>(tables_) + all.size();
      all.insert(all.end(), block.table(number).begin(), block.table(number).end());
    }
    stream_.copy(tables_.get(), all.data(), size * sizeof(Real));
  }

  const Plan& plan_;
  u32 multiprocessors_;
  cuda::DeviceScope scope_;
  cuda::Module module_;
  cuda::Kernel kernel_;
  cuda::Stream stream_;
  cuda::Memory list_;
  cuda::Memory tables_;
  std::size_t table_room_ = 0;
  Arguments<Real> arguments_{};
};

}  // namespace
}  // namespace gpu

std::unique_ptr<Screen> make_gpu_screen(const Plan& plan, Precision precision, const GpuInfo& gpu, u32 most_hits) {
  if (precision == Precision::f32) return std::make_unique<gpu::GpuScreen<float>>(plan, precision, gpu, most_hits);
  return std::make_unique<gpu::GpuScreen<double>>(plan, precision, gpu, most_hits);
}

}  // namespace kernfit::fitting
