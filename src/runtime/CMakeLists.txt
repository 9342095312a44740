kernfit_sources(kernfit_library UNIT core cgroup.cpp devices.cpp disk_cache.cpp isa.cpp python_packages.cpp shared_library.cpp
                thread_pool.cpp threads.cpp waiting.cpp)
target_link_libraries(kernfit_library PRIVATE ${CMAKE_DL_LIBS})

if(KERNFIT_HAS_CUDA)
  kernfit_sources(kernfit_library UNIT core cuda/compiler.cpp cuda/device_scope.cpp cuda/find_gpus.cpp cuda/gpu.cpp
                  cuda/memory_pool.cpp cuda/toolkit.cpp)
  target_link_libraries(kernfit_library PRIVATE CUDA::cudart_static)
  target_compile_definitions(kernfit_library PRIVATE KERNFIT_CUDA_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")
else()
  kernfit_sources(kernfit_library UNIT core no_cuda.cpp)
endif()
