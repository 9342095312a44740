#include "mlp/trees/boosting.hpp"

#include <algorithm>
#include <cmath>

namespace kernfit::mlp {
namespace {

constexpr std::size_t most_trees = 120;
constexpr std::size_t trees_without_gain = 15;
constexpr double shrinkage = 0.15;
// Each tree draws so many of the columns, so that those which say the same share the credit.
constexpr double column_share = 0.5;
constexpr std::size_t few_columns = 4;
// In rows. It damps small leaves.
constexpr float leaf_penalty = 5;

struct Sums {
  float residual = 0;
  float weight = 0;

  void operator+=(const Sums& other) {
    residual += other.residual;
    weight += other.weight;
  }
  Sums operator-(const Sums& other) const { return {residual - other.residual, weight - other.weight}; }
  float step() const { return residual / (weight + leaf_penalty); }
  float gain() const { return residual * step(); }
};

struct Cut {
  int column = Split::none;
  std::size_t bin = 0;
  double gain = 0;
};

class Booster {
 public:
  explicit Booster(const BoostingJob& job)
      : job_(job),
        rows_(job.weights.size()),
        predictions_(job.targets.size(), std::vector<double>(rows_)),
        sums_(rows_),
        nodes_(rows_) {}

  Boosted run() {
    Forest forest;
    double loss = 0;
    double best_loss = 0;
    std::size_t best_size = 0;
    std::size_t best_cuts = 0;
    while (forest.size() < std::min(most_trees, best_size + trees_without_gain * job_.targets.size())) {
      const std::size_t target = forest.size() % job_.targets.size();
      loss -= held_out_loss(target);
      forest.push_back(grow(target, random_bits(job_.key, forest.size())));
      loss += held_out_loss(target);
      if (loss >= best_loss) continue;
      best_loss = loss;
      best_size = forest.size();
      best_cuts = cuts_.size();
    }
    forest.resize(best_size);
    cuts_.resize(best_cuts);
    Boosted result{std::move(forest)};
    for (const BinnedColumn& column : job_.rows) result.gains.emplace_back(column.bins());
    for (const Cut& cut : cuts_) result.gains[cut.column][cut.bin] += cut.gain;
    return result;
  }

 private:
  double residual(std::size_t target, std::size_t row) const {
    const double truth = job_.targets[target][row];
    const double prediction = predictions_[target][row];
    // The cap keeps one wild row from throwing its leaf far off.
    return job_.loss == TreeLoss::gamma ? std::min(truth * std::exp(-prediction) - 1, 8.0) : truth - prediction;
  }

  double held_out_loss(std::size_t target) const {
    double sum = 0;
    for (std::size_t row = 0; row < rows_; ++row) {
      if (!job_.is_held_out[row]) continue;
      const double error = residual(target, row);
      sum += job_.weights[row] * (job_.loss == TreeLoss::gamma ? error + predictions_[target][row] : error * error);
    }
    return sum;
  }

  Tree grow(std::size_t target, u64 key) {
    double squares = 0;
    double weights = 0;
    for (std::size_t row = 0; row < rows_; ++row) {
      const double weight = job_.is_held_out[row] ? 0 : job_.weights[row];
      sums_[row] = {static_cast<float>(weight * residual(target, row)), static_cast<float>(weight)};
      squares += sums_[row].residual * sums_[row].residual;
      weights += weight;
    }
    const Cut no_cut{.gain = weights > 0 ? job_.least_gain * squares / weights : 0};
    std::ranges::fill(nodes_, 0);
    Tree tree;
    for (std::size_t width = 1; width < Tree::leaf_count; width *= 2) {
      std::vector<Cut> best(width, no_cut);
      for (std::size_t column = 0; column < job_.rows.size(); ++column) {
        if (job_.rows.size() <= few_columns || random_fraction(key, column) < column_share) try_column(column, best);
      }
      apply(best, &tree.splits[width - 1]);
    }
    std::array<Sums, Tree::leaf_count> leaves{};
    for (std::size_t row = 0; row < rows_; ++row) leaves[nodes_[row]] += sums_[row];
    std::ranges::transform(leaves, tree.leaves.begin(), [](const Sums& leaf) { return shrinkage * leaf.step(); });
    for (std::size_t row = 0; row < rows_; ++row) predictions_[target][row] += tree.leaves[nodes_[row]];
    return tree;
  }

  // Improves on the best cut of each node of a level.
  void try_column(std::size_t column, std::vector<Cut>& best) {
    const BinnedColumn& binned = job_.rows[column];
    const std::size_t bins = binned.bins();
    const std::uint8_t* const codes = binned.codes().data();
    histograms_.assign(best.size() * bins, {});
    for (std::size_t row = 0; row < rows_; ++row) histograms_[nodes_[row] * bins + codes[row]] += sums_[row];
    for (std::size_t node = 0; node < best.size(); ++node) {
      const Sums* const histogram = &histograms_[node * bins];
      Sums all;
      for (std::size_t bin = 0; bin < bins; ++bin) all += histogram[bin];
      Sums right;
      for (std::size_t bin = bins - 1; bin > 0; --bin) {
        if (histogram[bin].weight == 0) continue;
        if (binned.is_categorical()) right = {};
        right += histogram[bin];
        const Sums left = all - right;
        const double gain = left.gain() + right.gain() - all.gain();
        if (gain > best[node].gain && std::min(left.weight, right.weight) >= job_.least_leaf)
          best[node] = {static_cast<int>(column), bin, gain};
      }
    }
  }

  // Sends each row down one level.
  void apply(const std::vector<Cut>& level, Split* splits) {
    for (const Cut& cut : level) {
      if (cut.column == Split::none) continue;
      splits[&cut - level.data()] = job_.rows[cut.column].split(cut.column, cut.bin);
      cuts_.push_back(cut);
    }
    for (std::size_t row = 0; row < rows_; ++row) {
      const Cut& cut = level[nodes_[row]];
      const bool goes_right = cut.column != Split::none && job_.rows[cut.column].goes_right(row, cut.bin);
      nodes_[row] = static_cast<std::uint8_t>(2 * nodes_[row] + (goes_right ? 1 : 0));
    }
  }

  const BoostingJob& job_;
  std::size_t rows_;
  std::vector<std::vector<double>> predictions_;
  std::vector<Sums> sums_;
  // Each row's place in the level that is being split.
  std::vector<std::uint8_t> nodes_;
  std::vector<Sums> histograms_;
  std::vector<Cut> cuts_;
};

}  // namespace

Boosted boost(const BoostingJob& job) { return Booster(job).run(); }

}  // namespace kernfit::mlp
