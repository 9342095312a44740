#include "fit/search/prior.hpp"

#include <algorithm>
#include <numbers>

#include "core/random.hpp"
#include "grid/axis.hpp"

namespace kernfit::fitting {

Prior::Prior(const Problem& sample, const Space& space, const Structure& structure, const Scales& scales,
             DataFacts facts)
    : sample_(sample),
      space_(space),
      structure_(structure),
      scales_(scales),
      facts_(std::move(facts)),
      range_shares_(space.axes.size()),
      turns_angle_(space.axes.size()),
      reaches_(space.axes.size()),
      log_sizes_(space.axes.size()),
      values_(space.axes.size()) {
  for (const std::vector<double>& column : sample.columns) columns_.push_back(measure(column));
  for (const Anchor& anchor : structure.anchors)
    anchors_.emplace_back(structure.graph, anchor.value, sample.parameters);
  for (const int parameter : structure.drawn) turns_angle_[parameter] = structure.roles[parameter] == Role::frequency;
  judge_ranges();
}

void Prior::use_only(std::vector<Spectrum> spectra) {
  facts_.spectra = std::move(spectra);
  spectrum_share_ = 1;
}

double Prior::uniform() { return random_fraction(key_, counter_++); }
double Prior::normal() { return 2 * (uniform() + uniform() + uniform() - 1.5); }
std::size_t Prior::below(std::size_t count) { return static_cast<std::size_t>(uniform() * static_cast<double>(count)); }

Prior::ColumnSizes Prior::measure(const std::vector<double>& column) const {
  ColumnSizes sizes;
  std::vector<double> sorted;
  for (std::size_t row = 0; row < column.size(); ++row) {
    if (!std::isfinite(column[row])) continue;
    if (sorted.empty() || column[row] < column[sizes.lowest_row]) sizes.lowest_row = row;
    if (sorted.empty() || column[row] > column[sizes.highest_row]) sizes.highest_row = row;
    sorted.push_back(column[row]);
    if (column[row] != 0) sizes.magnitudes.push_back(std::log(std::abs(column[row])));
  }
  if (sizes.magnitudes.empty()) sizes.magnitudes.push_back(0);
  std::ranges::sort(sorted);
  const auto levels = static_cast<std::size_t>(std::ranges::unique(sorted).begin() - sorted.begin());
  // If few values repeat, the rows that the sample left out lie between them.
  sizes.levels = static_cast<double>(2 * levels > column.size() ? facts_.rows : std::max<std::size_t>(levels, 1));
  sizes.span = levels > 1 ? std::log(sorted[levels - 1] - sorted[0]) : sizes.magnitudes[0];
  return sizes;
}

// One of the column's values, or a distance between its finest step and its span.
double Prior::draw_size(int column, bool is_shifted) {
  const ColumnSizes& sizes = columns_[column];
  if (!is_shifted && uniform() < 0.5) return sizes.magnitudes[below(sizes.magnitudes.size())];
  const double fraction = uniform();
  return sizes.span - (is_shifted ? fraction : fraction * fraction) * std::log(sizes.levels);
}

// The logarithm of the radians that an angle turns over a column's span, up to the Nyquist limit.
double Prior::draw_turn(int column) {
  const double most = std::numbers::pi * std::max(columns_[column].levels - 1, 2.0);
  const double choice = uniform();
  if (choice < spectrum_share_ && column < std::ssize(facts_.spectra) && !facts_.spectra[column].turns.empty()) {
    const auto& [span, turns] = facts_.spectra[column];
    // The square or the magnitude of a sine shows twice its frequency.
    const double harmonic = uniform() < 0.15 ? 2 : 1;
    const double turn = (turns[below(1 + below(turns.size()))] + 0.3 * normal() + 1e-3) / harmonic;
    // The sample spans a little less than the curve, which over many cycles matters.
    return std::log(turn / span) + columns_[column].span;
  }
  return choice < 0.6 ? uniform() * std::log(most) : std::log(most * (1 - uniform()));
}

void Prior::solve_balances() {
  std::ranges::fill(log_sizes_, 0);
  // The terms of a polynomial balance at one value of x, and those of a sum of peaks each at their own.
  const bool shares_sizes = uniform() < 0.3;
  const u64 shared = counter_++;
  for (const Balance& balance : scales_.balances) {
    const bool is_angle = balance.kind == Balance::Kind::angle && !balance.columns.empty();
    double imbalance = is_angle ? draw_turn(balance.columns[0].number) : 0;
    if (balance.kind == Balance::Kind::response) imbalance = std::log(facts_.height);
    imbalance -= balance.constant;
    for (const auto& [number, is_shifted, power] : balance.columns) {
      const u64 resumed = counter_;
      const bool is_shared = shares_sizes && !is_shifted;
      if (is_shared) counter_ = (shared + 1) << 32;
      imbalance -= power * (is_angle ? columns_[number].span : draw_size(number, is_shifted));
      if (is_shared) counter_ = resumed;
    }
    for (std::size_t at = 0; at < log_sizes_.size(); ++at) log_sizes_[at] += balance.shares[at] * imbalance;
  }
}

double Prior::draw_from_size(int parameter) {
  if (space_.periods[parameter] > 0) return space_.wrapped(parameter, uniform() * space_.periods[parameter]);
  if (turns_angle_[parameter] && uniform() < 0.8) return std::exp(log_sizes_[parameter]) * (uniform() < 0.8 ? 1 : -1);
  // Mostly within half a decade, and at times several decades off.
  const double log_size = log_sizes_[parameter] + normal() * (uniform() < 0.85 ? 0.9 : 4);
  if (scales_.rates[parameter] != 0) return log_size / scales_.rates[parameter];
  return std::exp(std::clamp(log_size, -700.0, 700.0)) * (is_positive_ || uniform() < 0.72 ? 1 : -1);
}

// Puts the zero of an anchor's sum between two rows, or if it is singular, somewhere past the first or the last.
void Prior::place(std::size_t at) {
  const Anchor& anchor = structure_.anchors[at];
  if (uniform() > (anchor.is_singular ? 0.4 : 0.9)) return;
  anchors_[at].set_parameters(values_);
  const auto value_on = [&](std::size_t row) {
    anchors_[at].run(sample_.columns, row, 1);
    return *anchors_[at].result();
  };
  double value = 0;
  if (anchor.is_singular) {
    const double beyond = std::exp(2 - 8 * uniform());
    const ColumnSizes& sizes = columns_[anchor.column];
    value = std::lerp(value_on(sizes.lowest_row), value_on(sizes.highest_row), uniform() < 0.5 ? -beyond : 1 + beyond);
  } else {
    const std::size_t row = below(sample_.rows());
    value = std::lerp(value_on(row), value_on(std::min(row + 1, sample_.rows() - 1)), uniform());
  }
  if (value >= space_.low[anchor.parameter] && value <= space_.high[anchor.parameter] && std::isfinite(value))
    values_[anchor.parameter] = value;
}

double Prior::brought_within(int parameter, double value) {
  const double low = space_.low[parameter];
  const double high = space_.high[parameter];
  if (!std::isfinite(value)) value = 1;
  if (value >= low && value <= high) return value;
  if (-value >= low && -value <= high) return -value;
  if (space_.is_bounded(parameter)) return grid::value_along(space_.axes[parameter], uniform());
  const double end = std::isfinite(low) ? low : high;
  return end + (std::isfinite(low) ? 1 : -1) * std::max(std::abs(value), std::abs(end) * std::exp(2 * normal()));
}

// The best width is often the least allowed, and so narrow a term is found only by a draw that is as narrow.
double Prior::draw_from_range(int parameter) {
  const Axis& axis = space_.axes[parameter];
  const auto has_place = [&](const std::vector<int>& term) {
    return std::ranges::count(term, parameter) > 0 &&
           std::ranges::any_of(term, [&](int at) { return structure_.roles[at] == Role::location; });
  };
  const bool is_width = structure_.roles[parameter] == Role::scale && !grid::is_discrete(axis) &&
                        std::ranges::any_of(structure_.terms, has_place);
  const double margin = is_width ? 0.2 : 0;
  return grid::value_along(axis, std::clamp(uniform() * (1 + 2 * margin) - margin, 0.0, 1.0));
}

const Values& Prior::draw(u64 number) {
  key_ = random_bits(0, number);
  counter_ = 0;
  is_positive_ = sample_.is_integrated() && uniform() < 0.75;
  solve_balances();
  u64 from_range = 0;
  for (int parameter = 0; parameter < std::ssize(values_); ++parameter) {
    const bool is_ranged = grid::is_discrete(space_.axes[parameter]) || uniform() < range_shares_[parameter];
    values_[parameter] = is_ranged ? draw_from_range(parameter) : brought_within(parameter, draw_from_size(parameter));
    for (std::size_t at = 0; is_ranged && at < anchors_.size(); ++at)
      from_range |= u64{structure_.anchors[at].parameter == parameter} << at;
  }
  for (std::size_t at = 0; at < anchors_.size(); ++at) {
    if ((from_range >> at & 1) == 0) place(at);
  }
  return values_;
}

// A range that is about as wide as the draws from the data says something, and one of ±1e6 does not.
void Prior::judge_ranges() {
  constexpr u64 trials = 48;
  std::vector<Values> drawn(values_.size());
  for (u64 trial = 0; trial < trials; ++trial) {
    draw(~trial);
    for (std::size_t at = 0; at < values_.size(); ++at) drawn[at].push_back(values_[at]);
  }
  for (const int parameter : structure_.drawn) {
    std::ranges::sort(drawn[parameter]);
    const double spread = drawn[parameter][trials * 7 / 8] - drawn[parameter][trials / 8];
    if (structure_.roles[parameter] == Role::location) reaches_[parameter] = spread;
    if (!space_.is_bounded(parameter)) continue;
    const bool is_fair = space_.axes[parameter].log || space_.high[parameter] - space_.low[parameter] < 30 * spread;
    range_shares_[parameter] = is_fair ? 0.5 : 0.05;
  }
}

}  // namespace kernfit::fitting
