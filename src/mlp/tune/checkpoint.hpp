// The results of a search so far, and their file. docs/stored-files.md describes the format.
#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>

#include "core/stopwatch.hpp"
#include "mlp/data/problem.hpp"

namespace kernfit::mlp {

// What a setting's nets scored.
struct Marks {
  // One for each fold, or none if a net diverged.
  std::vector<double> scores;
  int best_epoch = 0;
  // The means over the folds. Release 0.1 stored none.
  Metrics metrics;
};

// Results are filed under their complete settings, so a search with other axes takes what it can use, and loses none.
class Checkpoint {
 public:
  // With an empty path, results are only kept in memory. Throws InputError if the file is not a checkpoint, or is one
  // for other data or folds.
  Checkpoint(std::filesystem::path path, const Problem& problem, int folds, u64 seed, Metric metric);

  std::size_t size() const { return results_.size(); }
  // Null if they have not been run, or were stored without the metric.
  const Marks* find(const Settings& settings) const;
  void add(const Settings& settings, Marks marks);
  // At most about once a second.
  void save_if_due();
  void save();

  // The same for two processes only if they would get the same results for `settings`.
  std::string signature(const std::vector<Settings>& settings) const;
  // The results that were loaded or added since the last call, as text for another process's `add_news`.
  std::string take_news();
  void add_news(const std::string& news);

 private:
  void load();
  void read_results(const nlohmann::json& results);
  std::string key_of(const Settings& settings) const;
  std::string text_of(const std::string& key) const;

  std::filesystem::path path_;
  const Problem& problem_;
  std::string data_checksum_;
  int folds_;
  u64 seed_;
  Metric metric_;
  // By the settings as JSON.
  std::map<std::string, Marks> results_;
  std::vector<std::string> news_;
  bool is_saved_ = false;
  Stopwatch since_saved_;
};

}  // namespace kernfit::mlp
