// How a sweep orders its loops, and which values it works out in each.
//
// The axes are split in two. A *line* is one choice of the outer axes, and a *position* one of the inner axes. Whatever
// depends on few enough axes is tabled by the host in f64, and the rest is hoisted as far as it will go.
#pragma once

#include <array>
#include <vector>

#include "fit/problem/problem.hpp"
#include "fit/search/grid/screen/regroup.hpp"

namespace kernfit::fitting {

// A value is worked out once for each line, each row of a line, each point, or each row of a point.
enum class Stage { line, line_row, point, point_row };
constexpr int stage_count = 4;

struct TableShape {
  static constexpr int no_axis = -1;
  static constexpr int inner_axes = -2;

  NodeId node = formula::no_node;
  // What picks an entry: the position, nothing, or one of `Plan::outer`.
  int axis = no_axis;
  bool by_row = false;
};

// `Op::input` reads a table. Operands are earlier instructions.
struct Instruction {
  formula::Node node;
  Stage stage = Stage::line;
  bool is_exact = false;
};

// What the planner needs to know of a back end.
struct ScreenTraits {
  // How many of the screen's additions take as long as the host needs for one table entry.
  double entry_effort = 0;
  // The points among which the hoisted values of a later row are shared.
  double sharing = 0;
};
constexpr ScreenTraits cpu_traits{200, 512};
constexpr ScreenTraits gpu_traits{300000, 16};

struct Plan {
  ScreenTraits traits;
  std::size_t rows = 0;
  // The parameters that are swept, the fastest first.
  std::vector<int> inner;
  std::vector<int> outer;
  // For each parameter, how much of its axis a block takes. Tables are made a block at a time, which bounds memory.
  std::vector<u64> block_shape;
  // Whether SIMD lanes and a warp's threads take different rows, and not different points.
  bool across_rows = false;
  // Whether the result is to be squared.
  bool squares = true;

  // The screened value, regrouped. Its inputs are the problem's.
  Expression expression;
  std::vector<Reach> input_reach;
  std::vector<TableShape> tables;
  // The last gives the result.
  std::vector<Instruction> program;
  // Rough time for a point, in additions, given that most are dropped after a few rows.
  double effort = 0;

  // The same for a block of another shape.
  double effort_on(const std::vector<u64>& shape) const;
  std::vector<NodeId> table_nodes() const;
  // The shape of the blocks that a box with these counts is cut into.
  std::vector<u64> blocks_for(std::vector<u64> counts) const;
};

// The cheapest plan that it finds. The order of the axes only breaks ties.
Plan plan_sweep(const Problem& problem, const Grid& grid, const ScreenTraits& traits);
// The plan with these inner axes.
Plan plan_with(const Problem& problem, const Grid& grid, const ScreenTraits& traits, const std::vector<int>& inner);

}  // namespace kernfit::fitting
