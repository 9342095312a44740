# Compiles the SIMD kernels once for each instruction set of the target processor. KERNFIT_ISA names the set, as
# runtime/isa.hpp does, and KERNFIT_XSIMD_ARCH is xsimd's type for it.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(kernfit_instruction_sets sse2 avx2 avx512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(kernfit_instruction_sets neon)
else()
  message(FATAL_ERROR "kernfit needs an x86-64 or 64-bit Arm processor, not ${CMAKE_SYSTEM_PROCESSOR}")
endif()

# The sanitizers take minutes to compile each set, and the sets differ only in the width of their vectors.
if(KERNFIT_SANITIZE AND avx2 IN_LIST kernfit_instruction_sets)
  set(kernfit_instruction_sets avx2)
  target_compile_definitions(kernfit_internal INTERFACE KERNFIT_ONLY_AVX2)
endif()

set(flags_avx2 -mavx2 -mfma -mprfchw)
# GCC 12 warns about the undefined registers inside its own AVX-512 headers.
set(flags_avx512 -mavx512f -mavx512cd -mavx512dq -mavx512bw -mavx512vl -mfma -mprfchw
                 $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized> $<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized>)
set(arch_sse2 xsimd::sse2)
set(arch_avx2 xsimd::fma3<xsimd::avx2>)
set(arch_avx512 xsimd::avx512bw)
set(arch_neon xsimd::neon64)
foreach(isa IN LISTS kernfit_instruction_sets)
  add_library(kernfit_${isa} OBJECT)
  target_link_libraries(kernfit_${isa} PRIVATE kernfit_internal xsimd)
  target_compile_options(kernfit_${isa} PRIVATE ${flags_${isa}} -ffp-contract=fast -fno-math-errno)
  # Unoptimised, GCC makes macros of some intrinsics, and xsimd 8 does not compile with those.
  target_compile_options(kernfit_${isa} PRIVATE $<$<CONFIG:Debug>:-Og>)
  target_compile_definitions(kernfit_${isa} PRIVATE KERNFIT_ISA=${isa} "KERNFIT_XSIMD_ARCH=${arch_${isa}}")
  target_sources(kernfit_library PRIVATE $<TARGET_OBJECTS:kernfit_${isa}>)
endforeach()

function(kernfit_simd_sources)
  foreach(isa IN LISTS kernfit_instruction_sets)
    kernfit_sources(kernfit_${isa} ${ARGN})
  endforeach()
endfunction()
