// The host's side of the GPU's frontier. The lists never leave the device.
#include "fit/search/grid/bounds/frontier.hpp"

#include <algorithm>

#include "fit/search/grid/bounds/cuda/arguments.hpp"
#include "fit/search/grid/bounds/cuda/program.hpp"
#include "runtime/cuda/gpu.hpp"

namespace kernfit::fitting {
namespace gpu {
namespace {

constexpr u64 most_list_bytes = 256 << 20;
constexpr u32 most_blocks = 4096;

class GpuFrontier : public Frontier {
 public:
  GpuFrontier(const BoundProgram& program, const GpuInfo& gpu)
      : scope_(gpu.index),
        module_(compile_for(gpu, bounds_program(program))),
        vote_(module_.kernel("vote", {.threads = halving_threads})),
        pack_(module_.kernel("pack", {.threads = halving_threads})),
        columns_(stream_.allocate(program.problem.columns.size() * program.problem.rows() * sizeof(double))),
        rulers_(stream_.upload(std::span(program.rulers))),
        tables_(stream_.allocate((program.tables.size() + 1) * sizeof(Ends))),
        votes_(stream_.allocate(most_blocks * halving_threads / 8)),
        block_counts_(stream_.allocate(most_blocks * sizeof(u32))),
        kept_count_(cuda::Stream::allocate_mapped(sizeof(u32))),
        axes_(program.rulers.size()),
        arguments_{.columns = cuda::as<double>(columns_),
                   .rulers = cuda::as<Ruler>(rulers_),
                   .tables = cuda::as<Ends>(tables_),
                   .rows = program.problem.rows(),
                   .votes = cuda::as<u32>(votes_),
                   .block_counts = cuda::as<u32>(block_counts_),
                   .kept_count = cuda::as<u32>(kept_count_)} {
    stream_.copy(tables_.get(), program.tables.data(), program.tables.size() * sizeof(Ends));
    auto* to = cuda::as<double>(columns_);
    for (const std::vector<double>& column : program.problem.columns) {
      stream_.copy(to, column.data(), column.size() * sizeof(double));
      to += column.size();
    }
  }

  u32 load(const Route& route) override {
    shifts_ = stream_.upload(route.all_shifts());
    const u64 lists = route.depth() + 1;
    list_room_ = std::min(
        {most_list_bytes / sizeof(u64) / lists, u64{most_blocks} * halving_threads, 2 * route.box_of(0, 0).points()});
    if (lists * list_room_ > allocated_cells_) {
      lists_.reset();
      lists_ = stream_.allocate(lists * list_room_ * sizeof(u64));
      allocated_cells_ = lists * list_room_;
    }
    return static_cast<u32>(list_room_ / 2);
  }

  u32 halve(int depth, u32 first, u32 count, const Halving& halving, double limit) override {
    arguments_.shifts = cuda::as<int>(shifts_) + (depth + 1) * axes_;
    arguments_.cells = list(depth) + first;
    arguments_.count = count;
    arguments_.halving = halving;
    arguments_.limit = limit;
    arguments_.kept = list(depth + 1);
    vote_.launch.blocks = pack_.launch.blocks = static_cast<int>(divide_up(2 * count, halving_threads));
    stream_.run(vote_, arguments_);
    stream_.run(pack_, arguments_);
    stream_.wait();
    return *arguments_.kept_count;
  }

  std::vector<u64> read(int depth, u32 first, u32 count) override {
    std::vector<u64> cells(count);
    stream_.copy(cells.data(), list(depth) + first, count * sizeof(u64));
    stream_.wait();
    return cells;
  }

 private:
  // Nothing writes to the first cell of all, so it stays the whole grid.
  u64* list(int depth) const { return cuda::as<u64>(lists_) + depth * list_room_; }

  cuda::DeviceScope scope_;
  cuda::Module module_;
  cuda::Kernel vote_;
  cuda::Kernel pack_;
  cuda::Stream stream_;
  cuda::Memory columns_;
  cuda::Memory rulers_;
  cuda::Memory tables_;
  cuda::Memory votes_;
  cuda::Memory block_counts_;
  cuda::Memory kept_count_;
  cuda::Memory shifts_;
  cuda::Memory lists_;
  std::size_t axes_;
  u64 list_room_ = 0;
  u64 allocated_cells_ = 0;
  HalvingArguments arguments_;
};

}  // namespace
}  // namespace gpu

std::unique_ptr<Frontier> make_gpu_frontier(const BoundProgram& program, const GpuInfo& gpu) {
  return std::make_unique<gpu::GpuFrontier>(program, gpu);
}

}  // namespace kernfit::fitting
