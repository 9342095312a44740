# Embeds the sources of run-time kernels in the library. FILES are relative to src/, as #include lines name them.
# The generated file defines `std::span<const SourceFile> kernfit::cuda::FUNCTION()`.
function(kernfit_embed_sources function)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  set(entries "")
  foreach(name IN LISTS ARGN)
    set(path ${PROJECT_SOURCE_DIR}/src/${name})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    file(READ ${path} text)
    string(APPEND entries "      {\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  configure_file(${PROJECT_SOURCE_DIR}/cmake/embedded_sources.cpp.in ${output} @ONLY)
  target_sources(kernfit_library PRIVATE ${output})
endfunction()
