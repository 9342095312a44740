// How a model's predictions depend on one feature while the others stay as some training rows have them.
#pragma once

#include "mlp/data/problem.hpp"
#include "mlp/model/ensemble.hpp"

namespace kernfit::mlp {

// One row's predictions of one target, at some places along a feature.
using Profile = std::vector<double>;

// Of a feature, as the samples hold it.
struct FeatureRange {
  std::size_t feature;
  // Where nearly all the rows lie, and where all do.
  double low;
  double high;
  double least;
  double most;
};

class Dependence {
 public:
  // It does not see later changes to the model.
  Dependence(const Problem& problem, const ModelData& model, u64 key, int threads);

  // By target, then by row. The rows are a random few.
  std::vector<std::vector<Profile>> along(std::size_t feature, const std::vector<double>& places,
                                          std::size_t most_rows = 16) const;
  // The features of many values that change the predictions most, inside their ranges or beyond.
  std::vector<FeatureRange> telling_ranges() const;
  // Whether a profile changes by a fair part of its target's range.
  bool matters(const Profile& profile, std::size_t target) const;

 private:
  double effect(const Profile& profile, std::size_t target) const;

  const Problem& problem_;
  Ensemble<double> ensemble_;
  Samples<double> rows_;
};

Profile mean_profile(const std::vector<Profile>& profiles);

}  // namespace kernfit::mlp
