# Installed packages are used where they exist; a missing header-only one is downloaded at a pinned tag.
include(FetchContent)

# A download's own CMake files are never run: they would add their tests and install rules to ours.
function(kernfit_header_library package target repository tag include_folder)
  find_package(${package} CONFIG QUIET GLOBAL)
  if(TARGET ${target})
    return()
  endif()
  string(TOLOWER ${package} name)
  FetchContent_Declare(${name} GIT_REPOSITORY https://${repository}.git GIT_TAG ${tag} GIT_SHALLOW ON
                       SOURCE_SUBDIR headers-only)
  FetchContent_MakeAvailable(${name})
  add_library(${target} INTERFACE IMPORTED GLOBAL)
  target_include_directories(${target} INTERFACE ${${name}_SOURCE_DIR}/${include_folder})
endfunction()

kernfit_header_library(fmt fmt::fmt-header-only github.com/fmtlib/fmt 10.2.1 include)
kernfit_header_library(nlohmann_json nlohmann_json::nlohmann_json github.com/nlohmann/json v3.11.3 include)
kernfit_header_library(FastFloat FastFloat::fast_float github.com/fastfloat/fast_float v6.1.6 include)
kernfit_header_library(xsimd xsimd github.com/xtensor-stack/xsimd 13.2.0 include)
kernfit_header_library(CLI11 CLI11::CLI11 github.com/CLIUtils/CLI11 v2.4.2 include)
kernfit_header_library(Eigen3 Eigen3::Eigen gitlab.com/libeigen/eigen 3.4.0 .)

# Debian's own CMake files for these are missing or broken. Adds the library to `kernfit_system_libraries`.
function(kernfit_system_library name package)
  find_path(${name}_INCLUDE_DIR ${name}.h)
  find_library(${name}_LIBRARY ${name})
  if(NOT ${name}_INCLUDE_DIR OR NOT ${name}_LIBRARY)
    message(FATAL_ERROR "kernfit needs lib${name}. Install ${package} on Debian or Ubuntu, or lib${name} from conda-forge.")
  endif()
  include_directories(SYSTEM ${${name}_INCLUDE_DIR})
  set(kernfit_system_libraries ${kernfit_system_libraries} ${${name}_LIBRARY} PARENT_SCOPE)
endfunction()

kernfit_system_library(png libpng-dev)
kernfit_system_library(utf8proc libutf8proc-dev)
kernfit_system_library(zip libzip-dev)

# The library of a file format, which must declare `needed`. Sets kernfit_has_NAME.
set(KERNFIT_WITHOUT "" CACHE STRING "Libraries of file formats to leave out: any of nifti2, tiff and pugixml")
function(kernfit_optional_library name header needed package)
  find_path(${name}_INCLUDE_DIR ${header} PATH_SUFFIXES nifti)
  find_library(${name}_LIBRARY ${name})
  set(declaration "")
  if(${name}_INCLUDE_DIR AND ${name}_LIBRARY AND NOT name IN_LIST KERNFIT_WITHOUT)
    file(STRINGS ${${name}_INCLUDE_DIR}/${header} declaration REGEX ${needed})
  endif()
  if(declaration STREQUAL "")
    message(STATUS "kernfit: building without lib${name}, and so without its file format (it needs ${package})")
  else()
    set(kernfit_has_${name} ON PARENT_SCOPE)
  endif()
endfunction()

kernfit_optional_library(nifti2 nifti2_io.h swap_nifti_header libnifti2-dev)
# Before 4.5, its errors could be caught only for the whole process.
kernfit_optional_library(tiff tiffio.h TIFFClientOpenExt "libtiff-dev 4.5 or later")
kernfit_optional_library(pugixml pugixml.hpp parse_embed_pcdata libpugixml-dev)

find_package(Iconv REQUIRED)
find_package(ZLIB REQUIRED)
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
