// The rows and columns of a table that a fit uses.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fit/model/simulation/timeline.hpp"
#include "fit/problem/problem.hpp"
#include "formula/syntax/binding.hpp"
#include "kernfit/error.hpp"

namespace kernfit::fitting {

struct TooFewRows : InputError {
  using InputError::InputError;
};

// The run of a[run].
struct Index {
  std::string column;
  // Those that the fitted rows have, as they first appear.
  std::vector<std::string> labels;
  // For each row.
  std::vector<int> codes;
  // The parameters that it indexes.
  std::vector<int> slots;
};

// A row of the table is a row here for each response that it has.
struct Dataset {
  enum class Indexing { in_blocks, in_the_graph };
  // Throws InputError, naming the place, for a value that cannot be used.
  Dataset(const Table& table, const Formula& formula, const std::vector<Axis>& axes, const FitOptions& options,
          Indexing indexing = Indexing::in_blocks, const std::string& group_column = {});

  struct Response {
    // Where there are several, each is divided by a power of two, which makes them all of a size.
    double unit = 1;
    // Its sigma comes from its residuals, and weighs it against the others.
    bool estimates_sigma = false;
    bool has_fitted_sigma = false;
    std::size_t rows = 0;
  };

  // How many of the binding's inputs are parameters.
  std::size_t parameters;
  // With the sigmas.
  formula::Syntax syntax;
  formula::Binding binding;
  // For each of the binding's columns. With several responses, one more has each row's.
  formula::Columns columns;
  std::vector<Response> responses;
  std::vector<double> response;
  // Empty if there is none. One that is yet to be found has a first guess, and for successes it is the root of the
  // trials.
  std::vector<double> sigma;
  std::vector<Index> indices;
  // Whether the rows are in the order of the first index, whose labels are blocks.
  bool has_blocks = false;
  // In the table.
  std::vector<std::size_t> rows;
  std::size_t dropped_rows = 0;
  // If the model has signals. The rows are then in its order, within any blocks.
  std::optional<simulation::Timeline> timeline;
  // The labels of `FitOptions::series`, if that is given.
  std::optional<Column> series;
  bool is_for_many_curves = false;
  std::vector<std::string> notes;

  std::size_t response_of(std::size_t row) const {
    return responses.size() == 1 ? 0 : static_cast<std::size_t>(columns.back()[row]);
  }
  bool estimates_sigmas() const;
  bool has_fitted_sigmas() const;
  // In the binding's graph: on each row, the node of its own response.
  NodeId stacked(const std::vector<NodeId>& nodes);
};

// A column's cells as labels, spelled as the file has them if the table knows that.
Column labels_of(const Table& table, const std::string& name);

// Throws InputError if these values of one curve are times or counters whose steps a double has blurred.
void check_resolution(const Table& table, const Column& column, std::span<const double> values);

// Advice on each column that lies `far_ratio` times its span from zero, as Unix times do, and that the model uses as it
// is.
std::vector<std::string> offset_hints(const Dataset& data, double far_ratio = 1000);

}  // namespace kernfit::fitting
