kernfit_sources(kernfit_library cell_dates.cpp cell_numbers.cpp column_names.cpp column_types.cpp
               columns.cpp csv_writer.cpp delimited.cpp
               delimiter.cpp encoding.cpp foreign_formats.cpp header.cpp input_bytes.cpp layout.cpp npy.cpp raw_columns.cpp
               mapping.cpp npz.cpp pieces.cpp read_table.cpp row_reader.cpp table.cpp footer.cpp units.cpp)
kernfit_sources(kernfit_cold UNIT json safetensors.cpp sealed_json.cpp)
kernfit_simd_sources(simd/split_row.cpp simd/parse_column.cpp)
# GCC would gather the fences into vectors, which is slower than storing each.
set_source_files_properties(simd/split_row.cpp DIRECTORY .. PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)
