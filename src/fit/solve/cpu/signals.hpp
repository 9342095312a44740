// A simulation for a vector of curves, which fills tiles with what the model reads of it.
#pragma once

#include <new>

#include "fit/model/simulation/interpreter.hpp"
#include "fit/model/simulation/maths/simulator.hpp"
#include "fit/solve/cpu/lanes.hpp"

namespace kernfit::fitting::batch::cpu::KERNFIT_ISA {

// The simulation itself is always in f64, so a vector of f32 takes two.
template <class Real>
class Signals {
  using Machine = simulation::Interpreter<formula::Interpreter<Vectors<double>>>;
  using Value = simd::Vector<Real>;
  using Wide = simd::Vector<double>;
  static constexpr int parts = Value::size / Wide::size;

  struct Run {
    Run(const simulation::Code& code, const simulation::Conditions& conditions, const Wide* parameters,
        Lanes<Wide>::Mask is_skipped, simulation::Thrift thrift, Wide* memory)
        : machine(code, memory),
          simulator(machine, conditions, [&](int at) { return parameters[at]; }, is_skipped, thrift) {}

    Machine machine;
    simulation::Simulator<Machine> simulator;
  };

 public:
  // In vectors. The tiles come first.
  static std::size_t memory_for(const simulation::Code& code) { return tiles_size(code) + parts * part_size(code); }

  [[gnu::noinline]] void start(const simulation::Code& code, const simulation::Conditions& conditions,
                               const Value* values, typename Lanes<Value>::Mask is_skipped, simulation::Thrift thrift,
                               Value* memory) {
    tiles_ = memory;
    const Value skips = Lanes<Value>::select(is_skipped, Value(Real{1}), Value(Real{0}));
    for (int part = 0; part < parts; ++part) {
      Wide parameters[most_parameters];
      for (int at = 0; at < code.layout.parameters.count; ++at)
        parameters[at] = widened(values[code.sources[at]], part);
      auto* const own = reinterpret_cast<Wide*>(memory + tiles_size(code) + part * part_size(code));
      runs_[part] = new (own + Machine::memory_for(code))
          Run(code, conditions, parameters, widened(skips, part) > Wide(0.0), thrift, own);
    }
  }

  // Returns the weights again, with 0 for a point that is cut off. It adds to `steps`.
  [[gnu::noinline]] const Value* fill(const Value* points, const Value* weights, int count, Value& steps) const {
    const int exports = runs_[0]->machine.layout().exports.count;
    Value* const kept = tiles_ + static_cast<std::ptrdiff_t>(exports) * tile_samples;
    for (int part = 0; part < parts; ++part) {
      simulation::Simulator<Machine>& simulator = runs_[part]->simulator;
      const Wide earlier = widened(steps, part) - simulator.steps();
      for (int sample = 0; sample < count; ++sample) {
        const auto is_reached = simulator.seek(widened(points[sample], part));
        put(Lanes<Wide>::select(is_reached, widened(weights[sample], part), Wide(0.0)), kept[sample], part);
        for (int at = 0; at < exports; ++at) put(simulator.exported(at), tiles_[at * tile_samples + sample], part);
      }
      put(earlier + simulator.steps(), steps, part);
    }
    return kept;
  }

 private:
  static std::size_t tiles_size(const simulation::Code& code) {
    return std::size_t{tile_samples} * (code.layout.exports.count + 1);
  }
  static std::size_t part_size(const simulation::Code& code) {
    return Machine::memory_for(code) + divide_up(sizeof(Run), sizeof(Wide));
  }
  KERNFIT_INLINE static Wide widened(const Value& whole, int part) {
    return Wide::load_unaligned(reinterpret_cast<const Real*>(&whole) + part * simd::lanes<double>);
  }
  KERNFIT_INLINE static void put(Wide value, Value& whole, int part) {
    value.store_unaligned(reinterpret_cast<Real*>(&whole) + part * simd::lanes<double>);
  }

  Value* tiles_ = nullptr;
  Run* runs_[parts]{};
};

}  // namespace kernfit::fitting::batch::cpu::KERNFIT_ISA
