#include "fit/search/grid/screen/cpu/machine.hpp"

#include <algorithm>

namespace kernfit::fitting::cpu {
namespace {

bool has_rows(Stage stage) { return stage == Stage::line_row || stage == Stage::point_row; }
bool has_positions(Stage stage) { return stage == Stage::point || stage == Stage::point_row; }

// Whether `value` differs between the lanes of an instruction at `stage`.
bool is_array(const Plan& plan, const Instruction& value, Stage stage) {
  if (has_rows(stage) && plan.across_rows) return has_rows(value.stage);
  if (has_positions(stage)) return has_positions(value.stage);
  const formula::Node& node = value.node;
  return node.op == Op::input ? plan.tables[node.input].axis != TableShape::no_axis : node.op != Op::constant;
}

int pattern_of(const Plan& plan, const Instruction& instruction) {
  int pattern = 0;
  for (int slot = 0; slot < arity(instruction.node.op); ++slot) {
    if (is_array(plan, plan.program[instruction.node.slots[slot]], instruction.stage)) pattern |= 1 << slot;
  }
  return pattern;
}

}  // namespace

template <class Real>
Machine<Real>::Machine(const Plan& plan, const Block& block, std::vector<AlignedArray<Real>>& tables,
                       const Kernels<Real>& kernels)
    : plan_(plan), block_(block), kernels_(kernels), places_(plan.outer.size()) {
  for (u32 pack = 0; pack < every_pack_.size(); ++pack) every_pack_[pack] = pack * pack_size;
  std::vector<int> uses(plan.program.size());
  for (const Instruction& instruction : plan.program) {
    for (const int operand : instruction.node.operands()) ++uses[operand];
  }
  std::vector<Operand<Real>> homes;
  // The innermost stage reuses its arrays, to stay in the cache.
  std::vector<Operand<Real>> spare;
  for (const Instruction& instruction : plan.program) {
    const auto& [node, stage, is_exact] = instruction;
    if (node.op == Op::constant) *homes.emplace_back(Operand<Real>{allocate(1)}).base = static_cast<Real>(node.value);
    if (node.op == Op::input) homes.push_back(read_table(node.input, tables[node.input].data(), stage));
    if (arity(node.op) == 0) continue;
    Step<Real> step{kernels.find_run(node.op, pattern_of(plan, instruction))};
    for (int slot = 0; slot < arity(node.op); ++slot) {
      const Instruction& operand = plan.program[node.slots[slot]];
      step.operands[slot] = homes[node.slots[slot]];
      if (--uses[node.slots[slot]] == 0 && operand.stage == Stage::point_row && arity(operand.node.op) > 0) {
        spare.push_back(step.operands[slot]);
      }
    }
    if (stage != Stage::point_row || spare.empty()) spare.push_back(storage_for(stage));
    step.result = homes.emplace_back(spare.back());
    spare.pop_back();
    steps_[static_cast<int>(stage)].push_back(step);
  }
  choose_finish(homes.back());
}

template <class Real>
void Machine<Real>::choose_finish(const Operand<Real>& result) {
  const Instruction& last = plan_.program.back();
  auto& inner_steps = steps_[static_cast<int>(Stage::point_row)];
  const bool is_inner = last.stage == Stage::point_row && arity(last.node.op) > 0;
  Op op = last.node.op;
  int pattern = pattern_of(plan_, last);
  if (is_inner && (plan_.across_rows || kernels_.find_finish(op, pattern, plan_.squares, true) != nullptr)) {
    last_step_ = inner_steps.back();
    inner_steps.pop_back();
  } else {
    op = Op::input;
    pattern = is_array(plan_, last, Stage::point_row) ? 1 : 0;
    last_step_ = {kernels_.find_run(op, pattern), {result}, storage_for(Stage::point_row)};
  }
  first_finish_ = kernels_.find_finish(op, pattern, plan_.squares, true);
  later_finish_ = kernels_.find_finish(op, pattern, plan_.squares, false);
}

template <class Real>
Operand<Real> Machine<Real>::storage_for(Stage stage) {
  if (stage == Stage::line) return {allocate(batch_lines), line};
  if (stage == Stage::line_row && !plan_.across_rows)
    return {allocate(batch_lines * block_.rows()), line, row, batch_lines};
  return {allocate(batch_lanes), stage == Stage::point ? local : nowhere};
}

template <class Real>
Operand<Real> Machine<Real>::read_table(std::size_t number, Real* table, Stage stage) {
  const TableShape& shape = plan_.tables[number];
  if (shape.axis == TableShape::no_axis) return {table, row};
  const std::size_t pitch =
      !shape.by_row ? 0 : round_up(plan_.across_rows ? block_.rows() : block_.places(shape), pack_size);
  if (shape.axis == TableShape::inner_axes) {
    return shape.by_row && plan_.across_rows ? Operand<Real>{table, row, position, pitch}
                                             : Operand<Real>{table, position, row, pitch};
  }
  return gathers_[static_cast<int>(stage)].emplace_back(Gather{table, shape.axis, pitch, storage_for(stage)}).result;
}

template <class Real>
void Machine<Real>::gather(Stage stage, const Cursor& cursor, u32 lanes) const {
  if (has_positions(stage)) return;
  for (const auto& [table, axis, pitch, result] : gathers_[static_cast<int>(stage)]) {
    Real* const values = result.at(cursor);
    if (has_rows(stage) && plan_.across_rows) {
      std::copy_n(table + places_[axis][cursor[line]] * pitch + cursor[row], lanes, values);
    } else {
      for (u32 lane = 0; lane < lanes; ++lane) values[lane] = table[cursor[row] * pitch + places_[axis][lane]];
    }
  }
}

template <class Real>
void Machine<Real>::start_lines(u32 first, u32 count) {
  std::array<u32, batch_lines> rests{};
  // Spare lanes repeat the last line, so that they meet no value that is slow to work with.
  for (u32 lane = 0; lane < batch_lines; ++lane) rests[lane] = first + std::min(lane, count - 1);
  for (int axis = 0; axis < std::ssize(places_); ++axis) {
    const u32 extent = block_.extent(axis);
    for (u32 lane = 0; lane < round_up(count, pack_size); ++lane) {
      places_[axis][lane] = rests[lane] % extent;
      rests[lane] /= extent;
    }
  }
  run(Stage::line, {}, count);
}

template <class Real>
void Machine<Real>::run(Stage stage, const Cursor& cursor, u32 lanes) {
  gather(stage, cursor, round_up(lanes, pack_size));
  const Packs packs{every_pack_.data(), static_cast<int>(divide_up(lanes, pack_size))};
  for (const Step<Real>& step : steps_[static_cast<int>(stage)]) step.run(step, cursor, packs);
}

template <class Real>
double Machine<Real>::sum_rows(const Cursor& cursor, u32 rows) {
  run(Stage::point_row, cursor, rows);
  last_step_.run(last_step_, cursor, {every_pack_.data(), static_cast<int>(divide_up(rows, pack_size))});
  return kernels_.sum(last_step_.result.base, rows, plan_.squares);
}

template class Machine<float>;
template class Machine<double>;

}  // namespace kernfit::fitting::cpu
