#include "mlp/train/recipe_schedule.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/format.hpp"

namespace kernfit::mlp {
namespace {

// In multiples of the untrained net's loss. A passing loss above the first has blown up at once, and a finished model's
// above the second. So has a run that passed the second and never came back below the third: its units have died.
constexpr double passing_blow_up = 1000;
constexpr double final_blow_up = 10;
constexpr double recovered = 0.8;
// An untrained net can be near the target by luck, and Adam's steps do not shrink with the error.
constexpr double least_untrained_loss = 0.01;

// The plateau schedule divides the rate by this when patience runs out, and stops the time after its last cut.
constexpr double plateau_divisor = 5;
constexpr int plateau_cuts = 4;

// The one-cycle schedule rises for this part of the run, and has at least so many rates, however few the epochs.
constexpr double warm_up = 0.1;
constexpr int least_cycle_rates = 40;

double cosine_fall(double done) { return (1 + std::cos(std::numbers::pi * done)) / 2; }

}  // namespace

int median_epoch(std::vector<int> epochs) {
  std::ranges::sort(epochs);
  return epochs[epochs.size() / 2];
}

void RecipeSchedule::restart() {
  if (choice_) choice_->restart();
  *this = {*settings_, run_, weights_, std::move(choice_)};
}

bool RecipeSchedule::measures(Part part) const {
  return part == Part::training || (weights_[part] > 0 && !(part == Part::validation && choice_));
}

void RecipeSchedule::record_logits(const std::vector<double>& logits) {
  if (choice_) record_loss(Part::validation, choice_->record(logits));
}

void RecipeSchedule::begin(double untrained_loss) {
  untrained_loss_ = untrained_loss / run_.rows;
  if (std::isfinite(untrained_loss_)) return;
  training_.divergence = "the loss overflows before the first step: the numbers are too large. Use --scale standard.";
}

// An epoch is cut into phases, each with one rate.
u32 RecipeSchedule::phases() const {
  if (settings_->schedule != Schedule::one_cycle) return 1;
  return std::min(run_.batches_per_epoch(), divide_up<u32>(least_cycle_rates, settings_->epochs));
}

double RecipeSchedule::rate_at(u32 phase) const {
  const double rate = settings_->rate;
  const double done = static_cast<double>(epoch_) / settings_->epochs;
  switch (settings_->schedule) {
    case Schedule::cosine: return rate * cosine_fall(done);
    case Schedule::linear: return rate * (1 - done);
    case Schedule::inverse_sqrt: return rate / std::sqrt(epoch_ + 1);
    case Schedule::plateau: return rate / std::pow(plateau_divisor, cuts_);
    case Schedule::one_cycle: {
      const double middle = done + (phase + 0.5) / phases() / settings_->epochs;
      return rate * std::min(middle / warm_up, cosine_fall(middle));
    }
    case Schedule::constant: break;
  }
  return rate;
}

StepRange RecipeSchedule::next_steps(u32 most_batches) {
  const u64 batches = run_.batches_per_epoch();
  const u64 phase = u64{batches_done_} * phases() / batches;
  const auto phase_end = static_cast<u32>(divide_up<u64>((phase + 1) * batches, phases()));
  return {static_cast<u32>(epoch_), batches_done_, std::min(most_batches, phase_end - batches_done_), rate_at(phase)};
}

bool RecipeSchedule::record_steps(const StepRange& range, double loss) {
  batches_done_ += range.batches;
  training_.steps += range.batches;
  loss_sum_ += loss;
  record_.epoch = epoch_ + 1;
  record_.rate = range.rate;
  record_.train_loss = loss_sum_ / static_cast<double>(std::min<u64>(u64{batches_done_} * run_.batch, run_.rows));
  // Against the whole epoch's rows, so that a few hard ones at its start do not look like a blow-up.
  check_loss(loss_sum_ / run_.rows, passing_blow_up);
  return !has_diverged() && batches_done_ == run_.batches_per_epoch();
}

void RecipeSchedule::record_loss(Part part, double loss) {
  (part == Part::test ? record_.test_loss : record_.validation_loss) = loss / weights_[part];
}

bool RecipeSchedule::close_epoch() {
  ++epoch_;
  batches_done_ = 0;
  loss_sum_ = 0;
  training_.history.push_back(record_);

  const double monitored = record_.validation_loss.value_or(record_.train_loss);
  check_loss(monitored, INFINITY);
  epochs_without_gain_ = monitored < best_loss_ - settings_->tolerance ? 0 : epochs_without_gain_ + 1;
  if (settings_->patience > 0 && epochs_without_gain_ >= settings_->patience) {
    if (settings_->schedule == Schedule::plateau && cuts_ < plateau_cuts) {
      ++cuts_;
      epochs_without_gain_ = 0;
    } else {
      training_.stop = Stop::patience;
    }
  }
  if (has_converged_) training_.stop = Stop::converged;
  if (!(monitored < best_loss_)) return false;
  best_loss_ = monitored;
  training_.best_epoch = record_.epoch;
  return true;
}

void RecipeSchedule::interrupt() {
  if (!is_over()) training_.stop = Stop::interrupted;
}

bool RecipeSchedule::is_over() const {
  return has_diverged() || training_.stop != Stop::epochs || epoch_ == settings_->epochs;
}

// With no validation rows and no early stopping, the user has asked for the last epoch's weights.
bool RecipeSchedule::keeps_last() const {
  return settings_->patience == 0 && !record_.validation_loss && training_.stop != Stop::interrupted;
}

bool RecipeSchedule::restores_best() const { return !keeps_last() && training_.best_epoch > 0; }

void RecipeSchedule::conclude(double loss) {
  if (keeps_last()) training_.best_epoch = epoch_;
  training_.train_loss = loss / run_.rows;
  check_loss(training_.train_loss, final_blow_up);
  if (training_.stop != Stop::interrupted && training_.train_loss > recovered * untrained_loss_) {
    record_ = std::ranges::max(training_.history, {}, &EpochRecord::train_loss);
    check_loss(record_.train_loss, final_blow_up);
  }
}

TrainProgress RecipeSchedule::progress() const {
  const double epochs = epoch_ + static_cast<double>(batches_done_) / run_.batches_per_epoch();
  return {.fraction = epochs / settings_->epochs, .max_epochs = settings_->epochs, .epoch = record_};
}

void RecipeSchedule::check_loss(double loss, double allowed_factor) {
  if (has_diverged() ||
      (std::isfinite(loss) && loss <= allowed_factor * std::max(untrained_loss_, least_untrained_loss)))
    return;
  training_.divergence = formatted(
      "training diverged in epoch {}: the loss went from {:.3g} to {}. Try a lower rate, such as --rate {:.2g}{}.",
      record_.epoch, untrained_loss_, std::isfinite(loss) ? formatted("{:.3g}", loss) : "infinity",
      std::min(settings_->rate / 10, 0.01), settings_->preparation.scale == Scale::none ? ", or --scale standard" : "");
}

}  // namespace kernfit::mlp
