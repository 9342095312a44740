kernfit_sources(kernfit_library UNIT posterior backend.cpp cpu/backend.cpp cpu/scalar.cpp maps.cpp mode_sampler.cpp
                origins.cpp sampler.cpp shared_chains.cpp verdict.cpp)
kernfit_sources(kernfit_cold UNIT posterior_setup canonicaliser.cpp combined_modes.cpp copies.cpp copy_ranking.cpp
                draws_file.cpp effort.cpp fold_finder.cpp folded_prior.cpp folding.cpp mirror.cpp mirror_groups.cpp
                priors.cpp setting.cpp shared_modes.cpp shared_profile.cpp single.cpp smoothed_prior.cpp starts.cpp
                target.cpp)
kernfit_simd_sources(UNIT posterior cpu/kernels.cpp)

if(KERNFIT_HAS_CUDA)
  kernfit_sources(kernfit_library UNIT posterior cuda/backend.cpp cuda/program.cpp)
  file(GLOB kernel_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src cuda/*.cuh maths/*.hpp)
  kernfit_embed_sources(sampler_kernel_sources ${kernel_files} fit/infer/posterior/cuda/arguments.hpp)
else()
  kernfit_sources(kernfit_library UNIT posterior no_cuda.cpp)
endif()
