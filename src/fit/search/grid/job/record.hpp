// How far a sweep has come. This is what ranks tell each other, and what checkpoints and shards hold.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "fit/problem/dataset.hpp"
#include "grid/box.hpp"
#include "kernfit/shards.hpp"

namespace kernfit::fitting {

// All that decides a sweep's result.
struct SweepJob {
  std::string formula;
  // As given, so a count may be 0.
  std::vector<Axis> axes;
  std::string data_checksum;
  FitLoss loss = FitLoss::squares;
  double huber_delta = 1;
  int top = 0;
};

SweepJob job_of(const Formula& formula, const std::vector<Axis>& axes, const Dataset& data, const FitOptions& options);
// What `found` has that `wanted` has not, as in "another formula". Empty if they are the same.
std::string difference(const SweepJob& found, const SweepJob& wanted);

constexpr int most_shards = 10000;
// With its number from 1. Throws OptionError if there is no such shard.
Shard checked(Shard shard);

struct SweepRecord {
  SweepJob job;
  // Of each axis, as it is swept.
  std::vector<u64> counts;
  // Its number is from 1.
  Shard shard;
  // The last is taken first.
  std::vector<grid::Box> remaining;
  // Of the shard's other points, those that were not ruled out.
  u64 evaluated = 0;
  // Without their values.
  std::vector<GridPoint> best;
  // Of the screens, if any has run.
  std::optional<Precision> precision;
  std::vector<std::string> warnings;

  Grid grid() const;
  std::vector<grid::Box> shard_boxes() const;
  // Takes in the work of another part of the same job. `best` is left in order, with each point once.
  void add(const SweepRecord& other);
};

nlohmann::json describe(const SweepRecord& record);
// Throws InputError, whose message is a clause, unless the record makes sense.
SweepRecord read_record(const nlohmann::json& object);

}  // namespace kernfit::fitting
