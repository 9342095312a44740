#include "runtime/isa.hpp"

#include <array>
#include <cstdlib>
#include <string>

#include "core/text.hpp"
#include "kernfit/error.hpp"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace kernfit {

#ifdef __x86_64__

namespace {
constexpr unsigned long flush_subnormal_bits = 0x8040;
unsigned long float_mode() { return _mm_getcsr(); }
void set_float_mode(unsigned long mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
}  // namespace

void relax_core() { _mm_pause(); }

std::vector<Isa> supported_isas() {
#ifdef KERNFIT_ONLY_AVX2
  return {Isa::avx2};
#endif
  std::vector<Isa> isas{Isa::sse2};
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return isas;
  isas.push_back(Isa::avx2);
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
    isas.push_back(Isa::avx512);
  }
  return isas;
}

#else

namespace {
constexpr unsigned long flush_subnormal_bits = 1UL << 24;
unsigned long float_mode() {
  unsigned long mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void set_float_mode(unsigned long mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
}  // namespace

void relax_core() { asm volatile("yield"); }

std::vector<Isa> supported_isas() { return {Isa::neon}; }

#endif

std::string_view isa_name(Isa isa) {
  constexpr std::array<std::string_view, 4> names{"sse2", "avx2", "avx512", "neon"};
  return names.at(static_cast<std::size_t>(isa));
}

Isa chosen_isa() {
  const std::vector<Isa> isas = supported_isas();
  const char* wanted = std::getenv("KERNFIT_ISA");
  if (wanted == nullptr || *wanted == '\0') return isas.back();
  std::string names;
  for (const Isa isa : isas) {
    if (isa_name(isa) == wanted) return isa;
    names += (names.empty() ? "" : ", ") + std::string(isa_name(isa));
  }
  throw OptionError("KERNFIT_ISA is " + in_quotes(wanted) + ", but this processor runs only " + names + ".");
}

FlushSubnormals::FlushSubnormals() : saved_mode_(float_mode()) { set_float_mode(saved_mode_ | flush_subnormal_bits); }
FlushSubnormals::~FlushSubnormals() { set_float_mode(saved_mode_); }

}  // namespace kernfit
