// The threads of a polish, and the caller's wish to stop it.
#pragma once

#include <atomic>
#include <functional>
#include <thread>

#include "core/stopwatch.hpp"

namespace kernfit::fitting {

class Team {
 public:
  // `may_go_on` is called only on this thread, and no sooner than `seconds_between` after the last time.
  Team(int thread_count, std::function<bool()> may_go_on, double seconds_between = 0.05)
      : threads(thread_count), may_go_on_(std::move(may_go_on)), seconds_between_(seconds_between) {}

  const int threads;

  // Any thread may ask, as often as it likes.
  bool should_stop() {
    if (!has_stopped_ && std::this_thread::get_id() == owner_ && since_asked_.seconds() > seconds_between_) {
      since_asked_ = {};
      has_stopped_ = !may_go_on_();
    }
    return has_stopped_;
  }
  bool has_stopped() const { return has_stopped_; }

 private:
  std::function<bool()> may_go_on_;
  double seconds_between_;
  std::thread::id owner_ = std::this_thread::get_id();
  Stopwatch since_asked_;
  std::atomic<bool> has_stopped_ = false;
};

}  // namespace kernfit::fitting
