// The sampler's kernels, with a start, a chain or a draw in each lane. Compiled once for each instruction set.
#include "fit/infer/posterior/cpu/kernels.hpp"

#include "fit/infer/posterior/maths/adaptation.hpp"
#include "fit/infer/posterior/maths/chain.hpp"
#include "fit/infer/posterior/maths/likelihood.hpp"
#include "fit/infer/posterior/maths/mode.hpp"
#include "fit/solve/cpu/pack.hpp"

namespace kernfit::fitting::sampling::cpu {
namespace KERNFIT_ISA {
namespace {

namespace vectors = batch::cpu::KERNFIT_ISA;

template <class Real>
class PackSource {
  using Pack = vectors::Pack<Real>;
  using Interpreter = formula::Interpreter<vectors::Vectors<Real>>;

 public:
  using Value = simd::Vector<Real>;
  using Mask = typename Lanes<Value>::Mask;
  static constexpr int capacity = batch::most_parameters;
  static constexpr int most_derived = batch::most_derived;
  static constexpr int most_components = sampling::most_components;
  static constexpr bool is_indexed = false;

  // First come a mixture and the priors' memory, and then the pack's.
  static std::size_t scratch_size(const Arguments<Real>& arguments) {
    return simd::lanes<Real> * before_pack(arguments) + Pack::scratch_size(arguments.program);
  }

  PackSource(const Arguments<Real>& arguments, Real* scratch)
      : mixture(reinterpret_cast<Value*>(scratch)),
        arguments_(arguments),
        prior_(arguments.prior, mixture + mixture_size(arguments)),
        prior_slopes_(arguments.prior_slopes,
                      mixture + mixture_size(arguments) + Interpreter::memory_for(arguments.prior)),
        sorted_(arguments.sorted, mixture + before_pack(arguments) - Interpreter::memory_for(arguments.sorted)),
        pack_(arguments.program, arguments.task, scratch + simd::lanes<Real> * before_pack(arguments)) {}

  KERNFIT_INLINE Sizes sizes() const { return arguments_.sizes; }
  void load(const Jobs<Value>& jobs) { pack_.load(arguments_.chunk, jobs.curves); }

  [[gnu::noinline]] Value likelihood(const Value* values, Mask is_skipped) {
    pack_.is_skipped = is_skipped;
    return sum_costs(pack_, sizes(), Value(arguments_.work.delta), values);
  }
  [[gnu::noinline]] void linearize(const Value* values, Mask is_skipped, Linearization<Value, capacity>& normal) {
    pack_.is_skipped = is_skipped;
    sum_normal(pack_, sizes(), Value(arguments_.work.delta), values, normal);
  }
  void prior(const Value* values, Value* out) { evaluate(prior_, values, 2, out); }
  void prior_slopes(const Value* values, Value* out) { evaluate(prior_slopes_, values, 2 * sizes().free, out); }
  void sorted(const Value* values, Value* out) { evaluate(sorted_, values, sizes().free, out); }
  void derived(const Value* values, Value* out) {
    pack_.for_each_derived(values, [&](int number, Value value, const Value*) { out[number] = value; });
  }

  Value* mixture;

 private:
  static std::size_t mixture_size(const Arguments<Real>& arguments) {
    return (arguments.sizes.components + 1UL) * arguments.sizes.component_pitch();
  }
  static std::size_t before_pack(const Arguments<Real>& arguments) {
    return mixture_size(arguments) + Interpreter::memory_for(arguments.prior) +
           Interpreter::memory_for(arguments.prior_slopes) + Interpreter::memory_for(arguments.sorted);
  }
  [[gnu::noinline]] static void evaluate(Interpreter& tape, const Value* values, int count, Value* out) {
    tape.set_parameters(values);
    for (int at = 0; at < count; ++at) out[at] = tape.result(at, [](int) -> const Value* { return nullptr; })[0];
  }

  const Arguments<Real>& arguments_;
  Interpreter prior_;
  Interpreter prior_slopes_;
  Interpreter sorted_;
  Pack pack_;
};

template <class Real>
void find_modes(const Arguments<Real>& arguments, ModeCall call, u32 first, u32 end, Real* scratch) {
  PackSource<Real> source(arguments, scratch);
  for (u32 item = first; item < end; item += simd::lanes<Real>) {
    const Jobs<simd::Vector<Real>> jobs(arguments.work, arguments.sizes, item, call.each(arguments.work.record));
    source.load(jobs);
    ModeFinder(source, arguments.work, jobs).run(call.is_first);
  }
}

template <class Real>
void advance(const Arguments<Real>& arguments, const ChainCall<Real>& call, u32 first, u32 end, Real* scratch) {
  const Record& record = arguments.work.record;
  PackSource<Real> source(arguments, scratch);
  for (u32 item = first; item < end; item += simd::lanes<Real>) {
    const Jobs<simd::Vector<Real>> jobs(arguments.work, arguments.sizes, item, record.chains);
    source.load(jobs);
    int count = 0;
    for (const Real* own : jobs.records) count = greater(count, static_cast<int>(own[record.mixture + mixture_count]));
    for (int at = 0; at < count * arguments.sizes.component_pitch(); ++at)
      source.mixture[at] = jobs.read(record.mixture + mixture_components + at, 0);
    Chain(source, arguments.work, jobs, call.steps, source.mixture, count).run(call);
  }
}

template <class Real>
void adapt(const Arguments<Real>& arguments, AdaptCall call, u32 first, u32 end, Real* scratch) {
  using Value = simd::Vector<Real>;
  for (u32 item = first; item < end; ++item) {
    MixtureFitter<Value, batch::OneThread, batch::most_parameters, most_components>(
        arguments.sizes, arguments.work, arguments.work.active[item], reinterpret_cast<Value*>(scratch))
        .run(call.draws);
  }
}

}  // namespace
}  // namespace KERNFIT_ISA

template <class Real, Isa Set>
Kernels<Real> kernels_for() {
  return {simd::lanes<Real>, KERNFIT_ISA::PackSource<Real>::scratch_size, KERNFIT_ISA::find_modes<Real>,
          KERNFIT_ISA::advance<Real>, KERNFIT_ISA::adapt<Real>};
}

template Kernels<float> kernels_for<float, Isa::KERNFIT_ISA>();
template Kernels<double> kernels_for<double, Isa::KERNFIT_ISA>();

}  // namespace kernfit::fitting::sampling::cpu
