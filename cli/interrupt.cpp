#include "interrupt.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <ctime>

#include "kernfit/files.hpp"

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
  if (deferred && now <= first_interrupt + least_gap) return;
  remove_temporary_files();
  ::_exit(interrupted_status);
}

// The program still dies of the signal, so that its parent learns why.
void on_fatal_signal(int signal) {
  remove_temporary_files();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

bool is_ignored(int signal) {
  struct sigaction action{};
  return ::sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

void handle(int signal, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  ::sigaction(signal, &action, nullptr);
}

}  // namespace

void handle_interrupts() {
  handle(SIGINT, on_interrupt);
  // Schedulers send the last three as a time limit nears.
  for (const int signal : {SIGTERM, SIGHUP, SIGQUIT, SIGALRM, SIGXCPU, SIGUSR1, SIGUSR2}) {
    // As under nohup.
    if (!is_ignored(signal)) handle(signal, on_fatal_signal);
  }
  // These would end the program without a word, and leave its temporary files. The write fails instead.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

void handle_termination() { handle(SIGTERM, on_interrupt); }

void defer_interrupts() { deferred = true; }
bool was_interrupted() { return first_interrupt >= 0; }

}  // namespace kernfit::cli
