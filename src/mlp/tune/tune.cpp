// `tune`: rounds of cross-validation that narrow the settings down, then the winner's model.
#include "kernfit/tune.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/format.hpp"
#include "core/text.hpp"
#include "mlp/model/score.hpp"
#include "mlp/tune/shared_rounds.hpp"
#include "mlp/tune/space.hpp"
#include "runtime/threads.hpp"

namespace kernfit {
namespace mlp {
namespace {

using Status = Trial::Status;

// Each round of halving keeps one setting in this many, and runs it this many times as long. So all cost about the
// same.
constexpr int thinning = 3;
constexpr std::size_t least_finalists = 8;
// A run shorter than a ninth says too little.
constexpr int most_short_rounds = 2;
constexpr int least_epochs = 3;

int short_rounds(std::size_t settings) {
  int rounds = 0;
  for (; rounds < most_short_rounds && settings / thinning >= least_finalists; ++rounds) settings /= thinning;
  return rounds;
}

// Every round starts afresh, with its own whole schedule. So a finalist scores as it would without halving, and a
// checkpoint needs no net's state.
Settings shortened(Settings settings, int rounds_to_come) {
  const auto part = static_cast<int>(std::ceil(settings.epochs / std::pow(thinning, rounds_to_come)));
  settings.epochs = std::min(settings.epochs, std::max(part, least_epochs));
  return settings;
}

struct Entry {
  Settings settings;
  Trial trial;
  int rounds_run = 0;
  // By the metric.
  double shortfall = INFINITY;

  auto rank() const { return std::tuple(trial.status == Status::diverged, -rounds_run, shortfall, trial.index); }
};

Requirements requirements_of(const Space& space) {
  Requirements requirements;
  for (const std::uint64_t index : space.indices()) requirements.add(space.options(index));
  return requirements;
}

TrainOptions with_task(TrainOptions options, std::optional<Task> task) {
  options.task = task;
  return options;
}

// Each fold of time needs an earlier time to train on.
int possible_folds(int wanted, const Problem& problem, std::vector<std::string>& notes) {
  const std::size_t times = problem.size().groups;
  if (problem.times().empty() || std::cmp_greater(times, wanted) || times < 3) return wanted;
  notes.push_back(formatted("{} has only {} different times, which make {} folds.", in_quotes(problem.time_name()),
                            times, times - 1));
  return static_cast<int>(times) - 1;
}

class Search {
 public:
  Search(const Table& table, const TuneOptions& options, const Space& space, const cluster::Peers& peers,
         TuneResult& result)
      : options_(options),
        peers_(peers),
        result_(result),
        problem_(table, with_task(options.training, space.task()), requirements_of(space), result.notes),
        metric_(ranking_metric(options.training, problem_.encoding().task())),
        folds_(possible_folds(options.folds, problem_, result.notes)),
        checkpoint_(options.checkpoint, problem_, folds_, options.training.seed, metric_),
        validator_(problem_, {folds_, 0, options.training.seed, thread_count(options.training.compute.threads)},
                   metric_, checkpoint_, result.notes),
        rounds_(1 + (options.halving ? short_rounds(space.indices().size()) : 0)) {
    for (const std::uint64_t index : space.indices()) {
      entries_.push_back({resolve_settings(space.options(index), problem_.size()),
                          {.index = index, .values = space.values(index), .score = NAN, .spread = NAN}});
    }
    check_importance();
    if (checkpoint_.size() == 0) return;
    result.notes.push_back(formatted("{} holds {}; those that fit this search are not run again.",
                                     options.checkpoint.string(), count_of(checkpoint_.size(), "result")));
  }

  void run() {
    const TimeEstimate estimate = validator_.estimate(contenders(0)).times(1.0 * rounds_ / peers_.size());
    SharedRounds shared(peers_, validator_, checkpoint_, contenders(0));
    run_on_device(
        options_.training.compute, estimate, result_.notes,
        [&](const Device& device) {
          result_.device = device.name();
          for (; round_ < rounds_ && !result_.was_interrupted; ++round_) run_round(shared, device);
        },
        peers_.local_rank());
    result_.nets = shared.nets();
    result_.steps = shared.steps();
    report();
  }

 private:
  void check_importance() const {
    const auto holds_rows_out = [](const Entry& entry) {
      return entry.settings.folds > 1 || entry.settings.preparation.validation > 0;
    };
    if (!options_.training.importance || problem_.test() != nullptr || std::ranges::all_of(entries_, holds_rows_out))
      return;
    throw OptionError("--importance needs rows that the winner's model has not seen. Add --validation 0.2 or --test.");
  }

  std::vector<Settings> contenders(int round) const {
    std::vector<Settings> settings;
    for (const Entry& entry : entries_) {
      if (entry.trial.status == Status::unfinished) settings.push_back(shortened(entry.settings, rounds_ - 1 - round));
    }
    return settings;
  }

