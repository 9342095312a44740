kernfit_sources(kernfit_library cell_dates.cpp cell_numbers.cpp column_names.cpp column_types.cpp
               columns.cpp csv_writer.cpp delimited.cpp
               delimiter.cpp encoding.cpp foreign_formats.cpp header.cpp input_bytes.cpp layout.cpp npy.cpp raw_columns.cpp
               mapping.cpp npz.cpp pieces.cpp read_table.cpp row_reader.cpp table.cpp footer.cpp units.cpp)
kernfit_sources(kernfit_cold UNIT json safetensors.cpp sealed_json.cpp)
kernfit_sources(kernfit_cold UNIT images gzip_writer.cpp image/alignment.cpp image/image_files.cpp)
kernfit_sources(kernfit_library UNIT formats image/samples.cpp workbook/workbook.cpp)

# Each format has a stand-in, which names the package that the build lacked.
function(kernfit_format library stand_in)
  if(kernfit_has_${library})
    kernfit_sources(kernfit_library UNIT formats ${ARGN})
    target_include_directories(kernfit_library SYSTEM PRIVATE ${${library}_INCLUDE_DIR})
    target_link_libraries(kernfit_library PRIVATE ${${library}_LIBRARY})
  else()
    kernfit_sources(kernfit_library UNIT formats ${stand_in})
  endif()
endfunction()
kernfit_format(nifti2 image/no_nifti.cpp image/nifti.cpp)
kernfit_format(tiff image/no_tiff.cpp image/ome.cpp image/tiff_description.cpp image/tiff_file.cpp image/tiff_page.cpp
               image/tiff_reader.cpp image/tiff_tags.cpp image/tiff_writer.cpp)
kernfit_format(pugixml workbook/no_pugixml.cpp workbook/archive.cpp workbook/cells.cpp workbook/number_formats.cpp
               workbook/sheet.cpp)

kernfit_simd_sources(simd/split_row.cpp simd/parse_column.cpp)
# GCC would gather the fences into vectors, which is slower than storing each.
set_source_files_properties(simd/split_row.cpp DIRECTORY .. PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)
