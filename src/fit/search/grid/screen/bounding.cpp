#include "fit/search/grid/screen/bounding.hpp"

#include <algorithm>

#include "core/stopwatch.hpp"
#include "fit/search/grid/screen/head_start.hpp"

namespace kernfit::fitting {
namespace {

// A shorter sweep is over before a forecast could pay.
constexpr double shortest_job = 0.1;
// A GPU can be several times faster than guessed, so a shorter job is timed before a share of it is spent.
constexpr double shortest_untimed_gpu_job = 1;
// These are parts of the plain sweep's time for the job.
constexpr double head_start_share = 0.015;
constexpr double looking_share = 0.04;
constexpr double most_loss = 0.15;

constexpr double longest_look = 0.5;
constexpr double narrowest_forecast = 16;
constexpr double widest_forecast = 1024;
constexpr int most_forecasts_at_once = 6;

// How many cores bound as fast as a GPU, and how many cells it needs at once for that.
constexpr double cores_in_a_gpu = 400;
constexpr double cells_to_fill_a_gpu = 1 << 15;
constexpr double step_seconds = 0.05;

}  // namespace

Bounding::Bounding(const Problem& ordered, const Grid& grid, const Device& device, const Pace& pace, Leaders& leaders,
                   std::function<void()> on_progress)
    : ordered_(ordered),
      grid_(grid),
      device_(device),
      pace_(pace),
      leaders_(leaders),
      on_progress_(std::move(on_progress)) {}

std::optional<Pruning> Bounding::try_box(const grid::Box& box, u64 job_points) {
  job_points_ = job_points;
  seconds_per_point_ = pace_.seconds_for(grid::whole(grid_)) / static_cast<double>(grid_.size());
  wants_timing_ = false;
  if (plain_seconds(job_points_) < shortest_job || has_lost_too_much(0)) return std::nullopt;
  wants_timing_ = device_.gpu && !pace_.is_measured() && plain_seconds(job_points_) < shortest_untimed_gpu_job;
  if (wants_timing_) return std::nullopt;
  look_ahead();
  if (!forecast_) return std::nullopt;
  const auto [leaf_depth, seconds] = best_leaf_depth();
  const double ratio = seconds / plain_seconds(grid_.size());
  // The guess at the plain sweep's pace can be off by a few times.
  if (leaf_depth == 0 || ratio > (pace_.is_measured() ? 0.75 : 0.25)) {
    wants_timing_ = !pace_.is_measured();
    return std::nullopt;
  }

  if (!frontier_) {
    const Stopwatch clock;
    frontier_ =
        device_.gpu ? make_gpu_frontier(*program_, *device_.gpu) : make_cpu_frontier(*program_, device_.threads);
    compile_seconds_ = clock.seconds();
  }
  if (frontier_width_ == 0) frontier_width_ = frontier_->load(forecast_->route);
  const double filling = device_.gpu ? cells_to_fill_a_gpu : 16.0 * device_.threads;
  const double cells = std::min<double>(std::max(step_seconds / 2 / seconds_per_bound(), filling), frontier_width_);
  return Pruning(*frontier_, forecast_->route, box, leaf_depth, static_cast<u32>(cells));
}

bool Bounding::has_lost_too_much(u64 points) const {
  return lost_seconds_ - plain_seconds(points) > most_loss * plain_seconds(job_points_);
}

// A forecast's own points lower the threshold, and a much lower threshold calls for another.
void Bounding::look_ahead() {
  const double job_seconds = plain_seconds(job_points_);
  const auto timed = [&](const auto& look) {
    const Stopwatch clock;
    look();
    looking_seconds_ += clock.seconds();
    charge(clock.seconds());
  };
  if (!program_) {
    timed([&] {
      program_ = std::make_unique<BoundProgram>(ordered_, grid_);
      give_head_start(ordered_, grid_, leaders_, device_.threads, head_start_share * job_seconds, on_progress_);
    });
  }
  for (int turn = 0; turn < most_forecasts_at_once; ++turn) {
    if (forecast_ && !(leaders_.threshold() < 0.9 * forecast_threshold_)) return;
    const double seconds_left = looking_share * job_seconds - (forecast_ ? looking_seconds_ : 0);
    const double per_cell = forecast_seconds_per_cell(*program_, grid_);
    if (seconds_left < narrowest_forecast * per_cell) return;
    const double affordable = std::min(seconds_left / 6, longest_look) / per_cell;
    const auto width = static_cast<std::size_t>(std::clamp(affordable, narrowest_forecast, widest_forecast));
    timed([&] {
      forecast_threshold_ = leaders_.threshold();
      forecast_ = std::make_unique<Forecast>(forecast(*program_, grid_, limit(), width, on_progress_));
      frontier_width_ = 0;
      leaders_.offer(forecast_->points);
    });
  }
}

double Bounding::seconds_per_bound() const {
  return forecast_->seconds_per_bound / (device_.gpu ? cores_in_a_gpu : device_.threads);
}

std::pair<int, double> Bounding::best_leaf_depth() const {
  const Route& route = forecast_->route;
  const double scoring_seconds = (1e-6 + 5e-10 * ordered_.effort()) / device_.threads;
  std::pair<int, double> best{0, plain_seconds(grid_.size())};
  double bounding_seconds = 0;
  for (int depth = 1; depth <= route.depth(); ++depth) {
    bounding_seconds += 2 * forecast_->survivors[depth - 1] * seconds_per_bound();
    const double per_leaf = depth == route.depth() ? scoring_seconds : pace_.seconds_for(route.box_of(0, depth));
    const double seconds = bounding_seconds + forecast_->survivors[depth] * per_leaf;
    // Where the trial's cells died out, the few that it missed are best followed to the end.
    if (seconds <= best.second || (best.first > 0 && forecast_->survivors[best.first] == 0)) best = {depth, seconds};
  }
  return best;
}

}  // namespace kernfit::fitting
