// A simulation for a vector of curves, which fills tiles with what the model reads of it.
#pragma once

#include <new>

#include "fit/model/simulation/interpreter.hpp"
#include "fit/model/simulation/maths/simulator.hpp"
#include "fit/solve/cpu/lanes.hpp"

namespace kernfit::fitting::batch::cpu::KERNFIT_ISA {

// It is always in f64.
class Signals {
  using Machine = simulation::Interpreter<formula::Interpreter<Vectors<double>>>;
  using Value = simd::Vector<double>;

  struct Run {
    Run(const simulation::Code& code, const simulation::Conditions& conditions, const Value* values,
        Lanes<Value>::Mask is_skipped, simulation::Thrift thrift, Value* memory)
        : machine(code, memory),
          simulator(machine, conditions, [&](int at) { return values[code.sources[at]]; }, is_skipped, thrift) {}

    Machine machine;
    simulation::Simulator<Machine> simulator;
  };

 public:
  // In vectors. The tiles come first.
  static std::size_t memory_for(const simulation::Code& code) {
    return tiles_size(code) + Machine::memory_for(code) + divide_up(sizeof(Run), sizeof(Value));
  }

  [[gnu::noinline]] void start(const simulation::Code& code, const simulation::Conditions& conditions,
                               const Value* values, Lanes<Value>::Mask is_skipped, simulation::Thrift thrift,
                               Value* memory) {
    tiles_ = memory;
    Value* const own = memory + tiles_size(code);
    run_ = new (own + Machine::memory_for(code)) Run(code, conditions, values, is_skipped, thrift, own);
  }

  // Returns the weights again, with 0 for a point that is cut off. It adds to `steps`.
  [[gnu::noinline]] const Value* fill(const Value* points, const Value* weights, int count, Value& steps) const {
    const int exports = run_->machine.layout().exports.count;
    Value* const kept = tiles_ + static_cast<std::ptrdiff_t>(exports) * tile_samples;
    steps -= run_->simulator.steps();
    for (int sample = 0; sample < count; ++sample) {
      kept[sample] = Lanes<Value>::select(run_->simulator.seek(points[sample]), weights[sample], Value(0.0));
      for (int at = 0; at < exports; ++at) tiles_[at * tile_samples + sample] = run_->simulator.exported(at);
    }
    steps += run_->simulator.steps();
    return kept;
  }

 private:
  static std::size_t tiles_size(const simulation::Code& code) {
    return std::size_t{tile_samples} * (code.layout.exports.count + 1);
  }

  Value* tiles_ = nullptr;
  Run* run_ = nullptr;
};

}  // namespace kernfit::fitting::batch::cpu::KERNFIT_ISA
