#include "interrupt.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>

namespace kernfit::cli {
namespace {

std::atomic<bool> deferred = false;
std::atomic<bool> interrupted = false;

void on_interrupt(int) {
  if (!deferred) ::_exit(interrupted_status);
  interrupted = true;
}

}  // namespace

void handle_interrupts() {
  struct sigaction action{};
  action.sa_handler = on_interrupt;
  action.sa_flags = SA_RESTART;
  ::sigaction(SIGINT, &action, nullptr);
}

void defer_interrupts() { deferred = true; }
bool was_interrupted() { return interrupted; }

}  // namespace kernfit::cli
