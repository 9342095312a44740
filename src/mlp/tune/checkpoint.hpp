// The results of a search so far, and their file. docs/stored-files.md describes the format.
#pragma once

#include <filesystem>

#include "core/stopwatch.hpp"
#include "mlp/problem.hpp"

namespace kernfit::mlp {

// What a setting's nets scored.
struct Marks {
  // One for each fold, or none if a net diverged.
  std::vector<double> scores;
  int best_epoch = 0;
};

// Results are filed under their complete settings, so a search with other axes takes what it can use, and loses none.
class Checkpoint {
 public:
  // With an empty path, results are only kept in memory. Throws InputError if the file is not a checkpoint, or is one
  // for other data or folds.
  Checkpoint(std::filesystem::path path, const Problem& problem, int folds, u64 seed);

  std::size_t size() const { return results_.size(); }
  // Null if they have not been run.
  const Marks* find(const Settings& settings) const;
  void add(const Settings& settings, Marks marks);
  // At most about once a second.
  void save_if_due();
  void save();

 private:
  void load();

  std::filesystem::path path_;
  std::string data_checksum_;
  int folds_;
  u64 seed_;
  // By the settings as JSON.
  std::map<std::string, Marks> results_;
  bool has_news_ = false;
  Stopwatch since_saved_;
};

}  // namespace kernfit::mlp
