#include "mlp/train/portfolio.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "mlp/train/blend.hpp"
#include "runtime/threads.hpp"

namespace kernfit::mlp {
namespace {

// Enough to tell the better candidates from the worse.
constexpr std::size_t first_round_rows = 1500;

std::vector<std::size_t> first_indexes(std::size_t count) {
  std::vector<std::size_t> indexes(count);
  std::iota(indexes.begin(), indexes.end(), 0);
  return indexes;
}

// A blend of nets that predict the median should not be pulled to the mean.
Metric blend_metric(const TrainOptions& options, Task task) {
  const bool is_robust = options.loss == Loss::absolute || options.loss == Loss::huber;
  return is_robust && !options.metric ? Metric::mae : ranking_metric(options, task);
}

FoldRequest fold_request(const Settings& settings, int threads) {
  return {settings.folds, settings.nets, settings.seed, threads};
}

}  // namespace

std::vector<TrainedCandidate::Net*> TrainedCandidate::model_nets() {
  std::vector<Net*> trained;
  for (Net& net : nets) {
    if (net.result) trained.push_back(&net);
  }
  const auto only_scores = [](const Net* net) { return !net->task.fold->joins_model; };
  if (!std::ranges::all_of(trained, only_scores)) std::erase_if(trained, only_scores);
  return trained;
}

bool TrainedCandidate::has_sound_net(std::size_t fold) const {
  return std::ranges::any_of(nets, [&](const Net& net) { return net.fold == fold && net.is_sound(); });
}

std::optional<Predictions> TrainedCandidate::predictions(std::size_t fold) const {
  std::vector<const Predictions*> each;
  for (const Net& net : nets) {
    if (net.fold == fold && net.result && net.is_sound()) each.push_back(&net.result->scored);
  }
  if (each.empty()) return std::nullopt;
  Predictions mean;
  for (const Predictions* own : each) mean.add(*own, 1 / static_cast<double>(each.size()));
  return mean;
}

Portfolio::Portfolio(const Problem& problem, const TrainOptions& options, std::vector<std::string>& notes)
    : problem_(problem),
      options_(options),
      threads_(thread_count(options.compute.threads)),
      settings_(resolve_candidates(options, problem.size())),
      fold_maker_(problem, fold_request(settings_[0].settings, threads_), notes),
      trainer_(problem, Purpose::model, notes),
      blend_targets_(problem.data().targets),
      metric_(blend_metric(options, problem.encoding().task())) {
  // The tasks point into them.
  candidates_.reserve(settings_.size());
  add_candidate(settings_[0]);
  if (leading_settings().folds > 1) scored_folds_ = std::ranges::count_if(folds(), &Fold::counts_in_score);
  // With one fold, the rows that chose among the candidates would also have to score the choice.
  for (std::size_t next = 1; next < settings_.size() && scored_folds_ > 1; ++next) add_candidate(settings_[next]);

  // The user who names a number of nets gets that many.
  most_survivors_ = options.nets ? 1 : divide_up<std::size_t>(candidates_.size(), 2);
  if (candidates_.size() == 1) {
    first_round_folds_ = folds().size();
  } else if (scored_folds_ < folds().size()) {
    first_round_folds_ = scored_folds_;
  } else {
    const std::size_t wanted = divide_up(first_round_rows, folds()[0].rows[Part::scored].size());
    first_round_folds_ = std::max<std::size_t>(std::min(wanted, scored_folds_ / 2), 2);
  }
  const std::vector<double>& class_weights = folds()[0].class_weights;
  for (const u32 row : class_weights.empty() ? RowList() : blend_targets_.rows)
    blend_targets_.weights[row] *= class_weights[static_cast<std::size_t>(blend_targets_.values[0][row])];
}

void Portfolio::add_candidate(NamedSettings named) {
  const std::vector<Fold>& own_folds = fold_maker_.folds(named.settings.preparation);
  TrainedCandidate& candidate = candidates_.emplace_back(TrainedCandidate{std::move(named), &own_folds});
  const Settings& settings = candidate.named.settings;
  const auto add_net = [&](std::size_t fold) {
    // Candidates of one shape differ more if they start from other weights.
    const auto number =
        static_cast<int>((candidates_.size() - 1) * (settings.nets + own_folds.size()) + candidate.nets.size());
    candidate.nets.push_back({fold, make_task(problem_, settings, own_folds[fold], number)});
  };
  Indexes in_model = first_indexes(own_folds.size());
  std::erase_if(in_model, [&](std::size_t fold) { return !own_folds[fold].joins_model; });
  for (int net = 0; net < settings.nets; ++net) add_net(in_model[net % in_model.size()]);
  for (std::size_t fold = 0; fold < own_folds.size(); ++fold) {
    if (!own_folds[fold].joins_model) add_net(fold);
  }
}

std::size_t Portfolio::second_round_nets() const { return most_survivors_ * (folds().size() - first_round_folds_); }

// Of all the nets that will be trained.
double Portfolio::first_round_part() const {
  const std::size_t first = candidates_.size() * first_round_folds_;
  return static_cast<double>(first) / static_cast<double>(first + second_round_nets());
}

TimeEstimate Portfolio::estimate() const {
  std::vector<NetTask> tasks;
  for (const TrainedCandidate& candidate : candidates_) {
    for (const TrainedCandidate::Net& net : candidate.nets) {
      if (net.fold < first_round_folds_) tasks.push_back(net.task);
    }
  }
  return estimate_training(tasks, threads_).times(1 / first_round_part());
}

void Portfolio::train(const Device& device) {
  was_interrupted_ = false;
  steps_ = 0;
  for (TrainedCandidate& candidate : candidates_) {
    for (TrainedCandidate::Net& net : candidate.nets) net.result.reset();
  }
  const double part = first_round_part();
  run_round(first_indexes(candidates_.size()), true, device, 0, part);
  survivors_ = survivors();
  if (!was_interrupted_) run_round(survivors_, false, device, part, 1 - part);
  const std::vector<double> shares = choose(survivors_, first_indexes(scored_folds_));
  for (std::size_t index = 0; index < shares.size(); ++index) candidates_[index].share = shares[index];
}

void Portfolio::check_rate() const {
  const std::string* divergence = nullptr;
  for (const TrainedCandidate& candidate : candidates_) {
    for (const TrainedCandidate::Net& net : candidate.nets) {
      if (!net.result || net.task.method.uses_lbfgs) continue;
      if (net.is_sound()) return;
      divergence = &net.result->training.divergence;
    }
  }
  if (divergence != nullptr) throw DivergenceError(*divergence);
}

void Portfolio::run_round(const Indexes& candidates, bool is_first, const Device& device, double done, double part) {
  std::vector<TrainedCandidate::Net*> nets;
  std::vector<NetTask> tasks;
  for (const std::size_t candidate : candidates) {
    for (TrainedCandidate::Net& net : candidates_[candidate].nets) {
      if ((net.fold < first_round_folds_) != is_first) continue;
      nets.push_back(&net);
      tasks.push_back(net.task);
      // With the first round's plans, the second has nothing to compile.
      tasks.back().method.nets_to_plan_for = std::max(candidates_.size() * first_round_folds_, second_round_nets());
    }
  }
  if (tasks.empty()) return;
  const auto on_progress = [&](TrainProgress progress) {
    progress.fraction = done + part * progress.fraction;
    return !options_.on_progress || options_.on_progress(progress);
  };
  trainer_.run(std::move(tasks), device, on_progress, [&](std::size_t task, NetResult result) {
    const bool is_cut_short = result.training.stop == Stop::interrupted;
    was_interrupted_ = was_interrupted_ || is_cut_short;
    steps_ += result.training.steps;
    // It would only spoil the first round's finished nets.
    if (is_first || !is_cut_short) nets[task]->result = std::move(result);
  });
}

// Those in the blend so far, and then the best of the rest if more folds are to be heard.
Portfolio::Indexes Portfolio::survivors() {
  Indexes order = first_indexes(candidates_.size());
  if (order.size() == 1) return order;
  const Indexes heard = first_indexes(first_round_folds_);
  const std::vector<double> shares = choose(order, heard);
  std::vector<std::pair<double, double>> ranks;
  for (const std::size_t index : order) {
    const auto [rows, predictions] = gather(index, heard);
    const double loss = rows.empty() ? NAN : shortfall(metric_, measure(metric_, {blend_targets_, rows}, predictions));
    ranks.emplace_back(-shares[index], std::isnan(loss) ? INFINITY : loss);
    candidates_[index].metrics.clear();
    if (const OutOfFold held = gather(index, heard, true); !held.rows.empty())
      candidates_[index].metrics =
          score_predictions(problem_.encoding().task(), {problem_.data().targets, held.rows}, held.predictions).metrics;
  }
  std::ranges::stable_sort(order, {}, [&](std::size_t index) { return ranks[index]; });
  order.resize(most_survivors_);
  if (first_round_folds_ == scored_folds_) std::erase_if(order, [&](std::size_t index) { return shares[index] == 0; });
  std::ranges::sort(order);
  return order;
}

OutOfFold Portfolio::gather(std::size_t candidate, const Indexes& folds, bool is_for_score) const {
  OutOfFold all;
  for (const std::size_t fold : folds) {
    const std::optional<Predictions> own = candidates_[candidate].predictions(fold);
    if (!own) continue;
    const Fold& split = this->folds()[fold];
    all.predictions.columns = own->columns;
    for (std::size_t i = 0; i < own->rows(); ++i) {
      const u32 row = split.rows[Part::scored][i];
      if (is_for_score && std::ranges::binary_search(split.recalled, row)) continue;
      all.rows.push_back(row);
      all.predictions.values.insert(all.predictions.values.end(), own->row(i).begin(), own->row(i).end());
    }
  }
  return all;
}

std::vector<double> Portfolio::choose(Indexes among, Indexes folds) const {
  // They must be compared on the same rows, and one that diverged more often than another is out.
  const auto failures = [&](std::size_t candidate) {
    return std::ranges::count_if(candidates_[candidate].nets, [&](const auto& net) {
      return net.result && !net.is_sound() && std::ranges::count(folds, net.fold) > 0;
    });
  };
  const auto fewest = failures(std::ranges::min(among, {}, failures));
  std::erase_if(among, [&](std::size_t candidate) { return failures(candidate) > fewest; });
  std::erase_if(folds, [&](std::size_t fold) {
    return std::ranges::any_of(among,
                               [&](std::size_t candidate) { return !candidates_[candidate].has_sound_net(fold); });
  });
  std::vector<double> shares(candidates_.size());
  shares[among[0]] = 1;
  if (among.size() == 1 || folds.empty()) return shares;

  RowList rows;
  std::vector<Predictions> predictions;
  std::optional<std::size_t> linear;
  for (const std::size_t candidate : among) {
    if (!linear && candidates_[candidate].named.settings.hidden.empty()) linear = predictions.size();
    OutOfFold own = gather(candidate, folds);
    rows = std::move(own.rows);
    predictions.push_back(std::move(own.predictions));
  }
  const std::vector<double> own = choose_shares(metric_, {blend_targets_, rows}, predictions, most_survivors_, linear);
  for (std::size_t at = 0; at < among.size(); ++at) shares[among[at]] = own[at];
  return shares;
}

OutOfFold Portfolio::out_of_fold() const {
  std::vector<Predictions> each(scored_folds_);
  parallel_for(threads_, scored_folds_, [&](std::size_t fold, int) {
    // A fold of the first round helped to pick the survivors, so its blend is chosen afresh from all the candidates.
    const bool is_early = fold < first_round_folds_;
    Indexes among = is_early ? first_indexes(candidates_.size()) : survivors_;
    std::erase_if(among, [&](std::size_t candidate) { return !candidates_[candidate].has_sound_net(fold); });
    if (among.empty()) return;
    Indexes others = first_indexes(is_early ? std::min(first_round_folds_, scored_folds_) : scored_folds_);
    std::erase(others, fold);
    const std::vector<double> shares = choose(among, others);
    for (const std::size_t candidate : among)
      each[fold].add(gather(candidate, {fold}, true).predictions, shares[candidate]);
  });
  OutOfFold all;
  for (std::size_t fold = 0; fold < scored_folds_; ++fold) {
    if (each[fold].values.empty()) continue;
    const RowList rows = folds()[fold].held_out();
    all.rows.insert(all.rows.end(), rows.begin(), rows.end());
    all.predictions.append(each[fold]);
  }
  return all;
}

}  // namespace kernfit::mlp
