// Which SIMD instruction set the CPU kernels use.
#pragma once

#include <string_view>
#include <vector>

namespace kernfit {

enum class Isa { sse2, avx2, avx512, neon };

constexpr int vector_registers(Isa isa) { return isa == Isa::avx512 || isa == Isa::neon ? 32 : 16; }

std::string_view isa_name(Isa isa);
// Those this processor runs, the widest last.
std::vector<Isa> supported_isas();
// The widest, unless the environment variable KERNFIT_ISA names another.
Isa chosen_isa();

// Calls `action.template operator()<isa>()`, instantiating it only for the sets built for this processor family.
template <class Action>
auto dispatch_isa([[maybe_unused]] Isa isa, const Action& action) {
#ifdef KERNFIT_ONLY_AVX2
  return action.template operator()<Isa::avx2>();
#elif defined(__x86_64__)
  if (isa == Isa::avx512) return action.template operator()<Isa::avx512>();
  if (isa == Isa::avx2) return action.template operator()<Isa::avx2>();
  return action.template operator()<Isa::sse2>();
#else
  return action.template operator()<Isa::neon>();
#endif
}

// While it lives, this thread treats subnormal numbers as zero. The Adam moments of a dead unit decay into that range,
// where many processors run a hundred times slower.
class FlushSubnormals {
 public:
  FlushSubnormals();
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;
  ~FlushSubnormals();

 private:
  unsigned long saved_mode_;
};

// Tells the core that this thread is in a wait loop.
void relax_core();

}  // namespace kernfit
