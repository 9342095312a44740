// Running a tape on a tile of rows at a time, for any type of value.
#pragma once

#include <cstddef>

#include "formula/tape.hpp"

namespace kernfit::formula {

// A value for each row, or with a step of 0, one for all.
template <class Value>
struct Tile {
  const Value* first;
  std::size_t step;

  KERNFIT_INLINE Value operator[](std::size_t row) const { return first[row * step]; }
};

// `Arithmetic` has the type Value, the constant `tile_rows`, and:
//   of(number)
//   apply<Op>(a, b, c, results, count)    for tiles a, b and c
template <class Arithmetic>
class Interpreter {
 public:
  using Value = typename Arithmetic::Value;
  static constexpr std::size_t tile_rows = Arithmetic::tile_rows;

  // In values.
  KERNFIT_INLINE static std::size_t memory_for(const TapeView& tape) {
    return tape.slots * tile_rows + tape.first_by_row;
  }

  KERNFIT_INLINE Interpreter(const TapeView& tape, Value* memory)
      : tape_(tape), slots_(memory), uniforms_(memory + tape.slots * tile_rows) {}

  void set_parameters(const Value* values) {
    for (int at = 0; at < tape_.first_by_row; ++at) {
      const Instruction& step = tape_.instructions[at];
      if (step.op == Op::constant) {
        uniforms_[at] = Arithmetic::of(step.constant);
      } else if (step.op == Op::input) {
        uniforms_[at] = values[step.input];
      } else {
        execute(step, uniforms_ + at, 1, [](int) -> const Value* { return nullptr; });
      }
    }
  }

  // `column(n)` gives the address of that column's first row in the tile.
  template <class Column>
  void run(const Column& column, std::size_t count) {
    for (int at = tape_.first_by_row; at < tape_.count; ++at) {
      const Instruction& step = tape_.instructions[at];
      if (step.op != Op::input) execute(step, slots_ + step.slot * tile_rows, count, column);
    }
  }

  template <class Column>
  KERNFIT_INLINE Tile<Value> result(int number, const Column& column) const {
    return tile_of(tape_.results[number], column);
  }

  static Value apply(Op op, Value a, Value b, Value c) {
    Value result = a;
    loops[static_cast<int>(op)]({&a, 0}, {&b, 0}, {&c, 0}, &result, 1);
    return result;
  }

 private:
  static constexpr auto loops = for_each_op([]<Op Operation> { return &Arithmetic::template apply<Operation>; });

  template <class Column>
  KERNFIT_INLINE Tile<Value> tile_of(int at, const Column& column) const {
    if (at < tape_.first_by_row) return {uniforms_ + at, 0};
    const Instruction& step = tape_.instructions[at];
    return {step.op == Op::input ? column(step.input - tape_.parameters) : slots_ + step.slot * tile_rows, 1};
  }

  template <class Column>
  KERNFIT_INLINE void execute(const Instruction& step, Value* results, std::size_t count, const Column& column) const {
    loops[static_cast<int>(step.op)](tile_of(step.operands[0], column), tile_of(step.operands[1], column),
                                     tile_of(step.operands[2], column), results, count);
  }

  TapeView tape_;
  Value* slots_;
  Value* uniforms_;
};

}  // namespace kernfit::formula
