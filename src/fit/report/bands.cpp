#include "fit/report/bands.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>

#include "core/random.hpp"
#include "fit/infer/distributions.hpp"
#include "fit/problem/problem.hpp"
#include "fit/report/curve_at_rows.hpp"
#include "kernfit/error.hpp"
#include "runtime/threads.hpp"

namespace kernfit::fitting {
namespace {

// One response's model and the sigma of a new measurement, on a chunk of rows.
class ResponseAtRows {
 public:
  ResponseAtRows(const CurveAtRows& rows, std::size_t response, bool has_slopes)
      : rows_(rows),
        response_(rows.binding().responses[response]),
        slots_(has_slopes ? rows.slots() : 0),
        model_(rows.evaluator_of({response_.model}, inputs())),
        noise_(rows.evaluator_of(sigmas(), {})) {}

  void run(std::size_t first, std::size_t count, BandOf kind) {
    model_.set_parameters(rows_.parameters());
    model_.run(rows_.columns(), first, count);
    if (kind != BandOf::measurement) return;
    noise_.set_parameters(rows_.parameters());
    noise_.run(rows_.columns(), first, count);
  }

  double value(std::size_t at) const { return model_.result()[at]; }
  double slope(std::size_t slot, std::size_t at) const { return model_.result(slot + 1)[at]; }
  // For successes, it is the number of trials.
  double sigma(std::size_t at) const {
    double sigma = response_.sigma == formula::no_node ? 1 : std::abs(noise_.result()[at]);
    for (std::size_t input = 0; input < rows_.binding().uncertain.size(); ++input) {
      if (const double own = slope(slots_ + input, at); own != 0)
        sigma = std::hypot(sigma, own * noise_.result(input + 1)[at]);
    }
    return sigma;
  }

 private:
  std::vector<int> inputs() const {
    std::vector<int> all(slots_);
    std::iota(all.begin(), all.end(), 0);
    for (const formula::UncertainInput& input : rows_.binding().uncertain) all.push_back(input.input);
    return all;
  }
  std::vector<formula::NodeId> sigmas() const {
    std::vector all{response_.sigma == formula::no_node ? response_.model : response_.sigma};
    for (const formula::UncertainInput& input : rows_.binding().uncertain) all.push_back(input.sigma);
    return all;
  }

  const CurveAtRows& rows_;
  const formula::Response& response_;
  std::size_t slots_;
  formula::Evaluator model_;
  formula::Evaluator noise_;
};

// Evenly spread over a unit of the loss's noise, in an order that owes nothing to the draws'.
std::vector<double> noise_for_draws(const CurveData& curve) {
  const std::size_t count = curve.draws.count;
  const Shuffle order(count, 0);
  std::vector<double> noise(count);
  for (u32 at = 0; at < count; ++at) {
    const double side = (2.0 * order(at) + 1) / static_cast<double>(count) - 1;
    const double size = curve.measures.loss == FitLoss::absolute ? -std::log1p(-std::abs(side))
                        : curve.measures.loss == FitLoss::cauchy
                            ? curve.measures.delta * std::tan(std::abs(side) * std::numbers::pi / 2)
                            : two_sided_quantile(std::abs(side), INFINITY);
    noise[at] = std::copysign(size, side);
  }
  return noise;
}

// NaN if any of the numbers is. They change their order.
double quantile_of(std::span<double> numbers, double share) {
  if (std::ranges::any_of(numbers, [](double number) { return std::isnan(number); })) return NAN;
  const double place = share * static_cast<double>(numbers.size() - 1);
  const auto below = numbers.begin() + static_cast<std::ptrdiff_t>(place);
  std::ranges::nth_element(numbers, below);
  return place == std::floor(place)
             ? *below
             : std::lerp(*below, *std::min_element(below + 1, numbers.end()), place - std::floor(place));
}

class BandMaker {
 public:
  BandMaker(const CurveData& curve, const Table& table, double confidence, BandOf kind, std::vector<std::string>& notes)
      : curve_(curve),
        count_(table.rows()),
        confidence_(confidence),
        kind_(kind),
        rows_(curve, table, kind, curve.draws.count == 0, notes),
        bands_(rows_.binding().responses.size()),
        widths_(curve.covariance.empty() ? NAN : two_sided_quantile(confidence, curve.degrees_of_freedom)) {
    for (std::size_t response = 0; response < bands_.size(); ++response)
      responses_.emplace_back(rows_, response, curve.draws.count == 0);
  }

  std::vector<Band> run() {
    // The draws of so many rows take some hundreds of megabytes.
    const std::size_t block =
        curve_.draws.count == 0 ? chunk_rows : std::max((16 << 20) / curve_.draws.count / bands_.size(), chunk_rows);
    for (std::size_t first = 0; first < count_; first += block) {
      const IndexRange rows{first, std::min(count_, first + block)};
      curve_.draws.count == 0 ? add_by_slopes(rows) : add_by_draws(rows);
    }
    return std::move(bands_);
  }

 private:
  static constexpr std::size_t chunk_rows = formula::Evaluator::chunk_rows;

  void add(std::size_t response, double middle, std::pair<double, double> ends) {
    bands_[response].middle.push_back(middle);
    bands_[response].lower.push_back(ends.first);
    bands_[response].upper.push_back(ends.second);
  }

