#include "fit/model/orthogonal.hpp"

#include <algorithm>

#include "fit/model/model.hpp"

namespace kernfit::fitting {
namespace {

std::vector<int> uncertain_inputs(const Problem& problem) {
  std::vector<int> inputs(problem.uncertain.size());
  std::ranges::transform(problem.uncertain, inputs.begin(), [&](const Problem::Uncertain& own) {
    return static_cast<int>(problem.parameters + own.column);
  });
  return inputs;
}

}  // namespace

NearestPoints::NearestPoints(const Problem& problem)
    : problem_(problem),
      slopes_(with_slopes(problem.graph, {problem.model}, problem.parameters, uncertain_inputs(problem))),
      columns_(problem.columns.size()),
      values_(formula::Evaluator::chunk_rows),
      sigmas_(values_.size()) {}

void NearestPoints::find(std::size_t first, std::size_t count) {
  constexpr int most_steps = 60;
  for (std::size_t column = 0; column < columns_.size(); ++column)
    columns_[column].assign(problem_.columns[column].data() + first, problem_.columns[column].data() + first + count);
  shifts_.assign(problem_.uncertain.size(), std::vector<double>(count));
  steps_ = shifts_;
  rows_.assign(count, {});
  std::ranges::fill(values_, NAN);
  std::ranges::fill(sigmas_, 1);
  for (int step = 0; step < most_steps && !std::ranges::all_of(rows_, &Row::is_done); ++step) {
    slopes_.run(columns_, 0, count);
    for (std::size_t at = 0; at < count; ++at) {
      if (rows_[at].is_done) continue;
      take_trial(first, at);
      rows_[at].is_done |= step + 1 == most_steps;
      for (std::size_t input = 0; input < shifts_.size(); ++input) {
        const std::size_t column = problem_.uncertain[input].column;
        const double onward = rows_[at].is_done ? 0 : rows_[at].reach * steps_[input][at];
        columns_[column][at] = problem_.columns[column][first + at] + (shifts_[input][at] + onward);
      }
    }
  }
}

// Keeps the point that was just evaluated if it is nearer, and finds the step from there.
void NearestPoints::take_trial(std::size_t first, std::size_t at) {
  Row& row = rows_[at];
  const double response = problem_.response()[first + at];
  const double own_sigma = columns_[problem_.response_sigma_column][at];
  const auto sigma_of = [&](std::size_t input) { return columns_[problem_.uncertain[input].sigma_column][at]; };
  const auto shift_of = [&](std::size_t input) { return shifts_[input][at] + row.reach * steps_[input][at]; };
  // Of the tangent there, from the measurement.
  double miss = slopes_.result()[at] - response;
  double square = miss / own_sigma * miss / own_sigma;
  double variance = own_sigma * own_sigma;
  for (std::size_t input = 0; input < shifts_.size(); ++input) {
    if (sigma_of(input) == 0) continue;
    const double slope = slopes_.result(input + 1)[at];
    square += std::pow(shift_of(input) / sigma_of(input), 2);
    miss -= slope * shift_of(input);
    variance += std::pow(slope * sigma_of(input), 2);
  }
  if (!(square <= row.square * (1 + 1e-14)) || !std::isfinite(variance)) {
    row.reach /= 2;
    row.is_done = std::isinf(row.square) || row.reach < 1e-6;
    return;
  }
  double change = 0;
  double rise = 0;
  for (std::size_t input = 0; input < shifts_.size(); ++input) {
    if (sigma_of(input) == 0) continue;
    const double slope = slopes_.result(input + 1)[at];
    shifts_[input][at] = shift_of(input);
    steps_[input][at] = -sigma_of(input) * sigma_of(input) * slope * miss / variance - shifts_[input][at];
    change += std::pow(steps_[input][at] / sigma_of(input), 2);
    rise += slope * steps_[input][at] / own_sigma;
  }
  // A step that gained far less than it promised has overshot.
  if (row.square - square < row.reach * row.promise / 4) row.reach /= 2;
  row.square = square;
  row.promise = change + rise * rise;
  row.is_done = row.promise <= 1e-18 * square || row.reach < 1e-6;
  sigmas_[at] = std::sqrt(variance);
  values_[at] = response + std::copysign(std::sqrt(square * variance), miss);
}

}  // namespace kernfit::fitting
