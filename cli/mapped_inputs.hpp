// Arrays that stay in their files while a command works, and so can change under it.
#pragma once

#include <sys/stat.h>

#include <csignal>
#include <deque>
#include <string>

namespace kernfit::cli {

// Reading past the end of a file that has been cut short raises SIGBUS. While this lives, that ends the program with a
// line that names the file, and the status 1. There may be only one at a time.
class MappedInputs {
 public:
  MappedInputs();
  MappedInputs(const MappedInputs&) = delete;
  MappedInputs& operator=(const MappedInputs&) = delete;
  ~MappedInputs();

  // To call before the file is opened. Returns `path`.
  std::string watch(const std::string& path);
  // Throws InputError if a file has been written to, which need not raise a signal.
  void check_unchanged() const;

 private:
  struct Input {
    std::string path;
    std::string complaint;
    struct stat opened{};
  };

  const Input* first_changed() const;
  static void on_bus_error(int);

  std::deque<Input> inputs_;
  struct sigaction earlier_action_{};
};

}  // namespace kernfit::cli