  void add_by_slopes(IndexRange rows) {
    std::vector<Slope> slopes(rows_.slots());
    for (std::size_t response = 0; response < bands_.size(); ++response) {
      ResponseAtRows& own = responses_[response];
      own.run(rows.begin, rows.end - rows.begin, kind_);
      for (std::size_t row = rows.begin, at = 0; row < rows.end; ++row, ++at) {
        for (std::size_t slot = 0; slot < slopes.size(); ++slot)
          slopes[slot] = {rows_.place_of(slot, row), own.slope(slot, at)};
        const double middle = rows_.has_gap(response, row) ? NAN : own.value(at);
        const double error = curve_.covariance.error_of(slopes);
        add(response, middle,
            kind_ == BandOf::measurement ? interval_of(middle, error, own.sigma(at), curve_.noise.scatters[response])
                                         : std::pair(middle - widths_ * error, middle + widths_ * error));
      }
    }
  }

  void add_by_draws(IndexRange rows) {
    const CurveData::Draws& draws = curve_.draws;
    const std::size_t length = rows.end - rows.begin;
    // By response, row and draw.
    std::vector<double> models(bands_.size() * length * draws.count);
    std::vector<double> sigmas(kind_ == BandOf::measurement ? models.size() : 0);
    std::vector<double> values = curve_.values;
    for (std::size_t draw = 0; draw < draws.count; ++draw) {
      for (std::size_t at = 0; at < values.size(); ++at)
        values[at] = draws.parameters[at].empty() ? values[at] : draws.parameters[at][draw];
      rows_.set_values(values);
      for (std::size_t response = 0; response < bands_.size(); ++response) {
        const double scatter = draws.scatters[response].empty() ? 1 : draws.scatters[response][draw];
        for (std::size_t row = 0; row < length; ++row) {
          if (row % chunk_rows == 0)
            responses_[response].run(rows.begin + row, std::min(chunk_rows, length - row), kind_);
          const std::size_t place = (response * length + row) * draws.count + draw;
          models[place] = responses_[response].value(row % chunk_rows);
          if (!sigmas.empty()) sigmas[place] = scatter * responses_[response].sigma(row % chunk_rows);
        }
      }
    }
    const std::vector<double> noise = sigmas.empty() ? sigmas : noise_for_draws(curve_);
    for (std::size_t at = 0; at < bands_.size() * length; ++at) {
      const std::span own(&models[at * draws.count], draws.count);
      if (rows_.has_gap(at / length, rows.begin + at % length)) std::ranges::fill(own, NAN);
      summarise(at / length, own, sigmas.empty() ? nullptr : &sigmas[at * draws.count], noise);
    }
  }

  // Of one row's draws. `sigmas` is null for the curve's own band.
  void summarise(std::size_t response, std::span<double> models, const double* sigmas,
                 const std::vector<double>& noise) {
    std::vector<double> measured(models.begin(), models.end());
    const double middle = quantile_of(models, 0.5);
    if (sigmas != nullptr && is_for_counts(curve_.measures.loss)) {
      const auto count = static_cast<double>(models.size());
      const double mean = std::accumulate(models.begin(), models.end(), 0.0) / count;
      double squares = 0;
      for (const double model : models) squares += (model - mean) * (model - mean);
      return add(response, middle, interval_of(mean, std::sqrt(squares / count), sigmas[0], 1));
    }
    for (std::size_t draw = 0; draw < noise.size(); ++draw) measured[draw] += sigmas[draw] * noise[draw];
    add(response, middle, {quantile_of(measured, (1 - confidence_) / 2), quantile_of(measured, (1 + confidence_) / 2)});
  }

  // For successes, `sigma` is the number of trials.
  std::pair<double, double> interval_of(double middle, double error, double sigma, double scatter) const {
    if (curve_.measures.loss == FitLoss::poisson)
      return count_interval(middle, scatter * scatter * middle + error * error, INFINITY, confidence_);
    if (curve_.measures.loss == FitLoss::binomial) {
      const double trials = sigma >= 1 && sigma == std::round(sigma) ? sigma : NAN;
      const double variance =
          scatter * scatter * trials * middle * (1 - middle) + trials * (trials - 1) * error * error;
      const auto [low, high] = count_interval(trials * middle, variance, trials, confidence_);
      return {low / trials, high / trials};
    }
    double widths = widths_;
    if (const std::vector<double>& sizes = curve_.noise.percentiles; !sizes.empty()) {
      const double place = confidence_ * static_cast<double>(sizes.size() - 1);
      const auto below = std::min(static_cast<std::size_t>(place), sizes.size() - 2);
      widths = std::lerp(sizes[below], sizes[below + 1], place - static_cast<double>(below));
    }
    const double reach = std::hypot(widths_ * error, widths * sigma * scatter);
    return {middle - reach, middle + reach};
  }

  const CurveData& curve_;
  std::size_t count_;
  double confidence_;
  BandOf kind_;
  CurveAtRows rows_;
  std::vector<Band> bands_;
  double widths_;
  std::vector<ResponseAtRows> responses_;
};

}  // namespace

std::vector<Band> evaluate_bands(const CurveData& curve, const Table& table, double confidence, BandOf kind,
                                 std::vector<std::string>* notes) {
  if (kind == BandOf::measurement && curve.noise.scatters.empty()) {
    throw InputError(curve.measures.data_checksum.empty()
                         ? "this fit was saved by kernfit 0.1, without the scatter that --interval needs. Fit it again."
                         : "--interval needs the scatter of a new measurement, which this fit does not know: it has no "
                           "residuals, or had a covariance matrix.");
  }
  std::vector<std::string> unread;
  return BandMaker(curve, table, confidence, kind, notes == nullptr ? unread : *notes).run();
}

}  // namespace kernfit::fitting
