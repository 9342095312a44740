#include "fit/search/grid/screen/head_start.hpp"

#include <algorithm>
#include <set>

#include "fit/search/single.hpp"
#include "grid/axis.hpp"
#include "grid/box.hpp"

namespace kernfit::fitting {
namespace {

constexpr int polish_iterations = 20;
constexpr double longest_search_seconds = 0.5;

u64 nearest_position(const Axis& axis, double value) {
  if (!axis.values.empty()) return std::ranges::find(axis.values, value) - axis.values.begin();
  const double fraction = std::clamp(grid::fraction_along(axis, value), 0.0, 1.0);
  if (std::isnan(fraction)) return 0;
  return std::min<u64>(static_cast<u64>(std::round(fraction * static_cast<double>(axis.count - 1))), axis.count - 1);
}

// Rounding all at once would leave a narrow valley. So the coarsest axis goes first, and the rest make up for it.
u64 round_to_grid(const Problem& problem, const Grid& grid, Space space, Team& team, Values values) {
  Scorer scorer(problem);
  std::vector<double> coarseness(values.size());
  for (const int parameter : space.free) {
    const Axis& axis = grid.axes()[parameter];
    const u64 position = nearest_position(axis, values[parameter]);
    Values moved = values;
    moved[parameter] += axis.at(position > 0 ? position - 1 : std::min<u64>(1, axis.count - 1)) - axis.at(position);
    coarseness[parameter] = scorer.cost(moved);
  }
  std::vector<int> order = space.free;
  std::ranges::stable_sort(order, std::greater(), [&](int parameter) { return coarseness[parameter]; });
  for (const int parameter : order) {
    const Axis& axis = grid.axes()[parameter];
    values[parameter] = axis.at(nearest_position(axis, values[parameter]));
    space = space.holding(parameter);
    if (!space.free.empty())
      values = Descent(problem, space, team).run(std::move(values), polish_iterations / 4).values;
  }
  std::vector<u64> positions(values.size());
  std::ranges::transform(grid.axes(), values, positions.begin(), nearest_position);
  return std::ranges::equal(positions, grid::whole(grid).counts, std::less()) ? grid::index_at(grid, positions) : 0;
}

// Offers the neighbours of the leaders, and theirs, until no new point joins.
void spread_out(const Grid& grid, Leaders& leaders, const std::function<bool(std::size_t)>& goes_on) {
  std::set<u64> visited;
  for (bool has_news = true; has_news && goes_on(visited.size());) {
    std::vector<u64> neighbours;
    for (const GridPoint& leader : leaders.best()) {
      if (!visited.insert(leader.index).second) continue;
      const std::vector<u64> positions = grid::positions_of(grid, leader.index);
      u64 stride = grid.size();
      for (std::size_t axis = 0; axis < positions.size(); ++axis) {
        stride /= grid.axes()[axis].size();
        if (positions[axis] > 0) neighbours.push_back(leader.index - stride);
        if (positions[axis] + 1 < grid.axes()[axis].size()) neighbours.push_back(leader.index + stride);
      }
      // The best leaders' neighbours will push out many of the others.
      if (neighbours.size() > 16 + leaders.top() / 4) break;
    }
    has_news = !neighbours.empty();
    leaders.offer(neighbours);
  }
}

}  // namespace

void give_head_start(const Problem& problem, const Grid& grid, Leaders& leaders, int threads, double most_seconds,
                     const std::function<void()>& on_progress) {
  const double seconds = std::min(most_seconds, longest_search_seconds);
  const Stopwatch clock;
  const auto has_time = [&] { return clock.seconds() < seconds; };
  Team team(threads, has_time, seconds / 16);
  const Space space(problem, grid.axes());
  // A whole search takes about a second, and this one need not be sure.
  const double share = seconds * threads / 8;
  const Problem sample = problem.sample(std::clamp<std::size_t>(static_cast<std::size_t>(share * 1e4), 64, 1000));
  std::vector<Values> given;
  if (!leaders.best().empty()) given.push_back(leaders.best()[0].values);
  std::vector<std::string> notes;
  const std::vector<Solution> minima =
      find_minima(sample, space, given, {"cpu", threads}, team, notes, std::min(share, 0.5)).solutions;

  std::vector<u64> points;
  for (const Solution& minimum : minima) {
    const bool is_wanted = std::isfinite(minimum.cost) && (points.empty() || has_time());
    if (is_wanted) points.push_back(round_to_grid(sample, grid, space, team, minimum.values));
  }
  leaders.offer(points);
  const Stopwatch spreading;
  spread_out(grid, leaders, [&](std::size_t visited) {
    on_progress();
    // The threshold is of no use until all the leaders are near the best, however many they are.
    return spreading.seconds() < (visited < std::size_t{10} * leaders.top() ? most_seconds : seconds) / 4;
  });
}

}  // namespace kernfit::fitting
