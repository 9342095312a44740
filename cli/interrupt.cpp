#include "interrupt.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <ctime>

namespace kernfit::cli {
namespace {

std::atomic<bool> deferred = false;
// In seconds of the monotonic clock, or negative before the first.
std::atomic<double> first_interrupt = -1;

void on_interrupt(int) {
  // Tools such as `timeout` send their one signal twice.
  constexpr double least_gap = 0.5;
  timespec clock{};
  ::clock_gettime(CLOCK_MONOTONIC, &clock);
  const double now = static_cast<double>(clock.tv_sec) + 1e-9 * static_cast<double>(clock.tv_nsec);
  if (first_interrupt < 0) first_interrupt = now;
  if (!deferred || now > first_interrupt + least_gap) ::_exit(interrupted_status);
}

void handle(int signal) {
  struct sigaction action{};
  action.sa_handler = on_interrupt;
  action.sa_flags = SA_RESTART;
  ::sigaction(signal, &action, nullptr);
}

}  // namespace

void handle_interrupts() {
  handle(SIGINT);
  // These would end the program without a word, and leave its temporary files. The write fails instead.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

void handle_termination() { handle(SIGTERM); }

void defer_interrupts() { deferred = true; }
bool was_interrupted() { return first_interrupt >= 0; }

}  // namespace kernfit::cli
