#include "mlp/epochs.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "core/format.hpp"
#include "core/stopwatch.hpp"
#include "kernfit/error.hpp"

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

class EpochLoop {
 public:
  EpochLoop(Engine& engine, const Settings& settings, const RunSettings& run, const std::vector<SetSize>& sets,
            const std::function<bool(const TrainProgress&)>& on_progress)
      : engine_(engine),
        settings_(settings),
        run_(run),
        sets_(sets),
        on_progress_(on_progress),
        untrained_loss_(mean_loss(0)) {}

  Training run() {
    if (!std::isfinite(untrained_loss_)) {
      throw DivergenceError(
          "the loss overflows before the first step: the numbers are too large. Use --scale standard.");
    }
    for (int epoch = 0; epoch < settings_.epochs && training_.stop == Stop::epochs; ++epoch) run_epoch(epoch);
    training_.seconds = clock_.seconds();

    // With nothing held out and no early stopping, the user has asked for the last epoch's weights.
    const bool keeps_last = settings_.patience == 0 && !record_.validation_loss && training_.stop == Stop::epochs;
    if (keeps_last) {
      training_.best_epoch = settings_.epochs;
    } else if (training_.best_epoch > 0) {
      engine_.restore_weights();
    }
    training_.train_loss = mean_loss(0);
    training_.weights = engine_.weights();
    const bool all_finite = std::ranges::all_of(training_.weights, [](double weight) { return std::isfinite(weight); });
    check_loss(all_finite ? training_.train_loss : NAN, final_blow_up);
    if (training_.stop != Stop::interrupted && training_.train_loss > recovered * untrained_loss_) {
      record_ = std::ranges::max(training_.history, {}, &EpochRecord::train_loss);
      check_loss(record_.train_loss, final_blow_up);
    }
    return std::move(training_);
  }

 private:
  double mean_loss(std::size_t set) const { return engine_.measure(set) / static_cast<double>(sets_[set].rows); }

  double rate_at(int epoch) const {
    const double done = static_cast<double>(epoch) / settings_.epochs;
    switch (settings_.schedule) {
      case Schedule::cosine: return settings_.rate * (1 + std::cos(std::numbers::pi * done)) / 2;
      case Schedule::linear: return settings_.rate * (1 - done);
      case Schedule::inverse_sqrt: return settings_.rate / std::sqrt(epoch + 1);
      case Schedule::plateau: return settings_.rate / std::pow(plateau_divisor, cuts_);
      case Schedule::constant: break;
    }
    return settings_.rate;
  }

  void run_epoch(int epoch) {
    record_.epoch = epoch + 1;
    record_.rate = rate_at(epoch);
    const u32 batches = run_.batches_per_epoch();
    double loss_sum = 0;
    for (u32 done = 0; done < batches && training_.stop == Stop::epochs;) {
      const u32 count = std::min(engine_.max_stretch(), batches - done);
      loss_sum += engine_.train({static_cast<u32>(epoch), done, count, record_.rate});
      done += count;
      training_.steps += count;
      // Against the whole epoch's rows, so that a few hard ones at its start do not look like a blow-up.
      check_loss(loss_sum / run_.rows, passing_blow_up);
      record_.train_loss = loss_sum / static_cast<double>(std::min<u64>(u64{done} * run_.batch, run_.rows));
      if (done == batches) finish_epoch();

      const double fraction = (epoch + static_cast<double>(done) / batches) / settings_.epochs;
      const bool go_on = !on_progress_ || on_progress_({fraction, settings_.epochs, clock_.seconds(), record_});
      if (!go_on && training_.stop == Stop::epochs && fraction < 1) training_.stop = Stop::interrupted;
    }
  }

  void finish_epoch() {
    for (std::size_t set = 1; set < sets_.size(); ++set) {
      (sets_[set].purpose == Rows::test ? record_.test_loss : record_.validation_loss) = mean_loss(set);
    }
    training_.history.push_back(record_);

    const double watched = record_.validation_loss.value_or(record_.train_loss);
    check_loss(watched, std::numeric_limits<double>::infinity());
    epochs_without_gain_ = watched < best_loss_ - settings_.tolerance ? 0 : epochs_without_gain_ + 1;
    if (watched < best_loss_) {
      best_loss_ = watched;
      training_.best_epoch = record_.epoch;
      engine_.keep_weights();
    }
    if (settings_.patience == 0 || epochs_without_gain_ < settings_.patience) return;
    if (settings_.schedule == Schedule::plateau && cuts_ < plateau_cuts) {
      ++cuts_;
      epochs_without_gain_ = 0;
    } else {
      training_.stop = Stop::patience;
    }
  }

  void check_loss(double loss, double allowed_factor) const {
    if (std::isfinite(loss) && loss <= allowed_factor * std::max(untrained_loss_, least_untrained_loss)) return;
    throw DivergenceError(formatted(
        "training diverged in epoch {}: the loss went from {:.3g} to {}. Try a lower rate, such as --rate {:.2g}{}.",
        record_.epoch, untrained_loss_, std::isfinite(loss) ? formatted("{:.3g}", loss) : "infinity",
        std::min(settings_.rate / 10, 0.01), settings_.scale == Scale::none ? ", or --scale standard" : ""));
  }

  Engine& engine_;
  const Settings& settings_;
  const RunSettings& run_;
  const std::vector<SetSize>& sets_;
  const std::function<bool(const TrainProgress&)>& on_progress_;
  double untrained_loss_;
  Stopwatch clock_;
  Training training_;
  EpochRecord record_;
  double best_loss_ = std::numeric_limits<double>::infinity();
  int epochs_without_gain_ = 0;
  int cuts_ = 0;
};

}  // namespace

Training run_epochs(Engine& engine, const Settings& settings, const RunSettings& run, const std::vector<SetSize>& sets,
                    const std::function<bool(const TrainProgress&)>& on_progress) {
  return EpochLoop(engine, settings, run, sets, on_progress).run();
}

}  // namespace kernfit::mlp
