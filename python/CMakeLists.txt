find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
# nanobind's own sources are not held to this project's warnings.
add_compile_options(-Wno-shadow)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(kernfit_python NB_SUPPRESS_WARNINGS)
kernfit_sources(kernfit_python src/arrays.cpp src/exporting.cpp src/fitting.cpp src/images.cpp src/module.cpp
                src/nets.cpp src/plain_cells.cpp src/plotting.cpp src/tables.cpp src/training.cpp)
target_link_libraries(kernfit_python PRIVATE kernfit_reports)
target_compile_definitions(kernfit_python PRIVATE KERNFIT_FOR_PIP=$<IF:$<BOOL:${SKBUILD}>,true,false>)
# Its copy of the CUDA runtime must not stand in for PyTorch's, nor the other way round.
target_link_options(kernfit_python PRIVATE LINKER:--exclude-libs,ALL)
set(package ${CMAKE_CURRENT_BINARY_DIR}/site/kernfit)
set_target_properties(kernfit_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})

if(SKBUILD)
  install(TARGETS kernfit_python DESTINATION kernfit COMPONENT python)
  # Among the packages, the program is at a fixed distance from the libraries that auditwheel copies, wherever pip puts them.
  install(TARGETS kernfit DESTINATION kernfit_command COMPONENT python)
  install(FILES kernfit_command/__init__.py DESTINATION kernfit_command COMPONENT python)
else()
  # With PYTHONPATH=BUILD/python/site, the package runs from the checkout.
  file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/kernfit kernfit/*.py)
  file(MAKE_DIRECTORY ${package})
  foreach(module IN LISTS modules)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/kernfit/${module} ${package}/${module} SYMBOLIC)
  endforeach()
endif()
