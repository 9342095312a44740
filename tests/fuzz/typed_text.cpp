#include <algorithm>

#include "formula/syntax/row_filter.hpp"
#include "fuzz/targets.hpp"

namespace kernfit::fuzz {

// Without a response, it is taken as a condition for --where.
void formula(const std::string& bytes) {
  if (bytes.find('~') == std::string::npos) {
    Table table = small_table();
    table.columns.push_back(Column::of_text("b", {"true", "", "False", "true", "true", "true", "true", "true"}));
    table.columns.push_back(Column::of_text("t", {"a", "b", "", "a", "b", "c", "a", "b"}));
    table.columns[0].is_date = true;
    std::vector<std::string> notes;
    kernfit::formula::pick_rows(table, bytes, notes);
    return;
  }
  // After "#free", the parameters are left to be found.
  const std::vector<Axis> axes{{"a", -1, 10, 5}, {"b", 0, 1, 3}};
  fit(small_table(), Formula(bytes), bytes.starts_with("#free") ? std::vector<Axis>() : axes,
      {.compute = one_thread()});
}

// After a "T", it is an axis of `tune`.
void axis(const std::string& bytes) {
  if (bytes.starts_with('T')) {
    const TuneAxis axis = TuneAxis::parse(bytes.substr(1));
    check_options(TuneOptions{.training = {.target = "y", .compute = one_thread()}, .axes = {axis}});
    return;
  }
  const Axis axis = Axis::parse(bytes);
  const Grid grid({axis});
  const auto [least, most] =
      axis.values.empty() ? std::ranges::minmax({axis.low, axis.high}) : std::ranges::minmax(axis.values);
  for (const std::uint64_t index : {std::uint64_t{0}, grid.size() / 3, grid.size() - 1}) {
    const double value = grid.point(index)[0];
    require<std::logic_error>(value >= least && value <= most, "a value lies outside its axis");
  }
}

void prior(const std::string& bytes) {
  fit(small_table(), Formula("y ~ a*x"), {},
      {.sigma = "1", .compute = one_thread(), .posterior = PosteriorOptions{{bytes}, 1}});
}

}  // namespace kernfit::fuzz
