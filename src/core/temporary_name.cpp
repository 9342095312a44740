#include "core/temporary_name.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <climits>
#include <random>
#include <string>

#include "kernfit/files.hpp"

namespace kernfit {

// A signal handler reads these, so they take no lock and are never freed.
struct TemporaryName::Slot {
  enum class State { free, filling, listed };
  std::atomic<State> state;
  std::array<char, PATH_MAX> path;

  // Far more than the files that one process writes at a time.
  static std::array<Slot, 64> all;
};
constinit std::array<TemporaryName::Slot, 64> TemporaryName::Slot::all{};

TemporaryName::TemporaryName(const std::filesystem::path& folder)
    : path_(folder / (".kernfit-" + std::to_string(std::random_device()()) + ".tmp")) {
  for (Slot& slot : Slot::all) {
    if (Slot::State free = Slot::State::free; !slot.state.compare_exchange_strong(free, Slot::State::filling)) continue;
    slot.path[path_.native().copy(slot.path.data(), slot.path.size() - 1)] = '\0';
    slot.state = Slot::State::listed;
    slot_ = &slot;
    return;
  }
}

TemporaryName::~TemporaryName() {
  ::unlink(path_.c_str());
  if (slot_ != nullptr) slot_->state = Slot::State::free;
}

void remove_temporary_files() {
  for (const TemporaryName::Slot& slot : TemporaryName::Slot::all) {
    if (slot.state == TemporaryName::Slot::State::listed) ::unlink(slot.path.data());
  }
}

}  // namespace kernfit
