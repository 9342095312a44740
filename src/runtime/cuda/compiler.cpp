#include "runtime/cuda/compiler.hpp"

#include <dlfcn.h>
#include <nvrtc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <vector>

#include "core/atomic_file.hpp"
#include "core/checksum.hpp"
#include "core/format.hpp"
#include "kernfit/error.hpp"
#include "runtime/cuda/toolkit.hpp"

namespace kernfit::cuda {
namespace {

namespace fs = std::filesystem;

class Nvrtc {
  SharedLibrary library_ = open_toolkit_library("nvrtc", "NVRTC, the GPU's run-time compiler,");

 public:
  decltype(nvrtcVersion)* get_version = library_.find<decltype(nvrtcVersion)>("nvrtcVersion");
  decltype(nvrtcGetErrorString)* error_text = library_.find<decltype(nvrtcGetErrorString)>("nvrtcGetErrorString");
  decltype(nvrtcCreateProgram)* create = library_.find<decltype(nvrtcCreateProgram)>("nvrtcCreateProgram");
  decltype(nvrtcDestroyProgram)* destroy = library_.find<decltype(nvrtcDestroyProgram)>("nvrtcDestroyProgram");
  decltype(nvrtcCompileProgram)* compile = library_.find<decltype(nvrtcCompileProgram)>("nvrtcCompileProgram");
  decltype(nvrtcGetProgramLogSize)* log_size =
      library_.find<decltype(nvrtcGetProgramLogSize)>("nvrtcGetProgramLogSize");
  decltype(nvrtcGetProgramLog)* get_log = library_.find<decltype(nvrtcGetProgramLog)>("nvrtcGetProgramLog");
  decltype(nvrtcGetCUBINSize)* cubin_size = library_.find<decltype(nvrtcGetCUBINSize)>("nvrtcGetCUBINSize");
  decltype(nvrtcGetCUBIN)* get_cubin = library_.find<decltype(nvrtcGetCUBIN)>("nvrtcGetCUBIN");
  decltype(nvrtcGetPTXSize)* ptx_size = library_.find<decltype(nvrtcGetPTXSize)>("nvrtcGetPTXSize");
  decltype(nvrtcGetPTX)* get_ptx = library_.find<decltype(nvrtcGetPTX)>("nvrtcGetPTX");

  Nvrtc() {
    int major = 0;
    int minor = 0;
    check(get_version(&major, &minor));
    version = formatted("{}.{}", major, minor);
    int count = 0;
    check(library_.find<decltype(nvrtcGetNumSupportedArchs)>("nvrtcGetNumSupportedArchs")(&count));
    capabilities.resize(count);
    check(library_.find<decltype(nvrtcGetSupportedArchs)>("nvrtcGetSupportedArchs")(capabilities.data()));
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
  // Those it compiles for, in ascending order.
  std::vector<int> capabilities;
};

const Nvrtc& nvrtc() {
  static const Nvrtc loaded;
  return loaded;
}

struct Target {
  std::string flag;
  bool is_ptx = false;
};

Target target_for(const Program& program, int capability) {
  const std::vector<int>& known = nvrtc().capabilities;
  const auto newer = std::ranges::upper_bound(known, capability);
  if (newer != known.begin() && newer[-1] == capability) {
    return {formatted("--gpu-architecture=sm_{}{}", capability, program.is_for_one_generation ? "a" : "")};
  }
  if (newer == known.begin() || program.is_for_one_generation) {
    throw DeviceError(formatted(
        "NVRTC {} cannot compile for a GPU of compute capability {}.{}. Install {} CUDA toolkit, or use --device cpu.",
        nvrtc().version, capability / 10, capability % 10, newer == known.begin() ? "an older" : "a newer"));
  }
  return {formatted("--gpu-architecture=compute_{}", newer[-1]), true};
}

std::string run_nvrtc(const Program& program, const std::vector<const char*>& flags, bool is_ptx) {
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
  api.check((is_ptx ? api.ptx_size : api.cubin_size)(handle, &size));
  std::string cubin(size, '\0');
  api.check((is_ptx ? api.get_ptx : api.get_cubin)(handle, cubin.data()));
  return cubin;
}

void dump_if_asked(const Program& program, const std::string& cubin, bool is_ptx) {
  const char* folder = std::getenv("KERNFIT_DUMP");
  if (folder == nullptr || *folder == '\0') return;
  const std::string stem = (fs::path(folder) / Checksum().add(program.source).add(cubin).text()).string();
  write_file(stem + ".cu", program.source);
  write_file(stem + (is_ptx ? ".ptx" : ".cubin"), cubin);
}

}  // namespace

std::string compile(const Program& program, int capability, const DiskCache& cache) {
  const Target target = target_for(program, capability);
  const std::vector<const char*> flags{target.flag.c_str(), "--std=c++20", "--device-as-default-execution-space",
                                       "--device-int128"};

  std::string key = "NVRTC " + nvrtc().version;
  for (const char* flag : flags) key += formatted(" {}", flag);
  for (const SourceFile& header : program.headers) key += formatted("\n{}\n{}", header.name, header.text);
  key += program.source;

  std::optional<std::string> cubin = cache.find(key);
  if (!cubin) {
    cubin = run_nvrtc(program, flags, target.is_ptx);
    cache.store(key, *cubin);
  }
  dump_if_asked(program, *cubin, target.is_ptx);
  return *cubin;
}

std::string compile_for(const GpuInfo& gpu, const Program& program) {
  return compile(program, gpu.compute_capability, DiskCache(DiskCache::user_folder()));
}

}  // namespace kernfit::cuda
