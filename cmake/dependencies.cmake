# Installed packages are used where they exist; a missing header-only one is downloaded at a pinned tag.
include(FetchContent)

function(kernfit_dependency package repository tag)
  FetchContent_Declare(${package} GIT_REPOSITORY https://${repository}.git GIT_TAG ${tag} GIT_SHALLOW ON
                       FIND_PACKAGE_ARGS CONFIG GLOBAL)
  FetchContent_MakeAvailable(${package})
endfunction()

kernfit_dependency(fmt github.com/fmtlib/fmt 10.2.1)
kernfit_dependency(nlohmann_json github.com/nlohmann/json v3.11.3)
kernfit_dependency(FastFloat github.com/fastfloat/fast_float v6.1.6)
kernfit_dependency(xsimd github.com/xtensor-stack/xsimd 13.2.0)
kernfit_dependency(CLI11 github.com/CLIUtils/CLI11 v2.4.2)
kernfit_dependency(Eigen3 gitlab.com/libeigen/eigen 3.4.0)
find_package(ZLIB REQUIRED)
# OpenBLAS itself is loaded on first use.
find_path(KERNFIT_CBLAS_INCLUDE cblas.h PATH_SUFFIXES openblas REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)

# 12.8 is the first runtime that loads a cubin from memory.
if(KERNFIT_CUDA STREQUAL "AUTO")
  find_package(CUDAToolkit 12.8 QUIET)
elseif(KERNFIT_CUDA)
  find_package(CUDAToolkit 12.8 REQUIRED)
endif()
if(CUDAToolkit_FOUND AND TARGET CUDA::cudart_static)
  set(KERNFIT_HAS_CUDA ON)
  message(STATUS "kernfit: building with CUDA ${CUDAToolkit_VERSION}")
else()
  set(KERNFIT_HAS_CUDA OFF)
  message(STATUS "kernfit: building for the CPU alone (the GPU back end needs CUDA 12.8 or later)")
endif()
