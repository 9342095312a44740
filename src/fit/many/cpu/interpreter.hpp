// Running a listing on a tile of samples, with a curve in each lane.
#pragma once

#include "fit/many/cpu/kernels.hpp"
#include "fit/sweep/cpu/functions.hpp"

namespace kernfit::fitting::many::cpu::KERNFIT_ISA {

using formula::Op;
using simd::lanes;
using simd::Vector;

// A vector for each sample, or with a step of 0, one for all.
template <class Real>
struct Tile {
  const Vector<Real>* first;
  std::size_t step;

  KERNFIT_INLINE Vector<Real> operator[](std::size_t sample) const { return first[sample * step]; }
};

// A rare operand sends a whole vector to another method. Each lane then goes alone, to get the bits that it always
// gets.
template <Op Operation, class Real>
[[gnu::noinline]] Vector<Real> apply_apart(Vector<Real> a, Vector<Real> b) {
  Vector<Real> results = a;
  for (int lane = 0; lane < lanes<Real>; ++lane) {
    results.data[lane] = fitting::cpu::KERNFIT_ISA::apply<Operation, Real>(a.data[lane], b.data[lane], a).data[0];
  }
  return results;
}

template <Op Operation, class Real>
KERNFIT_INLINE Vector<Real> apply_alone(Vector<Real> a, Vector<Real> b, Vector<Real> c) {
  namespace shared = fitting::cpu::KERNFIT_ISA;
  if (shared::is_plain<Operation, Real>(a, b)) return shared::apply<Operation, Real>(a, b, c);
  return apply_apart<Operation, Real>(a, b);
}

template <Op Operation, class Real>
[[gnu::flatten]] void apply_to_tile(const Tile<Real>* operands, Vector<Real>* results, int count) {
  const Tile<Real> a = operands[0];
  const Tile<Real> b = operands[arity(Operation) > 1 ? 1 : 0];
  const Tile<Real> c = operands[arity(Operation) > 2 ? 2 : 0];
  for (int sample = 0; sample < count; ++sample)
    results[sample] = apply_alone<Operation, Real>(a[sample], b[sample], c[sample]);
}

template <class Real>
class Interpreter {
  using V = Vector<Real>;

 public:
  // `columns` has `pitch` vectors for each column, and `memory` a tile for each instruction.
  Interpreter(const Code& code, int parameters, const V* columns, std::size_t pitch, V* memory)
      : code_(code), parameters_(parameters), columns_(columns), pitch_(pitch), memory_(memory) {}

  void set_parameters(const V* values) {
    for (int at = 0; at < code_.count; ++at) {
      const Instruction& instruction = code_.instructions[at];
      if (instruction.varies_by_sample) continue;
      if (instruction.op == Op::constant) {
        *own(at) = V(static_cast<Real>(instruction.constant));
      } else if (instruction.op == Op::input) {
        *own(at) = values[instruction.input];
      } else {
        execute(at, 1);
      }
    }
  }

  void run(std::size_t first_sample, int count) {
    first_sample_ = first_sample;
    for (int at = 0; at < code_.count; ++at) {
      if (code_.instructions[at].varies_by_sample && code_.instructions[at].op != Op::input) execute(at, count);
    }
  }

  Tile<Real> result(int number) const { return tile_of(code_.results[number]); }

 private:
  V* own(int at) const { return memory_ + static_cast<std::size_t>(at) * tile_samples; }

  Tile<Real> tile_of(int at) const {
    const Instruction& instruction = code_.instructions[at];
    if (!instruction.varies_by_sample) return {own(at), 0};
    return {
        instruction.op == Op::input ? columns_ + (instruction.input - parameters_) * pitch_ + first_sample_ : own(at),
        1};
  }

  void execute(int at, int count) const {
    static constexpr auto appliers = formula::for_each_op([]<Op Operation> { return &apply_to_tile<Operation, Real>; });
    const Instruction& instruction = code_.instructions[at];
    Tile<Real> operands[3] = {};
    for (int slot = 0; slot < arity(instruction.op); ++slot) operands[slot] = tile_of(instruction.operands[slot]);
    appliers[static_cast<int>(instruction.op)](operands, own(at), count);
  }

  Code code_;
  int parameters_;
  const V* columns_;
  std::size_t pitch_;
  V* memory_;
  std::size_t first_sample_ = 0;
};

}  // namespace kernfit::fitting::many::cpu::KERNFIT_ISA
