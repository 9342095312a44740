#include "runtime/shared_library.hpp"

#include <dlfcn.h>

#include "core/format.hpp"
#include "kernfit/error.hpp"

namespace kernfit {

SharedLibrary::SharedLibrary(std::string file, const std::vector<std::filesystem::path>& folders, const char* what,
                             const char* remedy, Symbols symbols)
    : file_(std::move(file)) {
  const int mode = RTLD_NOW | (symbols == Symbols::global ? RTLD_GLOBAL : RTLD_LOCAL);
  handle_ = ::dlopen(file_.c_str(), mode);
  for (const std::filesystem::path& folder : folders) {
    if (handle_ == nullptr) handle_ = ::dlopen((folder / file_).c_str(), mode);
  }
  if (handle_ == nullptr) throw DeviceError(formatted("{} was not found as {}. {}", what, file_, remedy));
}

bool SharedLibrary::has(const char* name) const { return ::dlsym(handle_, name) != nullptr; }

void* SharedLibrary::address_of(const char* name) const {
  void* address = ::dlsym(handle_, name);
  if (address == nullptr) throw DeviceError(formatted("{} has no {}. Reinstall it.", file_, name));
  return address;
}

}  // namespace kernfit