  void run_round(SharedRounds& shared, const Device& device) {
    const std::vector<Settings> settings = contenders(round_);
    result_.was_interrupted = !shared.run(settings, device, [&](double done) {
      checkpoint_.save_if_due();
      return !options_.on_progress ||
             options_.on_progress({(round_ + done) / rounds_, clock_.seconds(), validator_.best_score()});
    });
    checkpoint_.save();
    for (Entry& entry : entries_) {
      if (entry.trial.status == Status::unfinished) take_marks(entry);
    }
    std::ranges::sort(entries_, {}, &Entry::rank);
    if (result_.was_interrupted) return;
    for (std::size_t place = divide_up<std::size_t>(settings.size(), thinning); place < entries_.size(); ++place) {
      if (entries_[place].trial.status == Status::unfinished) entries_[place].trial.status = Status::dropped;
    }
  }

  void take_marks(Entry& entry) const {
    const Settings settings = shortened(entry.settings, rounds_ - 1 - round_);
    const Marks* marks = checkpoint_.find(settings);
    if (marks == nullptr) return;
    ++entry.rounds_run;
    Trial& trial = entry.trial;
    trial.scores = marks->scores;
    trial.score = trial.scores.empty() ? NAN : validator_.mean_score(trial.scores);
    trial.spread = trial.scores.empty() ? NAN : mean_and_spread(trial.scores).second;
    trial.metrics = marks->metrics;
    if (!trial.scores.empty()) trial.metrics[score_metric(problem_.encoding().task())] = trial.score;
    const double value = trial.scores.empty() ? NAN : trial.metrics.at(metric_);
    entry.shortfall = std::isnan(value) ? INFINITY : shortfall(metric_, value);
    trial.epochs = settings.epochs;
    trial.best_epoch = marks->best_epoch;
    trial.status = trial.scores.empty()    ? Status::diverged
                   : round_ + 1 == rounds_ ? Status::finished
                                           : Status::unfinished;
  }

  void report() {
    if (entries_[0].trial.status == Status::diverged) {
      throw DivergenceError("every setting failed" + (validator_.divergence().empty()
                                                          ? ": each had a net that diverged. Try lower rates."
                                                          : ". In the first, " + validator_.divergence()));
    }
    result_.task = problem_.encoding().task();
    result_.is_optimistic =
        !entries_[0].trial.scores.empty() && (entries_.size() > 1 || folds_steer_training(entries_[0].settings));
    result_.metric = metric_;
    result_.folds = folds_;
    for (Entry& entry : entries_) result_.trials.push_back(std::move(entry.trial));
    result_.seconds = {0, validator_.trainer().compile_seconds(), validator_.trainer().train_seconds()};
  }

  const TuneOptions& options_;
  const cluster::Peers& peers_;
  TuneResult& result_;
  Stopwatch clock_;
  Problem problem_;
  Metric metric_;
  int folds_;
  Checkpoint checkpoint_;
  CrossValidator validator_;
  int rounds_;
  int round_ = 0;
  // The best first, after a round.
  std::vector<Entry> entries_;
};

void train_winner(const Table& table, const TuneOptions& options, TuneResult& result) {
  TrainOptions training = result.best;
  training.compute.device = result.device;
  training.on_progress = [&](const TrainProgress& progress) {
    return !options.on_progress ||
           options.on_progress({progress.fraction, progress.seconds, result.trials[0].score, true});
  };
  try {
    const TrainResult& winner = result.winner.emplace(train(table, training));
    result.was_interrupted = winner.stop == Stop::interrupted;
    result.notes.insert(result.notes.end(), winner.notes.begin(), winner.notes.end());
  } catch (const Error& error) {
    // The search's results are worth having even so.
    result.notes.push_back(formatted("the winner has no model: {}", error.what()));
  }
}

void drop_repeats(std::vector<std::string>& notes) {
  std::set<std::string> seen;
  std::erase_if(notes, [&](const std::string& note) { return !seen.insert(note).second; });
}

}  // namespace
}  // namespace mlp

std::optional<Task> check_options(const TuneOptions& options) {
  const mlp::Space space(options);
  check_compute(options.training.compute);
  return space.task();
}

TuneResult tune(const Table& table, const TuneOptions& options) {
  const Stopwatch clock;
  const mlp::Space space(options);
  check_compute(options.training.compute);
  TuneResult result{.axes = space.axes()};
  const cluster::Peers peers(options.cluster);
  TuneOptions own = options;
  own.training.compute = peers.share_of(options.training.compute);
  if (peers.rank() > 0) own.checkpoint.clear();
  mlp::Search(table, own, space, peers, result).run();
  result.best = mlp::with_task(space.options(result.trials[0].index), space.task());
  if (options.train_winner && peers.rank() == 0 && !result.was_interrupted) mlp::train_winner(table, options, result);
  mlp::drop_repeats(result.notes);
  result.seconds.total = clock.seconds();
  return result;
}

}  // namespace kernfit
