#include "fit/search/grid/screen/pace.hpp"

#include <algorithm>

#include "runtime/threads.hpp"

namespace kernfit::fitting {
namespace {

// Additions a second, as a plan counts them.
constexpr double core_rate = 1.5e10;
constexpr double gpu_rate = 5e12;
// Making a block and starting the device on it.
constexpr double block_seconds = 1e-4;

// A plan counts on most points being dropped early.
double rows_seen(std::size_t rows, const FitOptions& options) {
  return options.prune ? 1 : std::min(16.0, static_cast<double>(rows));
}

}  // namespace

TimeEstimate estimate_screening(const Problem& problem, const Grid& grid, const FitOptions& options) {
  const double work = plan_sweep(problem, grid, cpu_traits).effort * rows_seen(problem.rows(), options) *
                      static_cast<double>(grid.size());
  return {work / (core_rate * thread_count(options.compute.threads)), work / gpu_rate,
          options.precision == Precision::f64 ? work : 0};
}

Pace::Pace(const Plan& plan, const FitOptions& options, const Device& device)
    : plan_(plan),
      seconds_per_effort_(rows_seen(plan.rows, options) / (device.gpu ? gpu_rate : core_rate * device.threads)) {}

double Pace::seconds_for(const grid::Box& box) const {
  const grid::Box block{{}, plan_.blocks_for(box.counts)};
  return static_cast<double>(box.points()) *
         (plan_.effort_on(block.counts) * seconds_per_effort_ + block_seconds / static_cast<double>(block.points()));
}

void Pace::cut_piece(std::vector<grid::Box>& boxes, double seconds) const {
  grid::Box piece = std::move(boxes.back());
  boxes.pop_back();
  const auto shorten = [&](std::size_t axis, u64 count) {
    if (count < piece.counts[axis]) boxes.push_back(piece.cut(axis, count));
  };
  // The slowest axes go first, which keeps the inner loops long.
  std::vector<int> axes = plan_.inner;
  axes.insert(axes.end(), plan_.outer.begin(), plan_.outer.end());
  std::ranges::reverse(axes);
  const std::vector<u64> shape = plan_.blocks_for(piece.counts);
  for (const int axis : axes) shorten(axis, shape[axis]);
  for (const int axis : axes) {
    const double parts = seconds_for(piece) / std::max(seconds, 10 * block_seconds);
    if (parts < 1.5) break;
    const u64 count = piece.counts[axis];
    shorten(axis, divide_up(count, static_cast<u64>(std::min(std::round(parts), static_cast<double>(count)))));
  }
  boxes.push_back(std::move(piece));
}

void Pace::record(const grid::Box& piece, double seconds) {
  timed_effort_ = timed_effort_ * 0.75 + plan_.effort_on(piece.counts) * static_cast<double>(piece.points());
  timed_seconds_ = timed_seconds_ * 0.75 + std::max(seconds - block_seconds, seconds / 2);
  seconds_per_effort_ = timed_seconds_ / timed_effort_;
}

}  // namespace kernfit::fitting
