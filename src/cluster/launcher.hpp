// What the environment says about the program that started this process.
#pragma once

#include <optional>

#include "runtime/shared_library.hpp"

namespace kernfit::cluster {

struct Launch {
  SharedLibrary mpi;
  // False if the launcher does not say how many ranks it started.
  bool has_several_ranks;
};

// Loads the MPI that suits the launcher. Unset if this process works alone. Throws DeviceError if there are several
// ranks and no way to join them.
std::optional<Launch> find_launch();

}  // namespace kernfit::cluster
