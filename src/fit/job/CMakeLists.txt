target_sources(kernfit_library PRIVATE checkpoint.cpp record.cpp record_json.cpp shard_file.cpp shards.cpp sweep.cpp)
