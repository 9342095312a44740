// A fit from end to end: sweep, search, report.
#pragma once

#include "fit/infer/derived.hpp"
#include "fit/infer/statistics.hpp"
#include "fit/problem/assembly.hpp"
#include "fit/search/grid/job/sweep.hpp"
#include "fit/search/single.hpp"

namespace kernfit::fitting {

class Fitter {
 public:
  // The table must outlive it. `labelled` has the ranges of single labels, such as a[1].
  Fitter(const Table& table, const Formula& formula, const std::vector<Axis>& axes, const FitOptions& options,
         const std::vector<Axis>& labelled = {});
  Fitter(const Fitter&) = delete;
  Fitter& operator=(const Fitter&) = delete;

  const Dataset& data() const { return data_; }
  // Whether it was asked for, or the ranges give one that takes no time to speak of. Throws OptionError if it was asked
  // for and cannot be swept.
  bool has_grid() const;
  SweepResult sweep_shard(Shard shard, std::vector<std::string>& notes);
  GridSearch summarise(const SweepResult& swept) const { return summarise_sweep(problem_, swept, team_.threads); }
  // Searches and reports, once.
  FitResult finish(const std::optional<SweepResult>& swept, std::vector<std::string> notes);

 private:
  bool may_go_on() const { return !options_.on_progress || options_.on_progress({1, result_.seconds.sweep}); }
  bool knows_sigmas() const { return problem_.is_pointwise() && !data_.estimates_sigmas(); }
  bool is_sweepable() const { return knows_sigmas() && !data_.has_blocks && !problem_.dynamics; }
  void check_labels(const Formula& formula, const std::vector<Axis>& labelled) const;
  const std::vector<std::string>& block_labels() const;
  const std::vector<double>& variation();
  Minima search();
  std::vector<Solution> polish_start();
  [[noreturn]] void fail_not_finite(const char* where, const Values& example) const;
  void warn_of_offsets(const Solution& best, bool overflows);
  void report(const std::vector<Solution>& minima, const std::vector<double>& model);
  void add_intervals(const Solution& best, const Uncertainty& uncertainty, std::vector<DerivedValue>& derived);

  const Table& table_;
  std::vector<Axis> axes_;
  std::vector<Axis> labelled_;
  cluster::Peers peers_;
  // With this rank's share of the cores.
  FitOptions options_;
  // Its response has gone to the problem.
  Dataset data_;
  Assembly assembly_;
  Problem& problem_ = assembly_.problem;
  Space space_;
  // Measured when it is first needed.
  std::vector<double> variation_;
  Team team_;
  bool was_interrupted_ = false;
  FitResult result_;
};

}  // namespace kernfit::fitting
