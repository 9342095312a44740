#include "mlp/data/splits.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/format.hpp"
#include "core/text.hpp"
#include "kernfit/error.hpp"

namespace kernfit::mlp {
namespace {

RowList without(const RowList& rows, const RowList& others) {
  RowList rest;
  std::ranges::set_difference(rows, others, std::back_inserter(rest));
  return rest;
}

// The loss of a class that a net never trains on only grows, and would make its first epoch look the best.
void drop_unseen_classes(const Problem& problem, ByPart<RowList>& split) {
  if (problem.encoding().task() == Task::regression) return;
  const Targets& targets = problem.data().targets;
  std::vector<bool> is_seen(problem.encoding().classes.size());
  for (const u32 row : targets.weighted(split[Part::training]))
    is_seen[static_cast<std::size_t>(targets.values[0][row])] = true;
  std::erase_if(split[Part::validation],
                [&](u32 row) { return !is_seen[static_cast<std::size_t>(targets.values[0][row])]; });
}

// Some rows with weight, in a random order, to be cut up.
class Dealer {
 public:
  Dealer(const Problem& problem, const RowList& rows, u64 key) : problem_(problem) {
    const Shuffle order(rows.size(), key);
    RowList shuffled(rows.size());
    for (u32 position = 0; position < rows.size(); ++position) shuffled[position] = rows[order(position)];
    rows_ = problem.data().targets.weighted(std::move(shuffled));
  }

  std::vector<RowList> folds(std::size_t count) const {
    std::vector<RowList> folds(count);
    if (!problem_.groups().empty()) return deal_groups(std::move(folds));
    std::size_t dealt = 0;
    for (const RowList& rows : by_class()) {
      for (const u32 row : rows) folds[dealt++ % count].push_back(row);
    }
    return folds;
  }

  // About `fraction` of the rows. Every class leaves a row behind, or with groups, one group is left.
  RowList share(double fraction) const {
    RowList held;
    if (!problem_.groups().empty()) {
      const std::vector<RowList> groups = by_group();
      const double wanted = fraction * static_cast<double>(rows_.size());
      for (std::size_t i = 0; i + 1 < groups.size() && static_cast<double>(held.size()) < wanted; ++i) {
        held.insert(held.end(), groups[i].begin(), groups[i].end());
      }
      return held;
    }
    double owed = 0;  // Carries the rounding from one class to the next.
    for (const RowList& rows : by_class()) {
      if (rows.empty()) continue;
      owed += fraction * static_cast<double>(rows.size());
      const auto taken = std::clamp<std::ptrdiff_t>(std::lround(owed), 0, std::ssize(rows) - 1);
      held.insert(held.end(), rows.begin(), rows.begin() + taken);
      owed -= static_cast<double>(taken);
    }
    return held;
  }

 private:
  std::size_t class_count() const { return std::max<std::size_t>(problem_.encoding().classes.size(), 1); }
  std::size_t class_of(u32 row) const {
    return class_count() == 1 ? 0 : static_cast<std::size_t>(problem_.data().targets.values[0][row]);
  }

  std::vector<RowList> by_class() const {
    std::vector<RowList> classes(class_count());
    for (const u32 row : rows_) classes[class_of(row)].push_back(row);
    return classes;
  }

  // In the order of their first rows, which is random.
  std::vector<RowList> by_group() const {
    std::vector<RowList> groups;
    std::vector<std::size_t> numbers(problem_.groups().size());  // From 1.
    for (const u32 row : rows_) {
      std::size_t& number = numbers[problem_.groups()[row]];
      if (number == 0) number = (groups.emplace_back(), groups.size());
      groups[number - 1].push_back(row);
    }
    return groups;
  }

  // The largest first, each to the fold that has least of its classes, and of those the smallest.
  std::vector<RowList> deal_groups(std::vector<RowList> folds) const {
    std::vector<RowList> groups = by_group();
    std::ranges::stable_sort(groups, std::greater(), &RowList::size);
    std::vector class_rows(folds.size(), std::vector<u64>(class_count()));
    for (const RowList& group : groups) {
      std::map<std::size_t, u64> own;
      for (const u32 row : group) ++own[class_of(row)];
      std::vector<std::pair<u64, std::size_t>> crowding(folds.size());
      for (std::size_t fold = 0; fold < folds.size(); ++fold) {
        crowding[fold].second = folds[fold].size();
        for (const auto& [label, rows] : own) crowding[fold].first += rows * class_rows[fold][label];
      }
      const std::size_t fold = std::ranges::min_element(crowding) - crowding.begin();
      for (const auto& [label, rows] : own) class_rows[fold][label] += rows;
      folds[fold].insert(folds[fold].end(), group.begin(), group.end());
    }
    return folds;
  }

  const Problem& problem_;
  RowList rows_;
};

}  // namespace

std::vector<ByPart<RowList>> split_rows(const Problem& problem, const Preparation& preparation, int folds, int wanted,
                                        u64 seed) {
  if (std::cmp_greater(folds, problem.size().groups)) {
    throw InputError(formatted("{} has only {}, too few for {} folds. Give fewer --folds.", problem.data().table.source,
                               count_of(problem.size().groups, problem.groups().empty() ? "usable row" : "group"),
                               folds));
  }
  const RowList& rows = problem.data().targets.rows;
  std::vector<RowList> held(1);
  if (folds > 1) held = Dealer(problem, rows, random_key(seed, Draw::folds)).folds(folds);

  std::vector<ByPart<RowList>> splits(std::min(wanted, folds));
  for (std::size_t fold = 0; fold < splits.size(); ++fold) {
    ByPart<RowList>& split = splits[fold];
    std::ranges::sort(split[Part::scored] = std::move(held[fold]));
    RowList& training = split[Part::training] = without(rows, split[Part::scored]);
    if (preparation.validates_on_fold) split[Part::validation] = split[Part::scored];
    if (preparation.validation > 0) {
      split[Part::validation] =
          Dealer(problem, training, random_key(seed, Draw::validation_rows)).share(preparation.validation);
      std::ranges::sort(split[Part::validation]);
      training = without(training, split[Part::validation]);
    }
    drop_unseen_classes(problem, split);
  }
  return splits;
}

}  // namespace kernfit::mlp
