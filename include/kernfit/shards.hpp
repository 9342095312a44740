// A fit in parts that run apart, as the tasks of a job array do. docs/clusters.md shows how.
#pragma once

#include "kernfit/fit.hpp"

namespace kernfit {

/// One of `count` parts. They may be numbered from 1 or from 0: part 0 is part `count`.
struct Shard {
  int number = 1;
  int count = 1;
};

struct ShardResult {
  /// `points` is the shard's own. `best` may hold points of other shards too.
  GridSearch grid;
  /// If so, no file was written.
  bool was_interrupted = false;
  std::vector<std::string> notes;
  std::string device;
  FitResult::Seconds seconds;
};

/// Sweeps one part of the grid, and writes what `Shards` needs to `path`.
ShardResult fit_shard(const Table& table, const Formula& formula, const std::vector<Axis>& axes, Shard shard,
                      const std::filesystem::path& path, const FitOptions& options = {});

/// Shards that have been read and checked.
class Shards {
 public:
  /// In any order. Throws InputError if one is missing, given twice, damaged or of another fit.
  explicit Shards(const std::vector<std::filesystem::path>& paths);

  /// As the shards were run. Those that bear only on the polish and the report may be changed for `merge`.
  const FitOptions& options() const;
  /// What `fit` would have returned. Throws OptionError if `options` asks for another sweep than theirs.
  FitResult merge(const FitOptions& options) const;

 private:
  struct Contents;
  std::shared_ptr<const Contents> contents_;
};

}  // namespace kernfit
