target_sources(kernfit_library PRIVATE cell_dates.cpp cell_numbers.cpp column_names.cpp column_types.cpp
               columns.cpp csv_writer.cpp safetensors.cpp delimited.cpp
               delimiter.cpp encoding.cpp foreign_formats.cpp header.cpp input_bytes.cpp layout.cpp npy.cpp raw_columns.cpp
               mapping.cpp npz.cpp pieces.cpp read_table.cpp row_reader.cpp sealed_json.cpp table.cpp totals.cpp)
kernfit_simd_source(kernfit_split_row simd/split_row.cpp)
kernfit_simd_source(kernfit_parse_column simd/parse_column.cpp)
# GCC would gather the fences into vectors, which is slower than storing each.
set_source_files_properties(simd/split_row.cpp PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)
