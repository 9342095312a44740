// The settings that a search will try.
#pragma once

#include "kernfit/tune.hpp"

namespace kernfit::mlp {

class Space {
 public:
  // Throws OptionError unless every setting to be tried is a valid one, and all are for one task.
  explicit Space(const TuneOptions& options);

  // With each option's usual spelling, and no value twice.
  const std::vector<TuneAxis>& axes() const { return axes_; }
  // In rising order.
  const std::vector<std::uint64_t>& indices() const { return indices_; }
  std::optional<Task> task() const { return task_; }

  std::vector<std::string> values(std::uint64_t index) const;
  TrainOptions options(std::uint64_t index) const;

 private:
  void check(std::uint64_t index);

  const TrainOptions& shared_;
  std::vector<TuneAxis> axes_;
  std::vector<std::uint64_t> indices_;
  std::optional<Task> task_;
};

}  // namespace kernfit::mlp
