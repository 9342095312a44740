// The rows that a simulation goes through, series by series. Rows that are not fitted take part too.
#pragma once

#include <span>

#include "formula/run/evaluator.hpp"
#include "formula/syntax/binding.hpp"

namespace kernfit::fitting::simulation {

// A row is a point here. The table must outlive it.
struct Timeline {
  // Rows are of one series if they agree in all of `keys`. Only the series of the `wanted` rows are kept. Throws
  // InputError for a row that has no place.
  Timeline(const Table& source, const formula::Binding& binding, std::size_t parameters,
           const std::vector<Column>& keys, std::span<const std::size_t> wanted, std::vector<std::string>& notes);

  const Table* table;
  // For each point, its row. With states they are in the order of time, and otherwise in that of the file.
  std::vector<std::size_t> rows;
  // For each row of the table, its point or -1.
  std::vector<double> points;
  // Each series' first point, then the last one's end.
  std::vector<std::size_t> starts;
  std::vector<bool> is_wanted;
  std::vector<bool> has_dose;

  // The binding's, then any indices.
  struct Source {
    std::string name;
    bool is_text = false;
    bool is_index = false;
  };
  std::vector<Source> sources;
  formula::Columns columns;

  std::size_t series_count() const { return starts.size() - 1; }
  std::span<const double> of(std::size_t column, std::size_t series) const {
    return std::span(columns[column]).subspan(starts[series], starts[series + 1] - starts[series]);
  }
  // To open a message.
  std::string place(std::size_t column, std::size_t point) const;

  // Adds a column with the codes of these rows. Throws InputError if it must be the same throughout a series and is
  // not.
  void add_index(const std::string& name, std::span<const std::size_t> of_rows, std::span<const int> codes,
                 bool is_steady);
  // The first point at which it differs from the values before in the series, or the number of points. Gaps never do.
  std::size_t first_change(std::size_t column) const;
};

}  // namespace kernfit::fitting::simulation
