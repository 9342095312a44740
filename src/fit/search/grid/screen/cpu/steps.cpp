// Compiled once for each instruction set.
#include "fit/search/grid/screen/cpu/steps.hpp"

#include <utility>

#include "formula/ops/simd.hpp"

namespace kernfit::fitting::cpu {
namespace KERNFIT_ISA {
namespace {

using formula::Op;
using namespace formula::KERNFIT_ISA;

template <class Real>
constexpr u32 lanes = simd::lanes<Real>;

// A step's operands. One that is the same in every lane stays in a register.
template <class Real, int Pattern>
class Sources {
 public:
  KERNFIT_INLINE Sources(const Step<Real>& step, const Cursor& cursor, int count) {
    for (int slot = 0; slot < count; ++slot) {
      arrays_[slot] = step.operands[slot].at(cursor);
      if ((Pattern >> slot & 1) == 0) uniforms_[slot] = Vector<Real>(*arrays_[slot]);
    }
  }

  template <int Slot>
  KERNFIT_INLINE Vector<Real> at(u32 lane) const {
    if constexpr ((Pattern >> Slot & 1) != 0) return simd::load(arrays_[Slot] + lane);
    return uniforms_[Slot];
  }

 private:
  const Real* arrays_[3] = {};
  Vector<Real> uniforms_[3] = {all<Real>(0), all<Real>(0), all<Real>(0)};
};

template <Op Operation>
constexpr int operand_count = Operation == Op::input ? 1 : arity(Operation);

template <Op Operation, class Real, int Pattern>
KERNFIT_INLINE Vector<Real> value_at(const Sources<Real, Pattern>& sources, u32 lane) {
  return formula::KERNFIT_ISA::apply<Operation, Real>(sources.template at<0>(lane), sources.template at<1>(lane),
                                                      sources.template at<2>(lane));
}

template <class Real, Op Operation, int Pattern>
[[gnu::flatten]] void run(const Step<Real>& step, const Cursor& cursor, Packs packs) {
  const Sources<Real, Pattern> sources(step, cursor, operand_count<Operation>);
  Real* const results = step.result.at(cursor);
  for (int pack = 0; pack < packs.count; ++pack) {
    const u32 start = packs.starts[pack];
    if constexpr (is_transcendental(Operation)) {
      // Unrolled, these would only take longer to build.
#pragma GCC unroll 1
      for (u32 lane = start; lane != start + pack_size; lane += lanes<Real>) {
        value_at<Operation>(sources, lane).store_aligned(results + lane);
      }
    } else {
      for (u32 lane = 0; lane < pack_size; lane += lanes<Real>) {
        value_at<Operation>(sources, start + lane).store_aligned(results + start + lane);
      }
    }
  }
}

// The list is compacted without a branch: which packs survive cannot be predicted.
template <class Real, Op Operation, int Pattern, bool Squares, bool IsFirst>
int finish(const Step<Real>& step, const Cursor& cursor, Packs packs, Real* costs, Real limit) {
  const Sources<Real, Pattern> sources(step, cursor, operand_count<Operation>);
  const Vector<Real> limits(limit);
  int kept = 0;
  for (int pack = 0; pack < packs.count; ++pack) {
    const u32 start = IsFirst ? pack * pack_size : packs.starts[pack];
    typename Vector<Real>::batch_bool_type is_within(false);
    for (u32 lane = 0; lane < pack_size; lane += lanes<Real>) {
      Real* const sums = costs + start + lane;
      Vector<Real> cost = value_at<Operation>(sources, start + lane);
      if constexpr (Squares) cost = IsFirst ? cost * cost : xsimd::fma(cost, cost, simd::load(sums));
      if constexpr (!Squares && !IsFirst) cost += simd::load(sums);
      cost.store_aligned(sums);
      is_within = lane == 0 ? cost <= limits : is_within || cost <= limits;
    }
    packs.starts[kept] = start;
    kept += xsimd::any(is_within) ? 1 : 0;
  }
  return kept;
}

template <class Real>
double sum(Real* values, std::size_t count, bool squares) {
  constexpr u32 parts = pack_size / lanes<Real>;
  for (std::size_t spare = count; spare % pack_size != 0; ++spare) values[spare] = 0;
  Vector<Real> sums[parts];
  for (Vector<Real>& part : sums) part = all<Real>(0);
  for (std::size_t start = 0; start < count; start += pack_size) {
    for (u32 part = 0; part < parts; ++part) {
      const Vector<Real> value = simd::load(values + start + part * lanes<Real>);
      sums[part] = squares ? xsimd::fma(value, value, sums[part]) : sums[part] + value;
    }
  }
  for (u32 part = 1; part < parts; ++part) sums[0] += sums[part];
  return simd::sum_of_lanes<Real>(sums[0]);
}

// `make.template operator()<pattern>()`, built only for the patterns that `Operation` can have.
template <Op Operation, class Make>
auto with_pattern(int pattern, const Make& make) {
  constexpr int first = Operation == Op::input ? 0 : 1;
  return [&]<int... Index>(std::integer_sequence<int, Index...>) {
    const decltype(make.template operator()<1>()) all_patterns[] = { make.template operator()<first + Index>()... };
    return all_patterns[pattern - first];
  }(std::make_integer_sequence<int, (1 << operand_count<Operation>)-first>());
}

template <class Real, Op Operation>
typename Step<Real>::Run run_for(int pattern) {
  if constexpr (Operation == Op::constant || Operation == Op::chain ||
                formula::row<Operation>.notation == formula::Notation::slope) {
    return nullptr;
  } else {
    return with_pattern<Operation>(pattern, []<int Pattern> { return &run<Real, Operation, Pattern>; });
  }
}

template <class Real>
typename Step<Real>::Run find_run(Op op, int pattern) {
  static constexpr auto finders = formula::for_each_op([]<Op Operation> { return &run_for<Real, Operation>; });
  return finders[static_cast<int>(op)](pattern);
}

template <class Real, Op Operation, bool Squares>
typename Step<Real>::Finish finish_for(int pattern, bool is_first) {
  return with_pattern<Operation>(pattern, [&]<int Pattern> {
    return is_first ? &finish<Real, Operation, Pattern, Squares, true>
                    : &finish<Real, Operation, Pattern, Squares, false>;
  });
}

template <class Real>
typename Step<Real>::Finish find_finish(Op op, int pattern, bool squares, bool is_first) {
  if (!squares) return op == Op::input ? finish_for<Real, Op::input, false>(pattern, is_first) : nullptr;
  switch (op) {
    case Op::input: return finish_for<Real, Op::input, true>(pattern, is_first);
    case Op::add: return finish_for<Real, Op::add, true>(pattern, is_first);
    case Op::fma: return finish_for<Real, Op::fma, true>(pattern, is_first);
    default: return nullptr;
  }
}

}  // namespace
}  // namespace KERNFIT_ISA

template <class Real, Isa Set>
Kernels<Real> kernels_for() {
  return {KERNFIT_ISA::find_run<Real>, KERNFIT_ISA::find_finish<Real>, KERNFIT_ISA::sum<Real>};
}

template Kernels<float> kernels_for<float, Isa::KERNFIT_ISA>();
template Kernels<double> kernels_for<double, Isa::KERNFIT_ISA>();

}  // namespace kernfit::fitting::cpu
