#include "fit/search/grid/bounds/cpu/bounder.hpp"

#include <algorithm>

#include "formula/ops/intervals.hpp"

namespace kernfit::fitting::cpu {

Bounder::Bounder(const BoundProgram& program)
    : program_(program),
      kernels_(dispatch_isa(chosen_isa(), []<Isa Set> { return bound_kernels_for<Set>(); })),
      ranges_(program.tape.instructions.size()),
      parameter_steps_(program.rulers.size(), -1) {
  for (int lane = 0; lane < batch_cells; lane += kernels_.lanes) live_.starts[live_.count++] = lane;
  for (int at = 0; at < std::ssize(ranges_); ++at) {
    const formula::Instruction& step = program.tape.instructions[at];
    const bool by_row = step.by_row;
    if (step.op == Op::constant) {
      kernels_.fill(step.constant, ranges_[at], live_);
    } else if (step.op == Op::input) {
      (by_row ? column_steps_.emplace_back() : parameter_steps_[step.input]) = at;
    } else {
      Instruction instruction{kernels_.find_rule(step.op, program.rule_of(at)), {}, at};
      std::ranges::copy(step.operands, instruction.operands.begin());
      (by_row ? per_row_ : per_cell_).push_back(instruction);
    }
  }
}

void Bounder::halve(std::span<const u64> cells, const Halving& halving, std::span<const int> shifts, double limit,
                    std::vector<u64>& kept) {
  halves_.clear();
  for (const u64 cell : cells) {
    for (const u32 half : {0, 1}) {
      if (halving.keeps(cell, half)) halves_.push_back(cell + half * halving.jump);
    }
  }
  for (std::size_t first = 0; first < halves_.size(); first += batch_cells) {
    const auto batch = std::span(halves_).subspan(first, std::min<std::size_t>(batch_cells, halves_.size() - first));
    start_batch(batch, shifts);
    alignas(Ranges) std::array<double, batch_cells> bounds{};
    std::fill(bounds.begin() + std::ssize(batch), bounds.end(), INFINITY);
    for (std::size_t row = 0; row < program_.problem.rows() && live_.count > 0; ++row) {
      run_row(row);
      kernels_.add_terms(ranges_[program_.tape.results[0]], bounds.data(), limit, live_);
    }
    for (std::size_t lane = 0; lane < batch.size(); ++lane) {
      if (bounds[lane] <= limit) kept.push_back(batch[lane]);
    }
  }
}

std::vector<double> Bounder::widths(std::span<const u64> cells, std::span<const int> shifts, std::size_t rows) {
  std::vector<double> sums(cells.size());
  const Ranges& model = ranges_[program_.tape.results[1]];
  for (std::size_t first = 0; first < cells.size(); first += batch_cells) {
    const std::size_t count = std::min<std::size_t>(batch_cells, cells.size() - first);
    start_batch(cells.subspan(first, count), shifts);
    for (std::size_t row = 0; row < rows; ++row) {
      run_row(row);
      for (std::size_t lane = 0; lane < count; ++lane) {
        if (model.nan[lane] == formula::always_nan || model.high[lane] == model.low[lane]) continue;
        sums[first + lane] += (model.high[lane] - model.low[lane]) / program_.problem.sigma()[row];
      }
    }
  }
  return sums;
}

void Bounder::start_batch(std::span<const u64> cells, std::span<const int> shifts) {
  std::array<u64, batch_cells> rests{};
  std::ranges::copy(cells, rests.begin());
  for (std::size_t axis = shifts.size(); axis-- > 0;) {
    const Ruler ruler = program_.rulers[axis];
    const int step = parameter_steps_[axis];
    for (std::size_t lane = 0; lane < cells.size(); ++lane) {
      const u64 position = rests[lane] % ruler.size;
      rests[lane] /= ruler.size;
      if (step < 0) continue;
      const auto [low, high] = ends_of_cell(ruler, program_.tables.data(), position, shifts[axis]);
      ranges_[step].low[lane] = low;
      ranges_[step].high[lane] = high;
    }
  }
  live_.count = 0;
  for (int lane = 0; lane < std::ssize(cells); lane += kernels_.lanes) live_.starts[live_.count++] = lane;
  run(per_cell_);
}

void Bounder::run_row(std::size_t row) {
  for (const int step : column_steps_) {
    const std::size_t column = program_.tape.instructions[step].input - program_.problem.parameters;
    kernels_.fill(program_.problem.columns[column][row], ranges_[step], live_);
  }
  run(per_row_);
}

void Bounder::run(const std::vector<Instruction>& instructions) {
  for (const auto& [rule, operands, result] : instructions) {
    rule(ranges_[operands[0]], ranges_[operands[1]], ranges_[operands[2]], ranges_[result], live_);
  }
}

}  // namespace kernfit::fitting::cpu
