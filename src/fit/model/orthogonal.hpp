// Errors in x: the point of the curve that is nearest to each measurement, with distances in sigmas.
#pragma once

#include "fit/problem/problem.hpp"

namespace kernfit::fitting {

// Each thread needs its own copy. The problem must outlive it.
class NearestPoints {
 public:
  explicit NearestPoints(const Problem& problem);

  void set_parameters(std::span<const double> values) { slopes_.set_parameters(values); }
  // For at most a chunk of rows. The results' first entry is that of `first`.
  void find(std::size_t first, std::size_t count);

  // The problem's, at the nearest points.
  const formula::Columns& columns() const { return columns_; }
  // These are so made that (value - response)/sigma is the signed distance, and its slope is the model's over sigma.
  const double* values() const { return values_.data(); }
  const double* sigmas() const { return sigmas_.data(); }

 private:
  struct Row {
    // The least so far.
    double square = INFINITY;
    // What a whole Gauss-Newton step should gain, and the part of it to take.
    double promise = 0;
    double reach = 1;
    bool is_done = false;
  };

  void take_trial(std::size_t first, std::size_t at);

  const Problem& problem_;
  // The model, then its slope in each uncertain column.
  formula::Evaluator slopes_;
  formula::Columns columns_;
  // For each uncertain column: the best shift so far, and the step from there.
  formula::Columns shifts_;
  formula::Columns steps_;
  std::vector<Row> rows_;
  std::vector<double> values_;
  std::vector<double> sigmas_;
};

}  // namespace kernfit::fitting
