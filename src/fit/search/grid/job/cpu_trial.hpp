// Under "auto" a sweep starts on the CPU, and moves to a GPU once its pace there shows that this would pay.
#pragma once

#include <algorithm>

#include "core/stopwatch.hpp"
#include "runtime/devices.hpp"

namespace kernfit::fitting {

class CpuTrial {
 public:
  // `guess` is for all the points.
  CpuTrial(const TimeEstimate& guess, double points, Compute compute)
      : guess_(guess), points_(points), compute_(std::move(compute)) {}

  // False once there is known to be no GPU.
  bool is_open() const { return is_open_; }
  double seconds_until_look() const { return std::clamp(clock_.seconds() / 2, first_look_seconds, 1.0); }

  bool gives_way(double points_left) {
    if (!is_open_) return false;
    const double seconds = clock_.seconds() * points_left / std::max(points_ - points_left, 1.0);
    rest_ = guess_.times((seconds + clock_.seconds()) / guess_.cpu);
    rest_.cpu = seconds;
    if (!favours_gpu(rest_)) return false;
    is_open_ = false;
    return has_lost_ = choose_device(compute_, rest_).gpu.has_value();
  }

  bool has_lost() const { return has_lost_; }
  // As of the last look: for the CPU to go on, and for a GPU to start again.
  const TimeEstimate& rest() const { return rest_; }

 private:
  // A small part of what starting CUDA takes.
  static constexpr double first_look_seconds = 0.08;

  Stopwatch clock_;
  TimeEstimate guess_;
  double points_;
  Compute compute_;
  TimeEstimate rest_;
  bool is_open_ = true;
  bool has_lost_ = false;
};

}  // namespace kernfit::fitting
