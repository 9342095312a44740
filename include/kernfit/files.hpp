// Checks on output paths, to make before long work and not after it.
#pragma once

#include <filesystem>

namespace kernfit {

/// Throws InputError, naming the cause, if a file could not be written at `path`. Changes nothing there.
void check_writable(const std::filesystem::path& path);

}  // namespace kernfit
