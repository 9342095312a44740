// A fit from end to end: sweep, survey, polish, report.
#pragma once

#include "fit/job/sweep.hpp"
#include "fit/polish/basins.hpp"
#include "fit/statistics.hpp"

namespace kernfit::fitting {

class Fitter {
 public:
  // The table must outlive it.
  Fitter(const Table& table, const Formula& formula, const std::vector<Axis>& axes, const FitOptions& options);
  Fitter(const Fitter&) = delete;
  Fitter& operator=(const Fitter&) = delete;

  const Dataset& data() const { return data_; }
  SweepResult sweep_shard(Shard shard, std::vector<std::string>& notes);
  GridSearch summarise(const SweepResult& swept) const { return summarise_sweep(problem_, swept, team_.threads); }
  // Polishes and reports, once. There is no sweep after `FitOptions::start`.
  FitResult finish(const std::optional<SweepResult>& swept, std::vector<std::string> notes);

 private:
  bool may_go_on() const { return !options_.on_progress || options_.on_progress({1, result_.seconds.sweep}); }
  const std::vector<double>& variation();
  std::vector<Solution> search(const Problem& sample, const std::vector<Cell>& cells);
  std::vector<Solution> polish_start();
  std::vector<double> on_rows(NodeId node, const Values& values) const;
  [[noreturn]] void fail_not_finite(const char* where, const Values& example) const;
  void report(const std::vector<Solution>& minima);
  Curve make_curve(const Uncertainty& uncertainty) const;
  Table residual_table(std::vector<double> model) const;

  const Table& table_;
  const formula::Syntax& syntax_;
  cluster::Peers peers_;
  // With this rank's share of the cores.
  FitOptions options_;
  std::vector<std::string> names_;
  Dataset data_;
  Problem problem_;
  Space space_;
  std::vector<std::string> hints_;
  // Measured when it is first needed.
  std::vector<double> variation_;
  Team team_;
  bool was_interrupted_ = false;
  FitResult result_;
};

}  // namespace kernfit::fitting
