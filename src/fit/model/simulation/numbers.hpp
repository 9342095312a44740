// What a simulation needs of the timeline's columns, gathered into one array for either device.
#pragma once

#include "fit/model/simulation/exponentials.hpp"
#include "fit/model/simulation/timeline.hpp"

namespace kernfit::fitting::simulation {

// Columns go by their number in the timeline. Each method throws InputError for a value that does not suit its use.
class Numbers {
 public:
  // `time` is a column, or -1.
  Numbers(Dynamics& dynamics, const Timeline& timeline, int time)
      : dynamics_(dynamics), timeline_(timeline), time_(time) {}

  // The value on the present row.
  NodeId by_row(int column);
  // The series' earliest value.
  NodeId first_value(int column);
  // The first of the two constants that say where the series' knots lie.
  int knots(int across, int up);
  // For an input of the column bank.
  std::optional<EvenColumn> as_even(int input, bool is_lenient);
  // Every row of a convolution counts, so none may lack a value.
  void check_has_no_gap(int column) const;

  void finish();

 private:
  // A value for each series. Returns its number.
  int add_constant(std::vector<double> values);

  Dynamics& dynamics_;
  const Timeline& timeline_;
  int time_;
  std::vector<int> columns_;
  formula::Columns constants_;
  std::vector<double> knots_;
  std::map<int, NodeId> first_values_;
  std::map<std::pair<int, int>, int> tables_;
};

}  // namespace kernfit::fitting::simulation
