#include "mlp/problem.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/format.hpp"
#include "core/text.hpp"
#include "io/columns.hpp"
#include "kernfit/error.hpp"
#include "mlp/features.hpp"
#include "mlp/scaling.hpp"

namespace kernfit::mlp {
namespace {

// Moves about `fraction` of the rows out of `training`, the same share of each class. Every class keeps a row.
RowList hold_out(RowList& training, const Outcomes& outcomes, std::size_t class_count, double fraction, u64 seed) {
  std::vector<RowList> groups(std::max<std::size_t>(class_count, 1));
  const Shuffle order(training.size(), random_key(seed, Draw::validation_rows));
  for (u32 position = 0; position < training.size(); ++position) {
    const std::size_t row = training[order(position)];
    if (outcomes.weights[row] == 0) continue;
    groups[class_count == 0 ? 0 : static_cast<std::size_t>(outcomes.values[0][row])].push_back(row);
  }
  RowList held;
  double owed = 0;  // Carries the rounding from one class to the next.
  for (const RowList& group : groups) {
    if (group.empty()) continue;
    owed += fraction * static_cast<double>(group.size());
    const auto taken = std::clamp<std::ptrdiff_t>(std::lround(owed), 0, std::ssize(group) - 1);
    held.insert(held.end(), group.begin(), group.begin() + taken);
    owed -= static_cast<double>(taken);
  }
  std::ranges::sort(held);
  std::erase_if(training, [&](std::size_t row) { return std::ranges::binary_search(held, row); });
  return held;
}

Objective choose_objective(const Encoding& encoding, std::optional<Loss> loss) {
  if (encoding.task() == Task::classification)
    return encoding.outputs() == 1 ? Objective::logistic : Objective::softmax;
  if (loss == Loss::absolute) return Objective::absolute;
  if (loss == Loss::huber) return Objective::huber;
  return loss == Loss::poisson ? Objective::poisson : Objective::squared;
}

void fit_targets(Encoding& encoding, const Outcomes& outcomes, const RowList& rows, const Settings& settings,
                 bool is_poisson, std::vector<std::string>& notes) {
  for (std::size_t index = 0; index < encoding.targets.size(); ++index) {
    Target& target = encoding.targets[index];
    std::vector<double> values(rows.size());
    std::ranges::transform(rows, values.begin(), [&](std::size_t row) { return outcomes.values[index][row]; });
    const auto [least, most] = std::ranges::minmax(values);
    target.scaling = fit_target_scaling(std::move(values), settings.scale, settings.output_activation, is_poisson);
    if (least == most) notes.push_back(formatted("the target {} is {} in every row.", in_quotes(target.name), least));
    if (!can_reach(settings.output_activation, target.scaling.apply(least), target.scaling.apply(most))) {
      notes.push_back(
          formatted("the target {} runs from {} to {}, beyond what this --output-activation can give "
                    "with --scale none.",
                    in_quotes(target.name), least, most));
    }
  }
}

void note_dropped_rows(const Table& table, const Outcomes& outcomes, std::vector<std::string>& notes) {
  if (const std::size_t dropped = table.rows() - outcomes.rows.size(); dropped > 0) {
    notes.push_back(formatted("{}: dropped {} without a target.", table.source, count_of(dropped, "row")));
  }
}

void note_look_alikes(const std::string& column, const std::vector<std::string>& labels,
                      std::vector<std::string>& notes) {
  const io::LabelIndex index(labels);
  if (const auto& pair = index.look_alikes()) {
    notes.push_back(formatted("column {} has both {} and {}, which count as different. If they are not, mend the file.",
                              in_quotes(column), in_quotes(pair->first), in_quotes(pair->second)));
  }
}

RowSet test_set(const Table& table, const Encoding& encoding, const TrainOptions& options,
                std::vector<std::string>& notes) {
  io::check_shape(table);
  const std::string weight = table.find(options.weight) != nullptr ? options.weight : "";
  const auto outcomes =
      std::make_shared<Outcomes>(read_outcomes(table, encoding, weight, options.loss == Loss::poisson));
  note_dropped_rows(table, *outcomes, notes);
  const auto unknown = std::ranges::count(outcomes->values[0], Outcomes::unknown_class);
  if (encoding.task() == Task::classification && unknown > 0) {
    notes.push_back(formatted("{}: training never saw the class of {}, which count as wrong.", table.source,
                              count_of(unknown, "row")));
  }
  return {Rows::test, &table, outcomes, outcomes->rows};
}

std::vector<double> loss_weights(const Problem& problem, const RowSet& set) {
  std::vector<double> weights(set.rows.size());
  std::ranges::transform(set.rows, weights.begin(), [&](std::size_t row) {
    const double weight = set.outcomes->weights[row];
    if (problem.encoding.task() == Task::regression) return weight;
    const double label = set.outcomes->values[0][row];
    return label == Outcomes::unknown_class ? 0 : weight * problem.class_weights[static_cast<std::size_t>(label)];
  });
  const double mean = std::accumulate(weights.begin(), weights.end(), 0.0) / static_cast<double>(weights.size());
  if (mean == 0 && set.purpose != Rows::test) throw InputError("--class-weight leaves no row with a weight above 0.");
  for (double& weight : weights) weight = mean > 0 ? weight / mean : 0;
  return weights;
}

template <class Real>
std::vector<Real> encode_answers(const Problem& problem, const RowSet& set) {
  const std::vector<Target>& targets = problem.encoding.targets;
  const std::vector<double> weights = loss_weights(problem, set);
  std::vector<Real> answers;
  answers.reserve(set.rows.size() * (targets.size() + 1));
  for (std::size_t i = 0; i < set.rows.size(); ++i) {
    for (std::size_t index = 0; index < targets.size(); ++index) {
      const double value = set.outcomes->values[index][set.rows[i]];
      const double scaled = targets[index].scaling.apply(value);
      if (!(std::abs(scaled) <= std::numeric_limits<Real>::max())) {
        throw InputError(formatted("{}: the target {} is too large for the net's arithmetic.",
                                   io::row_place(*set.table, set.rows[i]), value));
      }
      answers.push_back(static_cast<Real>(scaled));
    }
    answers.push_back(static_cast<Real>(weights[i]));
  }
  return answers;
}

}  // namespace

Problem pose_problem(const Table& table, const TrainOptions& options, const Settings& settings,
                     std::vector<std::string>& notes) {
  io::check_shape(table);
  const bool is_poisson = options.loss == Loss::poisson;
  Problem problem{.encoding = describe_targets(table, options)};
  Encoding& encoding = problem.encoding;
  const auto outcomes = std::make_shared<Outcomes>(read_outcomes(table, encoding, options.weight, is_poisson));
  note_dropped_rows(table, *outcomes, notes);

  RowList training = outcomes->rows;
  RowList validation;
  if (settings.validation > 0) {
    validation = hold_out(training, *outcomes, encoding.classes.size(), settings.validation, settings.seed);
    if (validation.empty()) notes.emplace_back("there are too few rows to hold any out; the training loss is watched.");
  }
  RowList weighted = training;
  std::erase_if(weighted, [&](std::size_t row) { return outcomes->weights[row] == 0; });
  encoding.features = fit_features(table, options, settings.scale, weighted, notes);
  if (encoding.task() == Task::regression) fit_targets(encoding, *outcomes, weighted, settings, is_poisson, notes);
  for (const Feature& feature : encoding.features) note_look_alikes(feature.name, feature.categories, notes);
  note_look_alikes(encoding.targets[0].name, encoding.classes, notes);
  problem.class_weights = class_weights(encoding, options, *outcomes, training);

  Architecture net{
      {encoding.inputs()}, settings.activation, settings.output_activation, choose_objective(encoding, options.loss)};
  net.sizes.insert(net.sizes.end(), settings.hidden.begin(), settings.hidden.end());
  net.sizes.push_back(encoding.outputs());
  problem.method = make_method(settings, std::move(net), training.size());

  problem.sets.push_back({Rows::train, &table, outcomes, std::move(training)});
  if (!validation.empty()) problem.sets.push_back({Rows::validation, &table, outcomes, std::move(validation)});
  if (options.test != nullptr) problem.sets.push_back(test_set(*options.test, encoding, options, notes));
  return problem;
}

template <class Real>
std::vector<Samples<Real>> encode_sets(const Problem& problem, std::vector<std::string>& notes) {
  std::vector<Samples<Real>> sets;
  for (const RowSet& set : problem.sets) {
    // What is new to the encoding in the training table comes from rows that were dropped or held out: no news.
    std::vector<std::string> unwanted;
    const FeatureEncoder encoder(problem.encoding, *set.table, set.purpose == Rows::test ? notes : unwanted);
    sets.push_back({set.rows.size(), encoder.encode<Real>(set.rows), encode_answers<Real>(problem, set)});
  }
  return sets;
}

template std::vector<Samples<float>> encode_sets(const Problem&, std::vector<std::string>&);
template std::vector<Samples<double>> encode_sets(const Problem&, std::vector<std::string>&);

}  // namespace kernfit::mlp
