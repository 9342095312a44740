// Dynamics with their slopes in some unknowns, lowered to routines.
#pragma once

#include "fit/model/simulation/code.hpp"
#include "fit/model/simulation/dynamics.hpp"

namespace kernfit::fitting::simulation {

class Program {
 public:
  // `unknowns` are the problem's numbers for some of the dynamics' parameters.
  Program(const Dynamics& dynamics, std::vector<int> unknowns, int threads = 1);

  // The same, for so many threads to share.
  Program shared_by(int threads) const { return {dynamics_, unknowns_, threads}; }
  int threads() const { return threads_; }

  Code code() const;

  // `value` of a model's graph, then its slope in each input of `inputs`, which stand for the problem's parameters
  // `numbers`. The signals become columns from the input `first` on, which the program's exports fill.
  std::vector<NodeId> with_slopes(formula::Graph& graph, NodeId value, const std::vector<int>& inputs,
                                  const std::vector<int>& numbers, int first) const;

  // Rough time for a curve with this share of the timeline and so many rows, in additions.
  double effort(double share, double rows) const;
  double step_effort() const;

  Layout layout{};
  std::vector<int> addresses;
  std::vector<Entry> entries;
  std::vector<Latch> latches;
  std::vector<Stage> stages;
  std::vector<Range> routines;
  std::vector<Command> commands;
  std::vector<double> constants;

 private:
  friend class ProgramMaker;
  double effort_of(Function function) const;

  const Dynamics& dynamics_;
  std::vector<Command> stage_rates_;
  std::vector<int> unknowns_;
  int threads_;
};

}  // namespace kernfit::fitting::simulation
