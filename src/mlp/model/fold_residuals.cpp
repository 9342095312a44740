// A held-out residual is the whole model's, plus the disagreement of one fold's nets (Krogh and Vedelsby, 1995). The
// residual of the nets that trained on the row lacks that part, but is too small by as much as they have memorised. So
// what the two share belongs to the whole model, and the disagreement is taken out of the rest.
#include "mlp/model/fold_residuals.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <span>

namespace kernfit::mlp {
namespace {

void correct_band(std::span<const std::size_t> band, const std::vector<FoldResidual>& rows,
                  const std::vector<double>& log_sizes, std::vector<double>& residuals) {
  // Sums of sizes, as those of squares would rest on a few rows.
  const auto sum = [&](const auto& term) {
    double total = 0;
    for (const std::size_t i : band) total += term(rows[i]) * std::exp(-log_sizes[i]);
    return total;
  };
  const double trained = sum([](const FoldResidual& row) { return std::abs(row.trained); });
  const double shared = sum([](const FoldResidual& row) { return row.trained < 0 ? -row.held_out : row.held_out; });
  const double factor = trained > 0 ? std::max(shared / trained, 0.0) : 0;
  const double rest = sum([&](const FoldResidual& row) { return std::abs(row.held_out - factor * row.trained); });
  // A row that they trained on draws the nets together, by as much as it shrinks their residuals.
  const double spread = std::max(factor, 1.0) * sum([](const FoldResidual& row) { return row.disagreement; }) /
                        std::sqrt(std::numbers::pi / 2);
  const double kept = rest > spread ? std::sqrt(1 - std::pow(spread / rest, 2)) : 0;
  const auto corrected = [&](const FoldResidual& row) { return std::lerp(factor * row.trained, row.held_out, kept); };
  // New rows do no better than those that were trained on, nor very much better than held-out ones.
  const double held_out = sum([](const FoldResidual& row) { return std::abs(row.held_out); });
  const double least = std::min(held_out, std::max(trained, held_out / 2));
  const double size = sum([&](const FoldResidual& row) { return std::abs(corrected(row)); });
  for (const std::size_t i : band)
    residuals[i] = size > 0 ? corrected(rows[i]) * std::max(least / size, 1.0) : rows[i].held_out;
}

}  // namespace

std::vector<double> whole_model_residuals(const std::vector<FoldResidual>& rows, const std::vector<double>& log_sizes) {
  constexpr std::size_t most_bands = 6;
  constexpr std::size_t least_band = 100;
  const std::size_t bands = std::clamp<std::size_t>(rows.size() / least_band, 1, most_bands);
  std::vector<std::size_t> order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return log_sizes[i]; });
  std::vector<double> residuals(rows.size());
  for (std::size_t band = 0; band < bands; ++band) {
    correct_band({order.data() + band * order.size() / bands, order.data() + (band + 1) * order.size() / bands}, rows,
                 log_sizes, residuals);
  }
  return residuals;
}

}  // namespace kernfit::mlp
