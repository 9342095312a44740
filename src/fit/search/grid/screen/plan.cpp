#include "fit/search/grid/screen/plan.hpp"

#include <algorithm>

#include "fit/search/grid/screen/layout.hpp"

namespace kernfit::fitting {
namespace {

using formula::no_node;
using formula::Node;

// From here on, rows are many enough to fill the lanes, and too many to add up one by one in f32.
constexpr std::size_t rows_for_lanes = 1024;
constexpr u64 longest_block_side = 1 << 18;
constexpr double most_table_entries = 1 << 19;
// These keep lines, items and GPU threads within 32 bits.
constexpr u64 most_lines = u64{1} << 30;
constexpr u64 most_block_points = u64{1} << 34;

u64 product_over(const std::vector<int>& axes, const std::vector<u64>& shape) {
  u64 product = 1;
  for (const int axis : axes) product *= shape[axis];
  return product;
}

// In equal parts, so that the last block is no sliver.
u64 side_within(u64 size, u64 room) { return divide_up(size, divide_up(size, std::max<u64>(room, 1))); }

double entries_of(const Plan& plan, const TableShape& table, const std::vector<u64>& shape) {
  const u64 places = table.axis == TableShape::inner_axes ? product_over(plan.inner, shape)
                     : table.axis == TableShape::no_axis  ? 1
                                                          : shape[plan.outer[table.axis]];
  return static_cast<double>(places) * static_cast<double>(table.by_row ? plan.rows : 1);
}

class Planner {
 public:
  Planner(const Problem& problem, const Grid& grid, const ScreenTraits& traits)
      : problem_(problem),
        grid_(grid),
        traits_(traits),
        reach_(problem.parameters + problem.columns.size(), row_reach) {
    for (int axis = 0; axis < std::ssize(grid.axes()); ++axis) {
      reach_[axis] = grid.axes()[axis].size() > 1 ? Reach{1} << swept_.size() : 0;
      if (reach_[axis] != 0) swept_.push_back(axis);
    }
    std::ranges::reverse(swept_);
    source_.root = source_.graph.copy(problem.graph, problem.screened, [&](NodeId id) {
      const Node& node = problem.graph[id];
      const bool is_fixed = node.op == Op::input && reach_[node.input] == 0;
      return is_fixed ? source_.graph.constant(grid.axes()[node.input].at(0)) : no_node;
    });
  }

  // Moves axes inside one at a time, for as long as that pays.
  Plan search() const {
    Plan best = with({});
    for (bool has_gained = true; has_gained;) {
      has_gained = false;
      const std::vector<int> inner = best.inner;
      const u64 positions = product_over(inner, best.block_shape);
      for (const int axis : std::vector(best.outer)) {
        if (!inner.empty() && grid_.axes()[axis].size() > longest_block_side / positions) continue;
        std::vector<int> wider = inner;
        wider.push_back(axis);
        Plan plan = with(wider);
        if (plan.effort >= best.effort) continue;
        best = std::move(plan);
        has_gained = true;
      }
    }
    return best;
  }

  Plan with(const std::vector<int>& inner) const {
    Plan plan{.traits = traits_,
              .rows = problem_.rows(),
              .inner = inner,
              .across_rows = problem_.rows() >= rows_for_lanes,
              .squares = problem_.loss == FitLoss::squares,
              .input_reach = reach_};
    Reach inner_reach = 0;
    for (const int axis : swept_) {
      if (std::ranges::count(inner, axis) == 0) plan.outer.push_back(axis);
      if (std::ranges::count(inner, axis) != 0) inner_reach |= reach_[axis];
    }
    shape_blocks(plan);
    plan.expression = regroup(source_, reach_, inner_reach);
    lower(plan, inner_reach);
    plan.effort = plan.effort_on(plan.block_shape);
    return plan;
  }

 private:
  void shape_blocks(Plan& plan) const {
    plan.block_shape.assign(grid_.axes().size(), 1);
    for (const int axis : plan.inner)
      plan.block_shape[axis] = side_within(grid_.axes()[axis].size(), longest_block_side);
    u64 room = std::min(most_lines, most_block_points / product_over(plan.inner, plan.block_shape));
    for (const int axis : plan.outer) {
      plan.block_shape[axis] = side_within(grid_.axes()[axis].size(), std::min(room, longest_block_side));
      room /= plan.block_shape[axis];
    }
  }

  double block_points(const Plan& plan) const { return static_cast<double>(product_over(swept_, plan.block_shape)); }

