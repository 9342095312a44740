// One thread's evaluator: a plan's program turned into steps, with the memory that they work in.
#pragma once

#include <deque>
#include <vector>

#include "core/aligned_array.hpp"
#include "fit/search/grid/screen/block.hpp"
#include "fit/search/grid/screen/cpu/steps.hpp"

namespace kernfit::fitting::cpu {

// The lines that are prepared together, and the lanes of the other stages: few enough to stay in the first-level cache.
constexpr u32 batch_lines = 32;
constexpr u32 batch_lanes = 1024;

// The lanes of `line` run across lines, and those of `point` across positions. The two stages with rows do the same,
// unless the plan runs across rows.
template <class Real>
class Machine {
 public:
  // `tables` holds the block's, in this precision. All must outlive the machine.
  Machine(const Plan& plan, const Block& block, std::vector<AlignedArray<Real>>& tables, const Kernels<Real>& kernels);
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;

  // Runs the `line` stage for up to `batch_lines` lines. The cursor's line then counts from `first`.
  void start_lines(u32 first, u32 count);
  // Runs `line_row` or `point` on the first so many lanes.
  void run(Stage stage, const Cursor& cursor, u32 lanes);

  // Across points: adds the cursor's row to `costs`, and returns how many packs stay within `limit`.
  int add_row(const Cursor& cursor, Packs packs, Real* costs, Real limit) const {
    for (const Step<Real>& step : steps_[static_cast<int>(Stage::point_row)]) step.run(step, cursor, packs);
    return (cursor[row] == 0 ? first_finish_ : later_finish_)(last_step_, cursor, packs, costs, limit);
  }
  // Across rows: what so many rows from the cursor's add to the cost of its point.
  double sum_rows(const Cursor& cursor, u32 rows);

 private:
  // Copies what a table by an outer axis holds for the lines in hand.
  struct Gather {
    const Real* table;
    int axis;
    std::size_t pitch;
    Operand<Real> result;
  };

  Real* allocate(std::size_t size) { return memory_.emplace_back(size).data(); }
  Operand<Real> storage_for(Stage stage);
  Operand<Real> read_table(std::size_t number, Real* table, Stage stage);
  // The last instruction is fused with the adding up where it can be.
  void choose_finish(const Operand<Real>& result);
  void gather(Stage stage, const Cursor& cursor, u32 lanes) const;

  const Plan& plan_;
  const Block& block_;
  Kernels<Real> kernels_;
  std::deque<AlignedArray<Real>> memory_;
  std::array<std::vector<Step<Real>>, stage_count> steps_;
  std::array<std::vector<Gather>, 2> gathers_;
  Step<Real> last_step_;
  typename Step<Real>::Finish first_finish_ = nullptr;
  typename Step<Real>::Finish later_finish_ = nullptr;
  // For each outer axis, each line's step along it.
  std::vector<std::array<u32, batch_lines>> places_;
  std::array<u32, batch_lanes / pack_size> every_pack_{};
};

}  // namespace kernfit::fitting::cpu
