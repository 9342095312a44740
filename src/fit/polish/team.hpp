// The threads of a polish, and the caller's wish to stop it.
#pragma once

#include <atomic>
#include <functional>
#include <thread>

#include "core/stopwatch.hpp"

namespace kernfit::fitting {

class Team {
 public:
  // `may_go_on` is called now and then, and only on this thread.
  Team(int thread_count, std::function<bool()> may_go_on) : threads(thread_count), may_go_on_(std::move(may_go_on)) {}

  const int threads;

  // Any thread may ask, as often as it likes.
  bool should_stop() {
    constexpr double seconds_between = 0.05;
    if (!has_stopped_ && std::this_thread::get_id() == owner_ && since_asked_.seconds() > seconds_between) {
      since_asked_ = {};
      has_stopped_ = !may_go_on_();
    }
    return has_stopped_;
  }
  bool has_stopped() const { return has_stopped_; }

 private:
  std::function<bool()> may_go_on_;
  std::thread::id owner_ = std::this_thread::get_id();
  Stopwatch since_asked_;
  std::atomic<bool> has_stopped_ = false;
};

}  // namespace kernfit::fitting
