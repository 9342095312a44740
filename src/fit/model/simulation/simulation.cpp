#include "fit/model/simulation/simulation.hpp"

#include "fit/model/simulation/maths/simulator.hpp"
#include "fit/model/simulation/scalars.hpp"

namespace kernfit::fitting::simulation {

struct Simulation::Run {
  using Machine = Interpreter<Scalars>;

  Run(Simulation& owner, std::span<const double> values, double tolerance, double most_steps)
      : code(owner.program_.code()),
        conditions(owner.dynamics_.conditions_at(tolerance, most_steps)),
        machine(code, owner.memory_.data()),
        simulator(machine, conditions, [&](int at) { return values[code.sources[at]]; }, false) {}

  Code code;
  Conditions conditions;
  Machine machine;
  Simulator<Machine> simulator;
};

Simulation::Simulation(const Dynamics& dynamics, const std::vector<int>& unknowns)
    : dynamics_(dynamics),
      program_(dynamics.program_for(unknowns)),
      memory_(Run::Machine::memory_for(program_.code())) {}

Simulation::Simulation(const Simulation& other)
    : dynamics_(other.dynamics_), program_(other.program_), memory_(other.memory_.size()) {}

Simulation::~Simulation() = default;

void Simulation::start(std::span<const double> values, double tolerance, double most_steps) {
  run_ = std::make_unique<Run>(*this, values, tolerance, most_steps);
}

void Simulation::fill(std::span<const double> points, std::span<std::vector<double>> columns) {
  for (std::vector<double>& column : columns) column.resize(points.size());
  for (std::size_t row = 0; row < points.size(); ++row) {
    run_->simulator.seek(points[row]);
    for (int at = 0; at < std::ssize(columns); ++at) columns[at][row] = run_->simulator.exported(at);
  }
}

}  // namespace kernfit::fitting::simulation
