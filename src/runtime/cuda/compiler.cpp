#include "runtime/cuda/compiler.hpp"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <nvrtc.h>

#include <cstdlib>
#include <memory>
#include <vector>

#include "core/atomic_file.hpp"
#include "core/checksum.hpp"
#include "core/format.hpp"
#include "kernfit/error.hpp"

namespace kernfit::cuda {
namespace {

namespace fs = std::filesystem;

void* open_nvrtc() {
  const std::string file = formatted("libnvrtc.so.{}", CUDART_VERSION / 1000);
  std::vector<fs::path> folders{""};
  if (const char* home = std::getenv("CUDA_HOME")) folders.push_back(fs::path(home) / "lib64");
  folders.emplace_back(KERNFIT_CUDA_LIBRARY_DIR);
  folders.emplace_back("/usr/local/cuda/lib64");
  for (const fs::path& folder : folders) {
    if (void* library = ::dlopen((folder / file).c_str(), RTLD_NOW | RTLD_LOCAL)) return library;
  }
  throw DeviceError(formatted(
      "the GPU's run-time compiler, {}, was not found. Install the CUDA toolkit, or point CUDA_HOME at it.", file));
}

class Nvrtc {
  void* library_ = open_nvrtc();

  template <class Function>
  Function* find(const char* name) const {
    void* symbol = ::dlsym(library_, name);
    if (symbol == nullptr) throw DeviceError(formatted("the NVRTC library has no {}. Reinstall it.", name));
    return reinterpret_cast<Function*>(symbol);
  }

 public:
  decltype(nvrtcVersion)* get_version = find<decltype(nvrtcVersion)>("nvrtcVersion");
  decltype(nvrtcGetErrorString)* error_text = find<decltype(nvrtcGetErrorString)>("nvrtcGetErrorString");
  decltype(nvrtcCreateProgram)* create = find<decltype(nvrtcCreateProgram)>("nvrtcCreateProgram");
  decltype(nvrtcDestroyProgram)* destroy = find<decltype(nvrtcDestroyProgram)>("nvrtcDestroyProgram");
  decltype(nvrtcCompileProgram)* compile = find<decltype(nvrtcCompileProgram)>("nvrtcCompileProgram");
  decltype(nvrtcGetProgramLogSize)* log_size = find<decltype(nvrtcGetProgramLogSize)>("nvrtcGetProgramLogSize");
  decltype(nvrtcGetProgramLog)* get_log = find<decltype(nvrtcGetProgramLog)>("nvrtcGetProgramLog");
  decltype(nvrtcGetCUBINSize)* cubin_size = find<decltype(nvrtcGetCUBINSize)>("nvrtcGetCUBINSize");
  decltype(nvrtcGetCUBIN)* get_cubin = find<decltype(nvrtcGetCUBIN)>("nvrtcGetCUBIN");

  Nvrtc() {
    int major = 0;
    int minor = 0;
    check(get_version(&major, &minor));
    version = formatted("{}.{}", major, minor);
    // NVRTC opens its builtins by name alone, which fails if its folder is not on the library path.
    Dl_info location{};
    if (::dladdr(reinterpret_cast<void*>(get_version), &location) != 0) {
      const fs::path builtins = fs::path(location.dli_fname).replace_filename("libnvrtc-builtins.so." + version);
      ::dlopen(builtins.c_str(), RTLD_NOW | RTLD_LOCAL);
    }
  }

  void check(nvrtcResult status) const {
    if (status != NVRTC_SUCCESS) throw DeviceError(formatted("NVRTC failed: {}.", error_text(status)));
  }

  std::string version;
};

const Nvrtc& nvrtc() {
  static const Nvrtc loaded;
  return loaded;
}

std::string run_nvrtc(const Program& program, const std::vector<const char*>& flags) {
  const Nvrtc& api = nvrtc();
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const SourceFile& header : program.headers) {
    names.push_back(header.name);
    texts.push_back(header.text);
  }
  nvrtcProgram handle = nullptr;
  api.check(api.create(&handle, program.source.c_str(), "generated.cu", static_cast<int>(names.size()), texts.data(),
                       names.data()));
  const std::unique_ptr<nvrtcProgram, decltype(api.destroy)> cleanup(&handle, api.destroy);

  std::size_t size = 0;
  if (api.compile(handle, static_cast<int>(flags.size()), flags.data()) != NVRTC_SUCCESS) {
    api.check(api.log_size(handle, &size));
    std::string log(size, '\0');
    api.check(api.get_log(handle, log.data()));
    throw DeviceError(formatted("NVRTC {} could not compile a kernel for this GPU:\n{}", api.version, log.c_str()));
  }
  api.check(api.cubin_size(handle, &size));
  std::string cubin(size, '\0');
  api.check(api.get_cubin(handle, cubin.data()));
  return cubin;
}

void dump_if_asked(const Program& program, const std::string& cubin) {
  const char* folder = std::getenv("KERNFIT_DUMP");
  if (folder == nullptr || *folder == '\0') return;
  const std::string stem = (fs::path(folder) / Checksum().add(program.source).add(cubin).text()).string();
  write_file(stem + ".cu", program.source);
  write_file(stem + ".cubin", cubin);
}

}  // namespace

std::string compile(const Program& program, int capability, const DiskCache& cache) {
  const std::string target = formatted("--gpu-architecture=sm_{}", capability);
  const std::vector<const char*> flags{target.c_str(), "--std=c++20", "--device-as-default-execution-space"};

  std::string key = "NVRTC " + nvrtc().version;
  for (const char* flag : flags) key += formatted(" {}", flag);
  for (const SourceFile& header : program.headers) key += formatted("\n{}\n{}", header.name, header.text);
  key += program.source;

  std::optional<std::string> cubin = cache.find(key);
  if (!cubin) {
    cubin = run_nvrtc(program, flags);
    cache.store(key, *cubin);
  }
  dump_if_asked(program, *cubin);
  return *cubin;
}

std::string compile_for(const GpuInfo& gpu, const Program& program) {
  return compile(program, gpu.compute_capability, DiskCache(DiskCache::user_folder()));
}

}  // namespace kernfit::cuda
