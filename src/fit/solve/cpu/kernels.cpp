// The batch's two kernels, with a job or a curve in each lane. Compiled once for each instruction set.
#include "fit/solve/cpu/pack.hpp"
#include "fit/solve/maths/finish.hpp"
#include "fit/solve/maths/search.hpp"

namespace kernfit::fitting::batch::cpu {
namespace KERNFIT_ISA {
namespace {

// Lanes past the end repeat the last.
template <class Real>
struct PackOfJobs {
  const SearchCall<Real>& call;
  u32 first;
  int parameters;

  u32 number(int lane) const { return lesser<u32>(first + lane, call.job_count - 1); }
  Finding& finding(int lane) const {
    return *reinterpret_cast<Finding*>(call.findings + std::size_t{number(lane)} * Finding::doubles(parameters));
  }
  void draw(u32 turn, simd::Vector<Real>* values) const {
    for (int lane = 0; lane < simd::lanes<Real>; ++lane) {
      const Real* const point = draw_of(call, call.jobs[number(lane)], turn, parameters);
      for (int j = 0; j < parameters; ++j) values[j].data[lane] = point[j];
    }
  }
  void resume(simd::Vector<Real>* values) const {
    for (int lane = 0; lane < simd::lanes<Real>; ++lane) {
      for (int j = 0; j < parameters; ++j) values[j].data[lane] = static_cast<Real>(finding(lane).values()[j]);
    }
  }
};

template <class Real>
void search(const Program& program, const Task<Real>& task, const Chunk<Real>& chunk, const SearchCall<Real>& call,
            Real* scratch) {
  constexpr int lanes = simd::lanes<Real>;
  Pack<Real> pack(program, task, scratch);
  for (u32 first = 0; first < call.job_count; first += lanes) {
    const PackOfJobs<Real> jobs{call, first, program.form.parameters};
    u32 curves[lanes];
    for (int lane = 0; lane < lanes; ++lane) curves[lane] = call.jobs[jobs.number(lane)].curve;
    pack.load(chunk, curves);
    const Search found(pack, task, call, jobs);
    for (int lane = 0; lane < lanes && first + lane < call.job_count; ++lane)
      found.store(jobs.finding(lane), [&](simd::Vector<Real> value) -> double { return value.data[lane]; });
  }
}

template <class Real>
void finish(const Program& program, const Task<Real>& task, const Chunk<Real>& chunk, const FinishCall<Real>& call,
            Real* scratch) {
  constexpr int lanes = simd::lanes<Real>;
  Pack<Real> pack(program, task, scratch);
  for (u32 first = 0; first < chunk.count; first += lanes) {
    u32 curves[lanes];
    for (int lane = 0; lane < lanes; ++lane) curves[lane] = lesser<u32>(first + lane, chunk.count - 1);
    const auto gather = [&](const auto& of_curve) {
      simd::Vector<Real> vector(Real{0});
      for (int lane = 0; lane < lanes; ++lane) vector.data[lane] = static_cast<Real>(of_curve(curves[lane]));
      return vector;
    };
    pack.load(chunk, curves);
    const Finish fit(
        pack, task, call,
        [&](int j) { return gather([&](u64 curve) { return call.starts[curve * call.start_pitch + j]; }); },
        gather([&](u32 curve) { return static_cast<int>(call.marks == nullptr ? Mark::plain : call.marks[curve]); }));
    for (int lane = 0; lane < lanes && first + lane < chunk.count; ++lane)
      fit.store(call.results.from(first + lane), [&](simd::Vector<Real> value) { return value.data[lane]; });
  }
}

}  // namespace
}  // namespace KERNFIT_ISA

template <class Real, Isa Set>
Kernels<Real> kernels_for() {
  return {simd::lanes<Real>, KERNFIT_ISA::Pack<Real>::scratch_size, KERNFIT_ISA::search<Real>,
          KERNFIT_ISA::finish<Real>};
}

template Kernels<float> kernels_for<float, Isa::KERNFIT_ISA>();
template Kernels<double> kernels_for<double, Isa::KERNFIT_ISA>();

}  // namespace kernfit::fitting::batch::cpu
