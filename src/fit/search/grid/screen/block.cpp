#include "fit/search/grid/screen/block.hpp"

#include <algorithm>

#include "formula/ops/ranges.hpp"
#include "grid/axis.hpp"

namespace kernfit::fitting {
namespace {

using formula::Range;

struct Dimension {
  Reach reach;
  std::size_t size;
};

// A node's values over just the dimensions that it depends on.
struct Field {
  Reach reach = 0;
  std::vector<double> values;
};

// Repeats the values along each dimension of `reach` that `field` lacks. `dimensions` has the fastest first.
std::vector<double> spread(Field field, Reach reach, const std::vector<Dimension>& dimensions) {
  std::vector<double> values = std::move(field.values);
  std::size_t run = 1;
  for (const auto [bit, size] : dimensions) {
    if ((bit & reach) == 0) continue;
    if ((bit & field.reach) == 0) {
      std::vector<double> wider;
      wider.reserve(values.size() * size);
      for (const double* from = values.data(); from < values.data() + values.size(); from += run) {
        if (run == 1) wider.insert(wider.end(), size, *from);
        for (std::size_t copy = 0; run > 1 && copy < size; ++copy) wider.insert(wider.end(), from, from + run);
      }
      values = std::move(wider);
    }
    run *= size;
  }
  return values;
}

// Works in the first operand's memory, a chunk at a time: fresh pages would cost more than the arithmetic.
std::vector<double> apply_in_place(Op op, std::array<std::vector<double>, 3> operands) {
  std::array<double, 512> results{};
  for (std::size_t first = 0; first < operands[0].size(); first += results.size()) {
    const std::size_t count = std::min(results.size(), operands[0].size() - first);
    const auto at = [&](int slot) { return slot < arity(op) ? &operands[slot][first] : nullptr; };
    formula::apply_to_all(op, {at(0), at(1), at(2)}, results.data(), count);
    std::copy_n(results.begin(), count, at(0));
  }
  return std::move(operands[0]);
}

// Pads each run to whole packs, and the number of runs to `runs`.
std::vector<double> padded(std::vector<double> values, std::size_t run, std::size_t runs) {
  const std::size_t pitch = round_up<std::size_t>(run, pack_size);
  if (values.size() == pitch * runs) return values;
  std::vector<double> table;
  table.reserve(pitch * runs);
  for (std::size_t number = 0; number < runs; ++number) {
    const double* from = &values[std::min(number * run, values.size() - run)];
    table.insert(table.end(), from, from + run);
    table.insert(table.end(), pitch - run, from[run - 1]);
  }
  return table;
}

// NaN at both ends if any value is NaN.
Range range_of(const std::vector<double>& values) {
  Range range{values[0], values[0]};
  for (const double value : values) {
    if (!(value >= range.low && value <= range.high)) [[unlikely]] {
      if (std::isnan(value)) return {NAN, NAN};
      range = {std::min(range.low, value), std::max(range.high, value)};
    }
  }
  return range;
}

}  // namespace

Block::Block(const Plan& plan, const Grid& grid, const formula::Columns& columns, const grid::Box& box)
    : plan_(plan), grid_(grid), firsts_(box.firsts), counts_(box.counts), rows_(static_cast<u32>(columns[0].size())) {
  std::vector<Dimension> dimensions;
  Reach inner_reach = 0;
  for (const int axis : plan.inner) {
    positions_ *= dimensions.emplace_back(Dimension{plan.input_reach[axis], counts_[axis]}).size;
    inner_reach |= plan.input_reach[axis];
  }
  for (const int axis : plan.outer)
    lines_ *= dimensions.emplace_back(Dimension{plan.input_reach[axis], counts_[axis]}).size;
  dimensions.insert(plan.across_rows ? dimensions.begin() : dimensions.end(), {row_reach, rows_});

  const formula::Graph& graph = plan.expression.graph;
  std::vector<Field> fields(graph.size());
  for (const NodeId id : graph.needed_by(plan.table_nodes())) {
    const formula::Node& node = graph[id];
    const auto input = static_cast<std::size_t>(node.input);
    Field& field = fields[id];
    if (node.op == Op::constant) {
      field.values = {node.value};
    } else if (node.op == Op::input) {
      field = {plan.input_reach[input], input < firsts_.size()
                                            ? grid::values_from(grid.axes()[input], firsts_[input], counts_[input])
                                            : columns[input - firsts_.size()]};
    } else {
      for (const NodeId operand : node.operands()) field.reach |= fields[operand].reach;
      std::array<std::vector<double>, 3> operands;
      for (int slot = 0; slot < arity(node.op); ++slot)
        operands[slot] = spread(fields[node.slots[slot]], field.reach, dimensions);
      field.values = apply_in_place(node.op, std::move(operands));
    }
  }

  for (const TableShape& shape : plan.tables) {
    const Reach reach = fields[shape.node].reach | (shape.axis == TableShape::inner_axes ? inner_reach : 0);
    std::vector<double> values = spread(std::move(fields[shape.node]), reach, dimensions);
    const bool runs_along_rows = shape.by_row && (plan.across_rows || shape.axis == TableShape::no_axis);
    const u32 runs = shape.axis == TableShape::inner_axes ? round_up(positions_, pack_size) : places(shape);
    tables_.push_back(runs_along_rows ? padded(std::move(values), rows_, runs)
                                      : padded(std::move(values), places(shape), shape.by_row ? rows_ : 1));
  }
}

u32 Block::places(const TableShape& shape) const {
  return shape.axis == TableShape::inner_axes ? positions_ : shape.axis == TableShape::no_axis ? 1 : extent(shape.axis);
}

bool Block::is_tame() const {
  std::vector<Range> ranges;
  for (const Instruction& instruction : plan_.program) {
    const formula::Node& node = instruction.node;
    std::array<Range, 3> operands{};
    for (int slot = 0; slot < arity(node.op); ++slot) operands[slot] = ranges[node.slots[slot]];
    const bool is_square = (node.op == Op::multiply || node.op == Op::fma) && node.slots[0] == node.slots[1];
    if (is_square) operands[0] = operands[1] = absolute(operands[0]);
    const std::optional<Range> range = node.op == Op::constant ? Range{node.value, node.value}
                                       : node.op == Op::input  ? range_of(tables_[node.input])
                                                               : tame_range(node.op, operands);
    if (!range || !fits_f32(*range)) return false;
    ranges.push_back(*range);
  }
  return true;
}

u64 Block::index_of(const Hit& hit) const {
  std::vector<u64> steps = firsts_;
  for (auto [axes, rest] : {std::pair(&plan_.inner, u64{hit.position}), std::pair(&plan_.outer, u64{hit.line})}) {
    for (const int axis : *axes) {
      steps[axis] += rest % counts_[axis];
      rest /= counts_[axis];
    }
  }
  return grid::index_at(grid_, steps);
}

std::vector<u64> Block::indices_of(std::span<const Hit> hits) const {
  std::vector<u64> indices(hits.size());
  std::ranges::transform(hits, indices.begin(), [&](const Hit& hit) { return index_of(hit); });
  return indices;
}

}  // namespace kernfit::fitting
