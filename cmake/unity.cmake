# Most of a small file's time goes in parsing headers and instantiating their templates, so a target's files are compiled
# together, in one unit for each folder of src/. Names in their unnamed namespaces must therefore differ. A file with
# compiler options of its own stays apart.
option(KERNFIT_UNITY "Compile files together: quick from cold, and slow after a small edit" ON)

# kernfit_sources(TARGET [UNIT name] FILES...)
function(kernfit_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 given "" UNIT "")
  if(NOT given_UNIT)
    file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
    string(REGEX REPLACE "^[^/]*/([^/]*).*" "\\1" given_UNIT ${folder})
  endif()
  target_sources(${target} PRIVATE ${given_UNPARSED_ARGUMENTS})
  set_source_files_properties(${given_UNPARSED_ARGUMENTS} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${given_UNIT})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${KERNFIT_UNITY} UNITY_BUILD_MODE GROUP)
endfunction()