  std::optional<TableShape> table_for(const Plan& plan, NodeId id, Reach reach, Reach inner_reach) const {
    // A table this small costs nothing, and brings the accuracy of f64.
    constexpr double few_entries = 4096;
    const Reach axes = reach & ~row_reach;
    TableShape table{id, TableShape::no_axis, (reach & row_reach) != 0};
    if (axes == 0) return table;
    const auto outer = std::ranges::find(plan.outer, axes, [&](int axis) { return reach_[axis]; });
    if (outer == plan.outer.end() && (axes & ~inner_reach) != 0) return std::nullopt;
    table.axis = outer == plan.outer.end() ? TableShape::inner_axes : static_cast<int>(outer - plan.outer.begin());
    const double affordable = std::clamp(block_points(plan) / traits_.entry_effort, few_entries, most_table_entries);
    const bool pays =
        plan.expression.graph[id].op == Op::input || entries_of(plan, table, plan.block_shape) <= affordable;
    return pays ? std::optional(table) : std::nullopt;
  }

  // Turns the graph into tables and instructions, fusing products into the sums that take them.
  void lower(Plan& plan, Reach inner_reach) const {
    const auto& [graph, root] = plan.expression;
    const std::vector<Reach> reach = reach_of_nodes(graph, reach_);
    const std::vector<int> uses = graph.uses_under(root);
    const std::vector<bool> is_exact = must_be_exact(plan.expression);
    const auto stage_of = [&](NodeId id) {
      return static_cast<Stage>(((reach[id] & inner_reach) != 0 ? 2 : 0) + ((reach[id] & row_reach) != 0 ? 1 : 0));
    };
    std::vector<int> places(graph.size(), no_node);
    const std::function<int(NodeId)> emit = [&](NodeId id) {
      if (places[id] != no_node) return places[id];
      Node node = graph[id];
      const auto table = node.op == Op::constant ? std::nullopt : table_for(plan, id, reach[id], inner_reach);
      if (table) {
        node = {.op = Op::input, .input = static_cast<int>(plan.tables.size())};
        plan.tables.push_back(*table);
      }
      for (int slot = 0; slot < 2 && node.op == Op::add && !is_exact[id]; ++slot) {
        const NodeId term = node.slots[slot];
        if (graph[term].op == Op::multiply && uses[term] == 1 && stage_of(term) == stage_of(id) &&
            !table_for(plan, term, reach[term], inner_reach)) {
          node = {Op::fma, {graph[term].slots[0], graph[term].slots[1], node.slots[1 - slot]}};
        }
      }
      for (int slot = 0; slot < arity(node.op); ++slot) node.slots[slot] = emit(node.slots[slot]);
      plan.program.push_back({node, stage_of(id), is_exact[id]});
      return places[id] = static_cast<int>(plan.program.size()) - 1;
    };
    emit(root);
  }

  const Problem& problem_;
  const Grid& grid_;
  ScreenTraits traits_;
  std::vector<Reach> reach_;
  std::vector<int> swept_;
  Expression source_;
};

}  // namespace

double Plan::effort_on(const std::vector<u64>& shape) const {
  constexpr double setting_up_a_line = 100;
  constexpr double adding_and_testing = 2;
  std::array<double, stage_count> efforts{};
  for (const auto& [node, stage, is_exact] : program) {
    if (node.op != Op::constant)
      efforts[static_cast<int>(stage)] += node.op == Op::input ? 0.5 : formula::effort(node.op);
  }
  const auto [line, line_row, point, point_row] = efforts;
  double entries = 0;
  for (const TableShape& table : tables) entries += entries_of(*this, table, shape);

  const u64 positions = product_over(inner, shape);
  const auto share = 1 / static_cast<double>(positions);
  const double padding = static_cast<double>(round_up<u64>(positions, pack_size)) * share;
  // On noisy data a bad point shows only after a fair part of the rows.
  const double later_rows = static_cast<double>(rows - 1) / 16;
  return padding * (point + (point_row + adding_and_testing) * (1 + later_rows)) +
         share * (line + setting_up_a_line + line_row) + later_rows * line_row * std::max(share, 1 / traits.sharing) +
         entries * traits.entry_effort / static_cast<double>(positions * product_over(outer, shape));
}

std::vector<u64> Plan::blocks_for(std::vector<u64> counts) const {
  std::ranges::transform(counts, block_shape, counts.begin(), side_within);
  return counts;
}

std::vector<NodeId> Plan::table_nodes() const {
  std::vector<NodeId> nodes(tables.size());
  std::ranges::transform(tables, nodes.begin(), &TableShape::node);
  return nodes;
}

Plan plan_sweep(const Problem& problem, const Grid& grid, const ScreenTraits& traits) {
  return Planner(problem, grid, traits).search();
}

Plan plan_with(const Problem& problem, const Grid& grid, const ScreenTraits& traits, const std::vector<int>& inner) {
  return Planner(problem, grid, traits).with(inner);
}

}  // namespace kernfit::fitting
