#pragma once

#include <sys/wait.h>
#include <unistd.h>

namespace kernfit::testing {

// Starts `check` in a child process, which `passed` waits for.
template <class Check>
pid_t in_child(const Check& check) {
  const pid_t child = ::fork();
  if (child == 0) ::_exit(check() ? 0 : 1);
  return child;
}

inline bool passed(pid_t child) {
  int status = 1;
  return ::waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace kernfit::testing
