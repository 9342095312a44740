#include "fit/model/simulation/numbers.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "core/text.hpp"
#include "kernfit/error.hpp"

namespace kernfit::fitting::simulation {
namespace {

constexpr const char* series_advice = "If the table holds several time courses, name their column with --series.";

}  // namespace

int Numbers::add_constant(std::vector<double> values) {
  constants_.push_back(std::move(values));
  return dynamics_.allocate(Bank::constant);
}

NodeId Numbers::by_row(int column) {
  const auto number = static_cast<int>(std::ranges::find(columns_, column) - columns_.begin());
  if (number == std::ssize(columns_)) {
    columns_.push_back(column);
    dynamics_.allocate(Bank::column);
  }
  return dynamics_.input(Bank::column, number);
}

NodeId Numbers::first_value(int column) {
  if (first_values_.contains(column)) return first_values_.at(column);
  const std::vector<double>& values = timeline_.columns[column];
  std::vector<double> firsts;
  for (std::size_t series = 0; series < timeline_.series_count(); ++series) {
    const std::size_t end = timeline_.starts[series + 1];
    std::size_t first = timeline_.starts[series];
    while (first < end && std::isnan(values[first])) ++first;
    if (first == end)
      throw InputError(timeline_.place(column, timeline_.starts[series]) + ": no row of this series has a value.");
    for (std::size_t other = first + 1;
         time_ >= 0 && other < end && timeline_.columns[time_][other] == timeline_.columns[time_][first]; ++other) {
      if (values[other] == values[first] || std::isnan(values[other])) continue;
      throw InputError(formatted("{}: a first value needs one number, and an earlier row of this time has another. {}",
                                 timeline_.place(column, other), series_advice));
    }
    firsts.push_back(values[first]);
  }
  return first_values_[column] = dynamics_.input(Bank::constant, add_constant(std::move(firsts)));
}

int Numbers::knots(int across, int up) {
  // Past its ends a lookup stays level, out to these.
  constexpr double far = 1e300;
  if (tables_.contains({across, up})) return tables_.at({across, up});
  const std::vector<double>& xs = timeline_.columns[across];
  const std::vector<double>& ys = timeline_.columns[up];
  std::array<std::vector<double>, 2> ends;
  const auto count = [&] { return static_cast<double>(knots_.size()) / int{knot_size}; };
  const auto add_knot = [&](double x, double y) {
    if (x > -far) {
      double* const before = &knots_[knots_.size() - knot_size];
      before[knot_slope] = x > before[knot_x] ? (y - before[knot_y]) / (x - before[knot_x]) : 0;
    }
    knots_.insert(knots_.end(), {x, y, 0});
  };
  for (std::size_t series = 0; series < timeline_.series_count(); ++series) {
    std::vector<std::size_t> points;
    for (std::size_t point = timeline_.starts[series]; point < timeline_.starts[series + 1]; ++point) {
      if (!std::isnan(xs[point]) && !std::isnan(ys[point])) points.push_back(point);
    }
    if (points.empty())
      throw InputError(timeline_.place(up, timeline_.starts[series]) + ": no row of this series has a value.");
    std::ranges::stable_sort(points, {}, [&](std::size_t point) { return xs[point]; });
    const auto is_same = [&](std::size_t a, std::size_t b) { return xs[a] == xs[b] && ys[a] == ys[b]; };
    points.erase(std::ranges::unique(points, is_same).begin(), points.end());
    ends[0].push_back(count());
    add_knot(-far, ys[points.front()]);
    for (std::size_t at = 0; at < points.size(); ++at) {
      // Two values at one place are a step.
      if (at >= 2 && xs[points[at]] == xs[points[at - 2]]) {
        throw InputError(formatted("{}: this is a third value at {} = {}, so it cannot be interpolated. {}",
                                   timeline_.place(up, points[at]), timeline_.sources[across].name,
                                   number_text(xs[points[at]]), series_advice));
      }
      const double y = ys[points[at]];
      if (y != knots_[knots_.size() - knot_size + knot_y] || y != ys[points[std::min(at + 1, points.size() - 1)]])
        add_knot(xs[points[at]], y);
    }
    ends[1].push_back(count());
    add_knot(far, ys[points.back()]);
  }
  tables_[{across, up}] = add_constant(std::move(ends[0]));
  add_constant(std::move(ends[1]));
  return tables_.at({across, up});
}

std::optional<EvenColumn> Numbers::as_even(int input, bool is_lenient) {
  std::vector<double> firsts;
  std::vector<double> steps;
  for (std::size_t series = 0; series < timeline_.series_count(); ++series) {
    const std::span values = timeline_.of(columns_[input % bank_size], series);
    const double step =
        (values.back() - values.front()) / static_cast<double>(std::max<std::size_t>(values.size() - 1, 1));
    for (std::size_t at = 0; at < values.size(); ++at) {
      const auto place = static_cast<double>(at);
      // Six digits, which move an exponential by a few millionths of its peak.
      const double slack = std::max(1e-5 * (place + 1), is_lenient ? 2e-3 : 0) * std::abs(step);
      if (!(std::abs(values[at] - values.front() - place * step) <= slack)) return std::nullopt;
    }
    firsts.push_back(values.front());
    steps.push_back(step);
  }
  const auto node_of = [&](const std::vector<double>& values) {
    const bool is_common = !values.empty() && std::ranges::count(values, values[0]) == std::ssize(values);
    return is_common ? dynamics_.graph.constant(values[0]) : dynamics_.input(Bank::constant, add_constant(values));
  };
  return EvenColumn{node_of(firsts), node_of(steps)};
}

void Numbers::check_has_no_gap(int column) const {
  for (std::size_t series = 0; series < timeline_.series_count(); ++series) {
    bool matters = false;
    for (std::size_t point = timeline_.starts[series + 1]; point-- > timeline_.starts[series];) {
      matters |= timeline_.is_wanted[point];
      if (matters && std::isnan(timeline_.columns[column][point]))
        throw InputError(timeline_.place(column, point) + ": the value is missing, and conv needs one on every row.");
    }
  }
}

void Numbers::finish() {
  const bool stops_everywhere = std::ranges::any_of(
      dynamics_.stages, [](const Dynamics::Stage& stage) { return stage.kind != Stage::Kind::lookup; });
  const std::size_t pitch = point_columns + columns_.size();
  std::vector<double>& all = dynamics_.numbers;
  all.resize(timeline_.rows.size() * pitch);
  dynamics_.conditions.series = all.size();
  for (std::size_t series = 0; series < timeline_.series_count(); ++series) {
    const std::size_t first = timeline_.starts[series];
    const std::size_t end = timeline_.starts[series + 1];
    for (std::size_t point = end, stop = end; point-- > first;) {
      if (stops_everywhere || timeline_.has_dose[point]) stop = point;
      dynamics_.stop_share += stop == point || !tables_.empty() ? 1 / static_cast<double>(timeline_.rows.size()) : 0;
      double* const own = &all[point * pitch];
      own[point_series] = static_cast<double>(series);
      own[point_next_stop] = static_cast<double>(stop);
      own[point_time] = time_ < 0 ? 0 : timeline_.columns[time_][point];
      for (std::size_t at = 0; at < columns_.size(); ++at)
        own[point_columns + at] = timeline_.columns[columns_[at]][point];
    }
    all.insert(all.end(), {static_cast<double>(first), static_cast<double>(end - first)});
    for (const std::vector<double>& constant : constants_) all.push_back(constant[series]);
    dynamics_.longest_series = std::max(dynamics_.longest_series, end - first);
  }
  dynamics_.conditions.knots = all.size();
  all.insert(all.end(), knots_.begin(), knots_.end());
  dynamics_.points = timeline_.rows.size();
  dynamics_.series = timeline_.series_count();
}

}  // namespace kernfit::fitting::simulation
