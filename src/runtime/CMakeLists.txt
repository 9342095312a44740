target_sources(kernfit_library PRIVATE devices.cpp disk_cache.cpp isa.cpp threads.cpp)

if(KERNFIT_HAS_CUDA)
  target_sources(kernfit_library PRIVATE cuda/compiler.cpp cuda/find_gpus.cpp cuda/gpu.cpp)
  target_link_libraries(kernfit_library PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
  target_compile_definitions(kernfit_library PRIVATE KERNFIT_CUDA_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")
else()
  target_sources(kernfit_library PRIVATE no_cuda.cpp)
endif()
