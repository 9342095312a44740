// The two ends of prediction, each a warp's work: from raw rows to a net's inputs, and from its logits to the results.
//
// Config adds the types Sample and Result, and `layers`, `sizes`, `has_rules`, `has_scales`, `is_raw` and
// `gives_both_classes`.
#pragma once

#include "mlp/engine/cuda/kernels/maths.cuh"
#include "mlp/engine/cuda/prediction_layout.hpp"

namespace kernfit::mlp::gpu {

__device__ __forceinline__ double stored_number(const PredictArguments& arguments, int column, double raw) {
  const RawColumn* const own = arguments.raw_columns + column;
  const bool is_taken = isnan(raw) ? own->takes_gaps : raw >= __ldg(&own->least) && raw <= __ldg(&own->most);
  if (!is_taken) arguments.faults->is_refused = true;
  return (raw - __ldg(&own->offset)) * __ldg(&own->gain);
}

// Writes `Rows` rows from `top` on, each with zeros up to `Columns`. Rows past the last are read as zeros.
template <class Config, int Rows, int Columns, int Stride, class Operand>
__device__ __forceinline__ void load_inputs(const PredictArguments& arguments, int net, u32 top, Operand* to) {
  using Real = typename Config::Real;
  constexpr int inputs = Config::sizes[0];
  // Sums of larger ones would soon pass the end of fp16.
  constexpr Real largest_half = 2048;
  constexpr int across = Columns < warp_size && warp_size % Columns == 0 ? Columns : warp_size;
  constexpr int down = warp_size / across;
  const int first_row = lane_index() / across;
  const int rows_left = static_cast<int>(arguments.rows - top) - first_row;
  Real largest = 0;
  // Only NaN and infinity survive a product with zero.
  Real nothing = 0;
#pragma unroll 1
  for (int column = lane_index() % across; column < Columns; column += across) {
    ColumnRule<Real> rule{lesser(column, inputs - 1)};
    if constexpr (Config::has_rules)
      rule = static_cast<const ColumnRule<Real>*>(arguments.rules)[net * inputs + rule.column];
    const auto* from = static_cast<const typename Config::Sample*>(arguments.samples) +
                       (top + first_row) * arguments.row_stride + rule.column * arguments.column_stride;
    typename Config::Sample values[Rows / down] = {};
#pragma unroll
    for (int turn = 0; turn < Rows / down; ++turn, from += down * arguments.row_stride) {
      if (turn * down < rows_left) values[turn] = __ldg(from);
    }
#pragma unroll
    for (int turn = 0; turn < Rows / down; ++turn) {
      auto value = static_cast<Real>(values[turn]);
      if constexpr (Config::is_raw) {
        if (turn * down < rows_left)
          value = static_cast<Real>(stored_number(arguments, rule.column, static_cast<double>(values[turn])));
      }
      if constexpr (Config::has_rules) value = make_input(rule.rule, value);
      largest = ::fmax(largest, Math<Real>::abs(value));
      nothing += 0 * value;
      to[(first_row + turn * down) * Stride + column] =
          convert<Operand>(Columns == inputs || column < inputs ? value : 0);
    }
  }
  if (!Config::has_rules && nothing != 0) arguments.faults->is_refused = true;
  if (is_half<Operand> && largest > largest_half) arguments.faults->overflows_half = true;
}

// The mean and the spread so far are kept in the results, by Welford's method. `hypot` squares nothing, so nothing
// overflows.
template <class Config, class Result>
__device__ __forceinline__ void add_to_results(const PredictArguments& arguments, int net, u64 at, Result value) {
  if (Config::is_raw && !isfinite(value)) arguments.faults->is_refused = true;
  Result& mean = static_cast<Result*>(arguments.means)[at];
  const Result deviation = net == 0 ? 0 : value - mean;
  const auto count = static_cast<Result>(net + 1);
  mean = net == 0 ? value : mean + deviation / count;
  if (arguments.spreads == nullptr) return;
  Result& spread = static_cast<Result*>(arguments.spreads)[at];
  spread =
      net == 0 ? 0 : hypot(spread, deviation * sqrt((count - 1) / count / static_cast<Result>(arguments.nets - 1)));
}

// For `count` rows from `top` on.
template <class Config, int Stride, class Real>
__device__ __forceinline__ void finish_rows(const PredictArguments& arguments, int net, u32 top, int count,
                                            const Real* logits) {
  using Result = typename Config::Result;
  using M = Math<Result>;
  constexpr int lanes = lanes_per_row<Config>;
#pragma unroll 1
  for (int row = lane_index() / lanes; row < count; row += warp_size / lanes) {
    const auto for_each_output = [&](const auto& visit) {
      for (int output = lane_index() % lanes; output < Config::outputs; output += lanes)
        visit(output, static_cast<Result>(logits[row * Stride + output]));
    };
    auto highest = static_cast<Result>(-1e38);
    Result total = 0;
    if constexpr (Config::objective == Objective::softmax) {
      for_each_output([&](int, Result logit) { highest = greater(highest, logit); });
      highest = combine_lanes<lanes>(highest, [](Result a, Result b) { return greater(a, b); });
      for_each_output([&](int, Result logit) { total += exp(logit - highest); });
      total = sum_lanes<lanes>(total);
    }
    for_each_output([&](int output, Result logit) {
      if (is_half<typename Config::Operand> && !isfinite(logit)) arguments.faults->overflows_half = true;
      const u64 at = static_cast<u64>(top + row) * Config::outputs + output;
      if constexpr (Config::gives_both_classes) {
        add_to_results<Config>(arguments, net, 2 * at, sigmoid(-logit));
        return add_to_results<Config>(arguments, net, 2 * at + 1, sigmoid(logit));
      }
      Result value = Config::objective == Objective::softmax    ? M::divide(exp(logit - highest), total)
                     : Config::objective == Objective::poisson  ? exp(logit)
                     : Config::objective == Objective::logistic ? 1 / (1 + exp(-logit))
                                                                : activate(Config::output_activation, logit).value;
      if constexpr (Config::has_scales) {
        const double* const scale = arguments.scales + 2 * (net * Config::outputs + output);
        value = static_cast<Result>(value * scale[0] + scale[1]);
      }
      add_to_results<Config>(arguments, net, at, value);
    });
  }
}

}  // namespace kernfit::mlp::gpu
