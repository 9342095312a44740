// A table and options, turned into a problem of numbers.
#pragma once

#include "mlp/outcomes.hpp"
#include "mlp/settings.hpp"

namespace kernfit::mlp {

// Rows that share a purpose.
struct RowSet {
  Rows purpose;
  const Table* table;
  std::shared_ptr<const Outcomes> outcomes;
  RowList rows;
};

struct Problem {
  Encoding encoding;
  Method method;
  std::vector<double> class_weights;
  // Training, then validation and test where there are any: the last gives the best estimate of the score.
  std::vector<RowSet> sets;
};

// The encoding is learned from the training rows alone.
Problem pose_problem(const Table& table, const TrainOptions& options, const Settings& settings,
                     std::vector<std::string>& notes);

// One for each of the problem's sets. A set's weights are scaled to a mean of 1.
template <class Real>
std::vector<Samples<Real>> encode_sets(const Problem& problem, std::vector<std::string>& notes);

}  // namespace kernfit::mlp
