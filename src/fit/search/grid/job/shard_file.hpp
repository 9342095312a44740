// A shard's file. docs/stored-files.md describes the format.
#pragma once

#include <filesystem>

#include "fit/search/grid/job/sweep.hpp"

namespace kernfit::fitting {

struct ShardFile {
  SweepResult swept;
  // Those that a merge needs.
  FitOptions options;
  // Only the first shard holds these: the rows and columns that the fit reads, and what was said of the rest.
  std::optional<Table> table;
  std::size_t dropped_rows = 0;
  std::vector<std::string> notes;
};

// `data` is drawn from `table`.
void write_shard(const std::filesystem::path& path, const SweepResult& swept, const FitOptions& options,
                 const Table& table, const Dataset& data);
ShardFile read_shard(const std::filesystem::path& path);

}  // namespace kernfit::fitting
