// Care for the files that the library writes.
#pragma once

#include <filesystem>

namespace kernfit {

/// To call before long work. Throws InputError, naming the cause, if a file could not be written at `path`. Changes
/// nothing there.
void check_writable(const std::filesystem::path& path);

/// For a signal handler that ends the program, where it is safe to call. On a file system without O_TMPFILE, such as
/// NFS, a file that is being written has a hidden name. This removes all of those.
void remove_temporary_files();

}  // namespace kernfit
