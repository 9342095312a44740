// The CPU's machine, for one number or for a vector of them.
#pragma once

#include "fit/model/simulation/code.hpp"
#include "fit/model/simulation/maths/functions.hpp"
#include "fit/solve/least_squares.hpp"

namespace kernfit::fitting::simulation {

// `Arithmetic` has the type Value, and apply(op, a, b, c).
template <class Arithmetic>
class Interpreter {
 public:
  using Value = typename Arithmetic::Value;
  using Group = batch::OneThread;
  static constexpr std::size_t lanes = sizeof(Value) / sizeof(u64);

  // In values.
  KERNFIT_INLINE static std::size_t memory_for(const Code& code) { return code.layout.size + code.history_size; }

  KERNFIT_INLINE Interpreter(const Code& code, Value* memory) : code_(code), memory_(memory) {}

  KERNFIT_INLINE const Layout& layout() const { return code_.layout; }
  KERNFIT_INLINE int address(int number) const { return code_.addresses[number]; }
  KERNFIT_INLINE Entry entry(int number) const { return code_.entries[number]; }
  KERNFIT_INLINE Latch latch(int number) const { return code_.latches[number]; }
  KERNFIT_INLINE const Stage& stage(int number) const { return code_.stages[number]; }
  KERNFIT_INLINE Value& operator[](int address) const { return memory_[address]; }

  KERNFIT_INLINE void run(int routine) const {
    run(code_.commands + code_.routines[routine].first, code_.routines[routine].count);
  }
  KERNFIT_OUTLINE void run_stage_rates(int stage) const {
    run(code_.stage_rates + (stage - 1) * code_.commands_per_stage, code_.commands_per_stage);
  }

  // From the two operands in the results, leaves their convolution there. Lanes may be at different places, so each
  // keeps its own history: the first operand forwards and the second backwards, for sums that vectorise.
  [[gnu::noinline]] void convolve(int stage, typename Lanes<Value>::Mask is_wanted, Value place) const {
    const std::size_t width = layout().width;
    const std::size_t length = code_.longest_series;
    const Value wanted = Lanes<Value>::select(is_wanted, place, Lanes<Value>::of(-1));
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      const auto number = [&](const Value* value) { return reinterpret_cast<const double*>(value)[lane]; };
      if (number(&wanted) < 0) continue;
      const auto at = static_cast<std::size_t>(number(&wanted));
      Value* const results = memory_ + layout().results;
      double* const first =
          reinterpret_cast<double*>(memory_ + layout().size) + lane * code_.history_size + stage * 2 * width * length;
      double* const second = first + width * length + length - 1 - at;
      for (std::size_t j = 0; j < width; ++j) {
        first[j * length + at] = number(results + j);
        second[j * length] = number(results + width + j);
      }
      const auto sum = [&](std::size_t j, std::size_t k) {
        return dot_product(first + j * length, second + k * length, at + 1);
      };
      for (std::size_t j = 0; j < width; ++j) {
        const auto varies = [&](int operand) { return (code_.stages[stage].varying[operand] >> (j - 1) & 1) != 0; };
        reinterpret_cast<double*>(results + j)[lane] =
            j == 0 ? sum(0, 0) : (varies(0) ? sum(j, 0) : 0) + (varies(1) ? sum(0, j) : 0);
      }
    }
  }

 private:
  // Unlike a tile of rows, one value cannot repay a call, so the usual operations are done here.
  KERNFIT_INLINE void run(const Command* command, std::size_t count) const {
    using formula::Op;
    using L = Lanes<Value>;
    Value* const m = memory_;
    for (const Command* const end = command + count; command != end; ++command) {
      const auto [op, to, a, b, c] = *command;
      switch (op) {
        case Op::constant: m[to] = L::of(code_.constants[a]); break;
        case Op::negate: m[to] = -m[a]; break;
        case Op::add: m[to] = m[a] + m[b]; break;
        case Op::subtract: m[to] = m[a] - m[b]; break;
        case Op::multiply: m[to] = m[a] * m[b]; break;
        case Op::fma: m[to] = m[a] * m[b] + m[c]; break;
        case Op::where: m[to] = L::select(m[a] != L::of(0), m[b], m[c]); break;
        case Op::less: m[to] = L::select(m[a] < m[b], L::of(1), L::of(0)); break;
        case Op::divide: m[to] = m[a] / m[b]; break;
        case Op::chain: m[to] = L::select(m[a] == L::of(0) || m[b] == L::of(0), L::of(0), m[a] * m[b]); break;
        default: m[to] = Arithmetic::apply(op, m[a], m[b], m[c]);
      }
    }
  }

  const Code& code_;
  Value* memory_;
};

}  // namespace kernfit::fitting::simulation
