// Libraries that are loaded on first use, so that one program starts on any machine.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace kernfit {

// It stays loaded until the process ends.
class SharedLibrary {
 public:
  // Whether libraries that are loaded later may use them.
  enum class Symbols { local, global };

  // Looks on the library path, then in `folders`. Throws DeviceError, which says `what` is missing and the `remedy`.
  SharedLibrary(std::string file, const std::vector<std::filesystem::path>& folders, const char* what,
                const char* remedy, Symbols symbols = Symbols::local);

  const std::string& file() const { return file_; }
  bool has(const char* name) const;
  template <class Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(address_of(name));
  }

 private:
  void* address_of(const char* name) const;

  std::string file_;
  void* handle_;
};

}  // namespace kernfit
