// Whether branch and bound would beat the plain sweep, and how deep it should go. It also keeps the account that stops
// it from losing much where the forecast was wrong.
#pragma once

#include <functional>
#include <optional>

#include "fit/search/grid/bounds/forecast.hpp"
#include "fit/search/grid/bounds/pruning.hpp"
#include "fit/search/grid/screen/leaders.hpp"
#include "fit/search/grid/screen/pace.hpp"

namespace kernfit::fitting {

class Bounding {
 public:
  // All must outlive it. `on_progress` may throw.
  Bounding(const Problem& ordered, const Grid& grid, const Device& device, const Pace& pace, Leaders& leaders,
           std::function<void()> on_progress);

  // The search of `box`, unless the plain sweep should be faster. The one before must have ended. `job_points` is all
  // that this process has been given, which sets what it may spend on finding out.
  std::optional<Pruning> try_box(const grid::Box& box, u64 job_points);
  // Whether it should be asked again as soon as the plain sweep's pace has been measured.
  bool wants_timing() const { return wants_timing_; }

  // For the time that searches take, with their leaves, and the points that they settle.
  void charge(double seconds) { lost_seconds_ += seconds; }
  void credit(u64 points) { lost_seconds_ -= plain_seconds(points); }
  // Counting `points` that are settled and not yet credited.
  bool has_lost_too_much(u64 points) const;

  double limit() const { return program_->limit_for(leaders_.threshold()); }
  double compile_seconds() const { return compile_seconds_; }

 private:
  double plain_seconds(u64 points) const { return seconds_per_point_ * static_cast<double>(points); }
  void look_ahead();
  double seconds_per_bound() const;
  // With the seconds that the whole grid would then take.
  std::pair<int, double> best_leaf_depth() const;

  const Problem& ordered_;
  const Grid& grid_;
  const Device& device_;
  const Pace& pace_;
  Leaders& leaders_;
  std::function<void()> on_progress_;

  std::unique_ptr<BoundProgram> program_;
  std::unique_ptr<Forecast> forecast_;
  double forecast_threshold_ = INFINITY;
  std::unique_ptr<Frontier> frontier_;
  // The most cells that a step takes. It is 0 until the forecast's route is loaded.
  u32 frontier_width_ = 0;

  double seconds_per_point_ = 0;
  u64 job_points_ = 0;
  double looking_seconds_ = 0;
  double lost_seconds_ = 0;
  double compile_seconds_ = 0;
  bool wants_timing_ = false;
};

}  // namespace kernfit::fitting
