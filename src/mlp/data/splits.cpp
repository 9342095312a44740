#include "mlp/data/splits.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/format.hpp"
#include "core/text.hpp"
#include "kernfit/error.hpp"

namespace kernfit::mlp {
namespace {

// Of its training rows, the latest so many choose the epoch of a net that is scored forwards.
constexpr double forward_validation = 0.08;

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
  Dealer(const Problem& problem, const RowList& rows, u64 key) : problem_(problem), groups_(problem.units()) {
    const Shuffle order(rows.size(), key);
    const RowList in_order = problem.in_order(rows);
    RowList shuffled(rows.size());
    for (u32 position = 0; position < rows.size(); ++position) shuffled[position] = in_order[order(position)];
    rows_ = problem.data().targets.weighted(std::move(shuffled));
  }

  std::vector<RowList> folds(std::size_t count) const {
    std::vector<RowList> folds(count);
    if (!groups_.empty()) return deal_groups(std::move(folds));
    std::size_t dealt = 0;
    for (const RowList& rows : by_class()) {
      for (const u32 row : rows) folds[dealt++ % count].push_back(row);
    }
    return folds;
  }

  // About `fraction` of the rows. Every class leaves a row behind, or with groups, one group is left.
  RowList share(double fraction) const {
    RowList held;
    if (!groups_.empty()) {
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
    std::vector<std::size_t> numbers(groups_.size());  // From 1.
    for (const u32 row : rows_) {
      std::size_t& number = numbers[groups_[row]];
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
  const std::vector<int>& groups_;
  RowList rows_;
};

// The rows with weight in blocks of about equal size, the earliest first. Rows of one time stay together, so with too
// few times there are fewer blocks.
std::vector<RowList> time_blocks(const Problem& problem, RowList rows, std::size_t count) {
  const auto time_of = [&](u32 row) { return problem.times()[row]; };
  rows = problem.data().targets.weighted(std::move(rows));
  std::ranges::stable_sort(rows, {}, time_of);
  std::vector<std::size_t> starts;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (i == 0 || time_of(rows[i]) != time_of(rows[i - 1])) starts.push_back(i);
  }
  std::vector<RowList> blocks;
  count = std::min(count, starts.size());
  for (std::size_t time = 0; time < starts.size(); ++time) {
    const bool is_due = starts[time] * count >= blocks.size() * rows.size();
    if (is_due || starts.size() - time <= count - blocks.size()) blocks.emplace_back();
    const std::size_t end = time + 1 < starts.size() ? starts[time + 1] : rows.size();
    for (std::size_t i = starts[time]; i < end; ++i) blocks.back().push_back(rows[i]);
  }
  for (RowList& block : blocks) std::ranges::sort(block);
  return blocks;
}

RowSplit holding_out(RowList held, const RowList& rows) {
  RowSplit split;
  std::ranges::sort(split.rows[Part::scored] = std::move(held));
  split.rows[Part::training] = without(rows, split.rows[Part::scored]);
  return split;
}

std::vector<RowSplit> random_splits(const Problem& problem, const FoldRequest& request) {
  const RowList& rows = problem.data().targets.rows;
  std::vector<RowList> held(1);
  if (request.folds > 1) held = Dealer(problem, rows, random_key(request.seed, Draw::folds)).folds(request.folds);
  if (request.nets > 0) held.resize(std::min(request.nets, request.folds));
  std::vector<RowSplit> splits;
  splits.reserve(held.size());
  for (RowList& own : held) splits.push_back(holding_out(std::move(own), rows));
  return splits;
}

// About the latest `fraction` of the rows, and never those of the first time.
RowList latest_rows(const Problem& problem, const RowList& rows, double fraction) {
  constexpr std::size_t fine = 1000;
  const std::vector<RowList> blocks = time_blocks(problem, rows, fine);
  RowList held;
  for (std::size_t block = blocks.size(); block-- > 1;) {
    if (static_cast<double>(held.size()) >= fraction * static_cast<double>(rows.size())) break;
    held.insert(held.end(), blocks[block].begin(), blocks[block].end());
  }
  return held;
}

// The latest block first. Only the later half of time is scored, as nets that know less would say little of the model.
std::vector<RowSplit> time_splits(const Problem& problem, const FoldRequest& request) {
  const RowList& rows = problem.data().targets.rows;
  const bool has_model = request.nets > 0;
  std::vector<RowList> blocks = time_blocks(problem, rows, std::size_t{has_model ? 1U : 2U} * request.folds);
  std::ranges::reverse(blocks);
  const int in_model = std::min(request.nets, request.folds);
  const int forward = has_model ? std::min(request.nets, request.folds / 2) : request.folds;
  std::vector<RowSplit> splits;
  for (int block = 0; block < forward; ++block) {
    RowSplit split = holding_out(blocks[block], block == 0 ? rows : splits.back().rows[Part::training]);
    split.joins_model = false;
    splits.push_back(std::move(split));
  }
  for (int block = 0; block < in_model; ++block) {
    splits.push_back(holding_out(blocks[block], rows));
    splits.back().counts_in_score = false;
  }
  return splits;
}

void hold_out_validation_rows(const Problem& problem, double fraction, u64 seed, ByPart<RowList>& rows) {
  RowList& training = rows[Part::training];
  rows[Part::validation] = problem.times().empty()
                               ? Dealer(problem, training, random_key(seed, Draw::validation_rows)).share(fraction)
                               : latest_rows(problem, training, fraction);
  std::ranges::sort(rows[Part::validation]);
  training = without(training, rows[Part::validation]);
}

std::vector<bool> second_half(const Problem& problem, const RowList& rows, u64 seed) {
  RowList second = Dealer(problem, rows, random_key(seed, Draw::validation_rows)).folds(2)[1];
  std::ranges::sort(second);
  std::vector<bool> is_second(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) is_second[i] = std::ranges::binary_search(second, rows[i]);
  return is_second;
}

// The chance that a new row is a copy is about the share of the rows that have one. If most have, somebody made them.
void recall_training_rows(const Problem& problem, u64 key, RowSplit& split) {
  constexpr double most_natural = 0.4;
  double copies = 0;
  for (const RowList& set : problem.repeats()) copies += static_cast<double>(set.size());
  const double chance = copies / (static_cast<double>(problem.size().rows - problem.repeats().size()) + copies);
  if (chance == 0 || chance > most_natural) return;
  RowList& scored = split.rows[Part::scored];
  const RowList& training = split.rows[Part::training];
  const double wanted = chance / (1 - chance) * static_cast<double>(scored.size());
  split.recalled = Dealer(problem, training, key).share(wanted / static_cast<double>(training.size()));
  scored.insert(scored.end(), split.recalled.begin(), split.recalled.end());
  std::ranges::sort(split.recalled);
  std::ranges::sort(scored);
}

}  // namespace

RowList RowSplit::held_out() const { return without(rows[Part::scored], recalled); }

std::vector<RowSplit> split_rows(const Problem& problem, const Preparation& preparation, const FoldRequest& request) {
  const bool is_in_time = !problem.times().empty() && request.folds > 1;
  // The earliest block can only be trained on.
  if (std::cmp_greater(request.folds + (is_in_time && request.nets == 0 ? 1 : 0), problem.size().groups)) {
    const char* unit = is_in_time                  ? "different time"
                       : !problem.groups().empty() ? "group"
                       : problem.units().empty()   ? "usable row"
                                                   : "different row";
    throw InputError(formatted("{} has only {}, too few for {} folds. Give fewer --folds.", problem.data().table.source,
                               count_of(problem.size().groups, unit), request.folds));
  }
  std::vector<RowSplit> splits = (is_in_time ? time_splits : random_splits)(problem, request);
  for (RowSplit& split : splits) {
    if (preparation.validates_on_fold && !split.joins_model) {
      // Any part of the scored block would give its level away.
      hold_out_validation_rows(problem, forward_validation, request.seed, split.rows);
    } else if (preparation.validates_on_fold && request.folds > 1) {
      if (request.nets > 0 && !is_in_time)
        recall_training_rows(problem, random_bits(random_key(request.seed, Draw::folds), &split - splits.data()),
                             split);
      split.rows[Part::validation] = split.rows[Part::scored];
      if (split.counts_in_score) split.is_in_second_half = second_half(problem, split.rows[Part::scored], request.seed);
    }
    if (preparation.validation > 0) hold_out_validation_rows(problem, preparation.validation, request.seed, split.rows);
    drop_unseen_classes(problem, split.rows);
    split.rows[Part::training] = problem.in_order(std::move(split.rows[Part::training]));
  }
  return splits;
}

}  // namespace kernfit::mlp
