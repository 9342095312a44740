#include "mapped_inputs.hpp"

#include <unistd.h>

#include <atomic>
#include <string_view>

#include "kernfit/error.hpp"
#include "kernfit/files.hpp"

namespace kernfit::cli {
namespace {

std::atomic<const MappedInputs*> watched_inputs = nullptr;

void write_to_stderr(std::string_view text) {
  [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, text.data(), text.size());
}

}  // namespace

MappedInputs::MappedInputs() {
  watched_inputs = this;
  struct sigaction action{};
  action.sa_handler = on_bus_error;
  ::sigaction(SIGBUS, &action, &earlier_action_);
}

MappedInputs::~MappedInputs() { ::sigaction(SIGBUS, &earlier_action_, nullptr); }

std::string MappedInputs::watch(const std::string& path) {
  Input& input = inputs_.emplace_back(
      Input{.path = path,
            .complaint = path + " was changed or cut short while it was being read. Run again once it is complete."});
  if (path != "-") ::stat(path.c_str(), &input.opened);
  return path;
}

void MappedInputs::check_unchanged() const {
  if (const Input* input = first_changed()) throw InputError(input->complaint);
}

const MappedInputs::Input* MappedInputs::first_changed() const {
  for (const Input& input : inputs_) {
    const struct stat& opened = input.opened;
    struct stat now{};
    // A file that has been removed or replaced lives on for as long as it is mapped.
    if (!S_ISREG(opened.st_mode) || ::stat(input.path.c_str(), &now) != 0 || now.st_ino != opened.st_ino) continue;
    if (now.st_size != opened.st_size || now.st_mtim.tv_sec != opened.st_mtim.tv_sec ||
        now.st_mtim.tv_nsec != opened.st_mtim.tv_nsec) {
      return &input;
    }
  }
  return nullptr;
}

void MappedInputs::on_bus_error(int) {
  // Every thread that reads the file comes here, and only the first may speak.
  static std::atomic_flag is_reported;
  while (is_reported.test_and_set()) ::pause();
  remove_temporary_files();
  const Input* input = watched_inputs.load()->first_changed();
  write_to_stderr("kernfit: ");
  write_to_stderr(input != nullptr ? std::string_view(input->complaint)
                                   : "the stack or its maps can no longer be read. Check their disk, and run again.");
  write_to_stderr("\n");
  ::_exit(1);
}

}  // namespace kernfit::cli
