// A simulation on the host, one curve at a time, for the polish and for predictions.
#pragma once

#include <cmath>
#include <span>

#include "fit/model/simulation/program.hpp"
#include "formula/run/evaluator.hpp"

namespace kernfit::fitting::simulation {

// Of a step, in parts of the states: to rank starts, to rank minima, and for what is reported.
constexpr double search_tolerance = 1e-4;
constexpr double polish_tolerance = 1e-7;
constexpr double final_tolerance = 1e-9;

// How many steps a series may take. The search drops a start that needs more. What it has
// found gets four times what a method of order 4 would then need.
constexpr double search_steps = 2000;
inline double steps_at(double tolerance) { return 4 * search_steps * std::pow(search_tolerance / tolerance, 0.25); }

// Each thread needs its own copy. The dynamics must outlive it.
class Simulation {
 public:
  // With slopes in those of the problem's parameters.
  Simulation(const Dynamics& dynamics, const std::vector<int>& unknowns);
  // A copy has not started.
  Simulation(const Simulation& other);
  Simulation& operator=(const Simulation&) = delete;
  ~Simulation();

  const Program& program() const { return program_; }
  // With all the problem's parameters.
  void start(std::span<const double> values, double tolerance, double most_steps);
  // Gives each of the program's exports a column, with its value at each point.
  void fill(std::span<const double> points, std::span<std::vector<double>> columns);

 private:
  struct Run;

  const Dynamics& dynamics_;
  const Program& program_;
  std::vector<double> memory_;
  std::unique_ptr<Run> run_;
};

}  // namespace kernfit::fitting::simulation
