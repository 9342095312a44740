#include "mlp/train/blend.hpp"

#include <algorithm>
#include <cmath>

namespace kernfit::mlp {

std::vector<double> choose_shares(Metric metric, const RowSet& set, const std::vector<Predictions>& candidates,
                                  std::size_t most, std::optional<std::size_t> simplest) {
  constexpr int turns = 12;
  const double by_chance = 1 + 4 / static_cast<double>(set.rows.size());
  std::vector<double> counts(candidates.size());
  std::vector<double> shares = counts;
  shares[simplest.value_or(0)] = 1;
  double to_beat = simplest ? shortfall(metric, measure(metric, set, candidates[*simplest])) / by_chance : INFINITY;
  Predictions sum;
  for (int turn = 1; candidates.size() > 1 && turn <= (most > 1 ? turns : 1); ++turn) {
    const bool is_full =
        std::cmp_less_equal(most, std::ranges::count_if(counts, [](double count) { return count > 0; }));
    std::size_t best = 0;
    double least = INFINITY;
    for (std::size_t candidate = 0; candidate < candidates.size(); ++candidate) {
      if (is_full && counts[candidate] == 0) continue;
      Predictions mean;
      mean.add(candidates[candidate], 1.0 / turn);
      if (turn > 1) mean.add(sum, 1.0 / turn);
      const double loss = shortfall(metric, measure(metric, set, mean));
      if (loss < least) std::tie(best, least) = std::pair(candidate, loss);
    }
    sum.add(candidates[best], 1);
    ++counts[best];
    if (!(least < to_beat)) continue;
    to_beat = turn == 1 ? least / by_chance : least;
    std::ranges::transform(counts, shares.begin(), [&](double count) { return count / turn; });
  }
  return shares;
}

}  // namespace kernfit::mlp
