#include "fit/many/shared_sample.hpp"

#include <algorithm>
#include <numeric>

#include "core/random.hpp"

namespace kernfit::fitting::many {
namespace {

// Of the responses about their mean, in sigmas.
double signal_of(const Problem& problem, IndexRange rows) {
  const double* const responses = problem.response().data();
  const double mean =
      std::accumulate(responses + rows.begin, responses + rows.end, 0.0) / static_cast<double>(rows.end - rows.begin);
  double sum = 0;
  for (std::size_t row = rows.begin; row < rows.end; ++row)
    sum += std::pow((responses[row] - mean) / problem.sigma()[row], 2);
  return sum;
}

// Of `count` groups, evenly spread, those that have rows. The most signal comes first.
std::vector<std::pair<double, IndexRange>> rank_groups(const Problem& problem, const std::vector<u64>& groups,
                                                       std::size_t count) {
  const std::size_t all = groups.size() - 1;
  std::vector<std::pair<double, IndexRange>> ranked;
  for (std::size_t at = 0, looked = std::min(all, count); at < looked; ++at) {
    const IndexRange rows{groups[at * all / looked], groups[at * all / looked + 1]};
    if (rows.end > rows.begin) ranked.emplace_back(signal_of(problem, rows), rows);
  }
  std::ranges::stable_sort(ranked, std::greater(), &std::pair<double, IndexRange>::first);
  return ranked;
}

}  // namespace

std::vector<std::size_t> thinned(IndexRange group) {
  constexpr std::size_t most_rows = 1000;
  const auto [first, end] = group;
  std::vector<std::size_t> rows(std::min(end - first, most_rows));
  for (std::size_t at = 0; at < rows.size(); ++at) {
    const std::size_t from = (end - first) * at / rows.size();
    rows[at] = first + from + random_bits(1, at) % ((end - first) * (at + 1) / rows.size() - from);
  }
  return rows;
}

GroupRows choose_sample(const Problem& problem, const std::vector<u64>& groups, std::size_t all_rows) {
  constexpr std::size_t least_groups = 8;
  std::vector ranked = rank_groups(problem, groups, curves_for_sample);
  GroupRows sample;
  for (std::size_t rows = 0; !ranked.empty() && (sample.size() < least_groups ||
                                                 rows < std::clamp<std::size_t>(all_rows / 64, 800, 16000));) {
    const auto chosen =
        ranked.begin() + random_bits(0, sample.size()) %
                             (sample.size() % 2 == 0 ? divide_up<std::size_t>(ranked.size(), 4) : ranked.size());
    rows += sample.emplace_back(thinned(chosen->second)).size();
    ranked.erase(chosen);
  }
  return sample;
}

GroupRows spread_sample(const Problem& problem, const std::vector<u64>& groups, std::size_t count) {
  GroupRows sample;
  for (const auto& [signal, rows] : rank_groups(problem, groups, count)) {
    std::vector<std::size_t>& own = sample.emplace_back(rows.end - rows.begin);
    std::iota(own.begin(), own.end(), rows.begin);
  }
  return sample;
}

std::vector<std::size_t> joined_rows(const GroupRows& groups) {
  std::vector<std::size_t> rows;
  for (const std::vector<std::size_t>& own : groups) rows.insert(rows.end(), own.begin(), own.end());
  return rows;
}

}  // namespace kernfit::fitting::many
