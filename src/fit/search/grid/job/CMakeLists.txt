kernfit_sources(kernfit_cold UNIT json checkpoint.cpp record.cpp record_json.cpp shard_file.cpp shards.cpp sweep.cpp)
