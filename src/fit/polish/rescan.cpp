#include "fit/polish/rescan.hpp"

#include <algorithm>
#include <numeric>

#include "fit/polish/minima.hpp"

namespace kernfit::fitting {
namespace {

using Group = std::vector<int>;

// The searched parameters of each term of each sum, where they are few, and then each one alone.
std::vector<Group> find_groups(const Problem& problem, const Space& space, bool includes_whole) {
  constexpr std::size_t largest = 4;
  const formula::Graph& graph = problem.graph;
  std::vector<Group> under(graph.size());
  std::vector<Group> groups;
  for (const NodeId id : graph.needed_by(problem.model)) {
    const formula::Node& node = graph[id];
    const bool is_parameter = node.op == Op::input && node.input < std::ssize(space.axes);
    if (is_parameter && !space.is_linear(node.input) && space.low[node.input] < space.high[node.input])
      under[id] = {node.input};
    for (const NodeId operand : node.operands()) {
      Group both;
      std::ranges::set_union(under[id], under[operand], std::back_inserter(both));
      under[id] = std::move(both);
      const bool is_sum = graph[operand].op == Op::add || graph[operand].op == Op::subtract;
      if ((node.op == Op::add || node.op == Op::subtract) && !is_sum) groups.push_back(under[operand]);
    }
  }
  const Group& whole = under[problem.model];
  groups.push_back(whole);
  for (const int parameter : whole) groups.push_back({parameter});
  std::erase_if(groups, [&](const Group& group) {
    return group.empty() || group.size() > largest || (group == whole && !includes_whole);
  });
  std::ranges::sort(groups,
                    [](const Group& a, const Group& b) { return a.size() != b.size() ? a.size() > b.size() : a < b; });
  groups.erase(std::ranges::unique(groups).begin(), groups.end());
  return groups;
}

// Half is spread evenly, and half is where the fit is worst. An even sample of a long table may hold no row of a narrow
// peak.
Problem telling_sample(const Problem& problem, const Values& values) {
  formula::Evaluator evaluator(problem.graph, problem.term, problem.parameters);
  evaluator.set_parameters(values);
  const std::vector<double> terms = evaluator.on_all_rows(problem.columns, problem.rows());
  std::vector<std::size_t> rows(problem.rows());
  std::iota(rows.begin(), rows.end(), 0);
  if (problem.rows() <= survey_rows) return problem.with_rows(rows);
  std::ranges::nth_element(rows, rows.begin() + survey_rows / 2, std::greater(),
                           [&](std::size_t row) { return std::pair(terms[row], row); });
  rows.resize(survey_rows / 2);
  std::ranges::copy(problem.spread_rows(survey_rows / 2), std::back_inserter(rows));
  std::ranges::sort(rows);
  rows.erase(std::ranges::unique(rows).begin(), rows.end());
  return problem.with_rows(rows);
}

class Rescanner {
 public:
  Rescanner(const Problem& problem, const Space& space, const std::vector<double>& variation, Team& team,
            const Solution& best)
      : problem_(problem),
        space_(space),
        variation_(variation),
        team_(team),
        best_(best),
        sample_(telling_sample(problem, best.values)),
        sample_cost_(Descent(sample_, space, team).run(best.values, iterations).cost) {}

  std::optional<Solution> try_group(const Group& group, double budget) const {
    std::vector<Axis> axes = space_.axes;
    std::vector<double> variation = variation_;
    for (int parameter = 0; parameter < std::ssize(axes); ++parameter) {
      if (space_.is_linear(parameter) || std::ranges::count(group, parameter) > 0) continue;
      axes[parameter].values = {best_.values[parameter]};
      variation[parameter] = 0;
    }
    Space part(sample_, std::move(axes));
    // With the others held, more parameters may look linear. Those would not be scanned.
    part.linear = space_.linear;

    const std::size_t count = group.size() == 1 ? 2 : 4;
    std::vector<Solution> starts;
    for (const Cell& cell : survey(sample_, part, variation, team_, budget)) {
      if (cell.is_hollow && starts.size() < count) starts.push_back({cell.best.values});
    }
    advance(starts, sample_, space_, team_, iterations);
    const auto found = std::ranges::min_element(starts, {}, &Solution::cost);
    if (found == starts.end() || !(found->cost < sample_cost_ * (1 - least_gain))) return std::nullopt;
    Solution better = Descent(problem_, space_, team_).finish(found->values);
    return better.cost < best_.cost * (1 - 1e-6) ? std::optional(std::move(better)) : std::nullopt;
  }

 private:
  static constexpr int iterations = 16;
  static constexpr double least_gain = 1e-3;

  const Problem& problem_;
  const Space& space_;
  const std::vector<double>& variation_;
  Team& team_;
  Solution best_;
  Problem sample_;
  double sample_cost_;
};

}  // namespace

void rescan(const Problem& problem, const Space& space, const std::vector<double>& variation, Team& team,
            std::vector<Solution>& minima) {
  // Of the survey's, for one group.
  constexpr double budget = 0.25;
  constexpr std::size_t most_rounds = 6;
  const std::vector<Group> groups = find_groups(problem, space, problem.rows() > survey_rows);
  // Below this the residuals are rounding, and nothing is left to find.
  double exact_fit = 0;
  for (std::size_t row = 0; row < problem.rows(); ++row)
    exact_fit += std::pow(1e-13 * problem.response()[row] / problem.sigma()[row], 2);

  std::optional<Rescanner> scanner;
  for (std::size_t turn = 0, in_vain = 0; in_vain < groups.size() && turn < most_rounds * groups.size();
       ++turn, ++in_vain) {
    if (team.has_stopped() || minima[0].cost <= exact_fit) return;
    if (!scanner) scanner.emplace(problem, space, variation, team, minima[0]);
    if (std::optional<Solution> better = scanner->try_group(groups[turn % groups.size()], budget)) {
      minima.insert(minima.begin(), std::move(*better));
      scanner.reset();
      in_vain = 0;
    }
  }
}

}  // namespace kernfit::fitting
