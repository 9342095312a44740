// The files that `train` and `tune` both read and write.
#pragma once

#include "common.hpp"

namespace kernfit::cli {

struct TrainingFiles {
  std::string data_path;
  std::string test_path;
  std::string model_path;
  ReadOptions reading;

  void add_flags(Arguments& arguments);
  // `reports` are the command's other outputs.
  void check(std::vector<std::string> reports, const Console& console, bool writes_model) const;

  struct Tables {
    Table data;
    // Without columns if there is none.
    Table test;
  };
  Tables read(const TrainOptions& options, std::optional<Task> task, Console& console) const;
  // Returns the path that it wrote.
  std::string save(const TrainResult& result) const;
};

}  // namespace kernfit::cli
