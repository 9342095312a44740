#include "mlp/data/folds.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/format.hpp"
#include "core/text.hpp"
#include "kernfit/error.hpp"
#include "mlp/data/input_rules.hpp"
#include "mlp/data/notes.hpp"
#include "mlp/data/scaling.hpp"
#include "mlp/net/scalar_math.hpp"
#include "runtime/threads.hpp"

namespace kernfit::mlp {
namespace {

void fit_labels(Fold& fold, const Problem& problem, const Preparation& preparation, const RowList& weighted) {
  const Targets& targets = problem.data().targets;
  for (std::size_t target = 0; target < problem.target_numbers().size(); ++target) {
    fold.transform.targets.push_back(fit_target_scaling(present_values(targets.values[target], weighted),
                                                        preparation.target_scale, preparation.output_activation,
                                                        preparation.is_poisson));
  }
  if (preparation.balance_classes || !preparation.class_weights.empty()) {
    fold.class_weights = class_weights(problem.encoding(), preparation, targets, weighted);
  }
  const double total = fold.weight_of(targets, weighted);
  if (total == 0) throw InputError("--class-weight leaves no training row with a weight above 0.");
  fold.weight_gain = static_cast<double>(fold.rows[Part::training].size()) / total;
}

void note_unreachable_targets(const Problem& problem, const Preparation& preparation, std::vector<std::string>& notes) {
  if (preparation.target_scale != Scale::none) return;
  for (std::size_t target = 0; target < problem.target_numbers().size(); ++target) {
    const NumberColumn& range = problem.target_numbers()[target];
    if (can_reach(preparation.output_activation, range.least, range.most)) continue;
    note_once(
        notes,
        formatted("the target {} runs from {} to {}, beyond what this --output-activation can give with --scale none.",
                  in_quotes(problem.encoding().targets[target]), range.least, range.most));
  }
}

template <class Real>
Rules<Real> checked(const Rules<double>& rules, const Problem& problem) {
  const std::size_t features = problem.encoding().features.size();
  for (const auto& [column, rule] : rules) {
    if (std::max({std::abs(rule.offset), rule.gain, std::abs(rule.if_missing)}) <= std::numeric_limits<Real>::max())
      continue;
    if (std::cmp_greater_equal(column, features + problem.encoding().targets.size())) {
      throw InputError("the rows' weights are too far apart for the net's arithmetic.");
    }
    const std::string& name = std::cmp_less(column, features) ? problem.encoding().features[column].name
                                                              : problem.encoding().targets[column - features];
    throw InputError(
        formatted("{}, column {}: its numbers are too large for the net's arithmetic. Use --scale standard.",
                  problem.data().table.source, in_quotes(name)));
  }
  return rounded<Real>(rules);
}

ValueRanges value_ranges(const Problem& problem, const InputTransform& transform,
                         const std::vector<Emphasis>& emphases) {
  ValueRanges ranges;
  for (const auto& [column, rule] : transform.inputs) {
    const Feature& feature = problem.encoding().features[column];
    if (feature.is_categorical() || rule.limit < 0) continue;
    const auto& [storage, least, most] = feature.numbers;
    // It does no harm if fp16 loses an input that was made small on purpose.
    const double gate = std::min(emphases[column].gate, 1.0);
    ranges.inputs.push_back(
        {make_input(rule, storage.apply(least)) / gate, make_input(rule, storage.apply(most)) / gate});
  }
  for (const Scaling& scaling : transform.targets) {
    const NumberColumn& numbers = problem.target_numbers()[ranges.targets.size()];
    ranges.targets.push_back({scaling.apply(numbers.least), scaling.apply(numbers.most)});
  }
  return ranges;
}

}  // namespace

double Fold::weight_of(const Targets& targets, const RowList& some) const {
  double total = 0;
  for (const u32 row : some) {
    const double label = targets.values[0][row];
    if (transform.targets.empty() && label == Targets::unknown_class) continue;
    total += targets.weights[row] * (class_weights.empty() ? 1 : class_weights[static_cast<std::size_t>(label)]);
  }
  return total * weight_gain;
}

const std::vector<Fold>& FoldMaker::folds(const Preparation& preparation) {
  const auto known =
      std::ranges::find(made_, preparation, [](const auto& entry) -> const Preparation& { return entry.first; });
  return (known != made_.end() ? *known : made_.emplace_back(preparation, make(preparation))).second;
}

const FoldMaker::FoldRelevance& FoldMaker::relevance(const Preparation& preparation,
                                                     const std::vector<RowList>& training) {
  FoldRelevance& found = relevance_[{preparation.validation, preparation.validates_on_fold}];
  if (!found.empty()) return found;
  found.resize(training.size());
  parallel_for(request_.threads, training.size(), [&](std::size_t fold, int) {
    found[fold] = find_relevance(problem_, training[fold], random_bits(random_key(request_.seed, Draw::trees), fold));
  });
  return found;
}

std::vector<Fold> FoldMaker::make(const Preparation& preparation) {
  std::vector<Fold> folds;
  std::vector<RowList> training;
  for (RowSplit& split : split_rows(problem_, preparation, request_)) {
    training.push_back(problem_.data().targets.weighted(split.rows[Part::training]));
    folds.push_back({std::move(split)});
  }
  if (preparation.validation > 0 && folds[0].rows[Part::validation].empty()) {
    note_once(notes_, "there are too few rows to hold any out; the training loss is monitored.");
  }
  note_unreachable_targets(problem_, preparation, notes_);

  const std::size_t features = problem_.encoding().features.size();
  const bool needs_trees = preparation.style && (preparation.style->steps > 0 || preparation.style->gate_power > 0);
  int inputs = 1;
  for (std::size_t number = 0; number < folds.size(); ++number) {
    Fold& fold = folds[number];
    const u64 key = random_bits(random_key(request_.seed, Draw::waves), number);
    const std::vector<Emphasis> emphases =
        needs_trees ? choose_emphases(relevance(preparation, training)[number], *preparation.style)
                    : std::vector<Emphasis>(features);
    std::vector<Rules<double>> rules(features);
    parallel_for(request_.threads, features, [&](std::size_t feature, int) {
      rules[feature] = fit_input_rules(problem_, feature, preparation, emphases[feature], training[number],
                                       random_bits(key, feature));
    });
    for (const Rules<double>& own : rules)
      fold.transform.inputs.insert(fold.transform.inputs.end(), own.begin(), own.end());
    fit_labels(fold, problem_, preparation, training[number]);
    fold.ranges = value_ranges(problem_, fold.transform, emphases);
    inputs = std::max(inputs, fold.inputs());
  }
  for (Fold& fold : folds) fold.transform.inputs.resize(inputs);
  return folds;
}

template <class Real>
DataView<Real> make_view(const Problem& problem, const Fold& fold, const Samples<Real>& data,
                         const Samples<Real>* test) {
  Rules<double> labels;
  auto column = static_cast<int>(problem.encoding().features.size());
  if (fold.transform.targets.empty()) labels.push_back({column++, {.gain = 1}});
  for (const Scaling& scaling : fold.transform.targets) {
    labels.push_back({column++, rule_for(scaling, problem.target_numbers()[labels.size()].storage)});
  }
  labels.push_back({column, {.gain = fold.weight_gain}});

  DataView<Real> view{checked<Real>(fold.transform.inputs, problem),
                      checked<Real>(labels, problem),
                      {fold.class_weights.begin(), fold.class_weights.end()}};
  for (const Part part : {Part::training, Part::validation, Part::scored}) view.parts[part] = {&data, &fold.rows[part]};
  if (test != nullptr) view.parts[Part::test] = {test, &problem.test()->targets.rows};
  return view;
}

template DataView<float> make_view(const Problem&, const Fold&, const Samples<float>&, const Samples<float>*);
template DataView<double> make_view(const Problem&, const Fold&, const Samples<double>&, const Samples<double>*);

}  // namespace kernfit::mlp
