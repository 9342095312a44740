#include "runtime/shared_library.hpp"

#include <dlfcn.h>

#include "core/format.hpp"
#include "kernfit/error.hpp"

namespace kernfit {

SharedLibrary::SharedLibrary(std::string file, const std::vector<std::filesystem::path>& folders, const char* what,
                             const char* remedy)
    : file_(std::move(file)), handle_(::dlopen(file_.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  for (const std::filesystem::path& folder : folders) {
    if (handle_ == nullptr) handle_ = ::dlopen((folder / file_).c_str(), RTLD_NOW | RTLD_LOCAL);
  }
  if (handle_ == nullptr) throw DeviceError(formatted("{} was not found as {}. {}", what, file_, remedy));
}

void* SharedLibrary::address_of(const char* name) const {
  void* address = ::dlsym(handle_, name);
  if (address == nullptr) throw DeviceError(formatted("{} has no {}. Reinstall it.", file_, name));
  return address;
}

}  // namespace kernfit
