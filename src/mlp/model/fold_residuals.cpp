// A held-out residual is the whole model's, plus the disagreement of one fold's nets (Krogh and Vedelsby, 1995). The
// residual of the nets that trained on the row lacks that part, but is too small by as much as they have memorised. So
// what the two share belongs to the whole model, and the disagreement is taken out of the rest.
#include "mlp/model/fold_residuals.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>
#include <span>

namespace kernfit::mlp {
namespace {

// Rows whose noise is of about one size.
struct Band {
  std::span<const std::size_t> places;
  const std::vector<FoldResidual>& rows;
  const std::vector<double>& inverse_sizes;

  template <class Term>
  double sum(Term term) const {
    double total = 0;
    for (const std::size_t i : places) total += std::invoke(term, rows[i]) * inverse_sizes[i];
    return total;
  }

  // Not of squares, which would rest on a few rows.
  template <class Term>
  double size(Term term) const {
    return sum([&](const FoldResidual& row) { return std::abs(std::invoke(term, row)); });
  }
};

double size_on_new_rows(const Band& band) {
  const double trained = band.size(&FoldResidual::trained);
  const double shared =
      band.sum([](const FoldResidual& row) { return row.trained < 0 ? -row.held_out : row.held_out; });
  const double factor = trained > 0 ? std::max(shared / trained, 0.0) : 0;
  const double rest = band.size([&](const FoldResidual& row) { return row.held_out - factor * row.trained; });
  // A row that they trained on draws the nets together, by as much as it shrinks their residuals.
  const double spread = std::max(factor, 1.0) * band.sum(&FoldResidual::disagreement) / std::sqrt(std::numbers::pi / 2);
  const double kept = rest > spread ? std::sqrt(1 - std::pow(spread / rest, 2)) : 0;
  return band.size([&](const FoldResidual& row) { return std::lerp(factor * row.trained, row.held_out, kept); });
}

// Only the whole model's own residuals show where it is biased. So they go no further toward the held-out ones than
// their size needs.
void correct(const Band& band, std::vector<double>& residuals) {
  constexpr double step = 1. / 64;
  const double size = size_on_new_rows(band);
  double part = 0;
  const auto between = [&](const FoldResidual& row) { return std::lerp(row.whole, row.held_out, part); };
  while (part < 1 && band.size(between) < size) part += step;
  for (const std::size_t i : band.places) residuals[i] = between(band.rows[i]);
}

// Few held-out rows are flattered by the epoch and the blend that they chose. The score's residuals are not, but they
// overstate the errors on a large table.
void allow_for_selection(const Band& all, std::vector<double>& residuals) {
  constexpr double rows_for_half = 250;
  double size = 0;
  for (const std::size_t i : all.places) size += std::abs(residuals[i]) * all.inverse_sizes[i];
  const double scored = all.size(&FoldResidual::scored);
  if (size == 0 || scored <= size) return;
  const double weight = 1 / (1 + std::pow(static_cast<double>(residuals.size()) / rows_for_half, 2));
  for (double& residual : residuals) residual *= std::lerp(1.0, scored / size, weight);
}

}  // namespace

std::vector<double> whole_model_residuals(const std::vector<FoldResidual>& rows, const std::vector<double>& log_sizes) {
  constexpr std::size_t most_bands = 6;
  constexpr std::size_t least_band = 100;
  const std::size_t bands = std::clamp<std::size_t>(rows.size() / least_band, 1, most_bands);
  std::vector<std::size_t> order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return log_sizes[i]; });
  std::vector<double> inverse_sizes(rows.size());
  std::ranges::transform(log_sizes, inverse_sizes.begin(), [](double log) { return std::exp(-log); });
  std::vector<double> residuals(rows.size());
  for (std::size_t band = 0; band < bands; ++band) {
    const std::span places(order.data() + band * order.size() / bands,
                           order.data() + (band + 1) * order.size() / bands);
    correct({places, rows, inverse_sizes}, residuals);
  }
  allow_for_selection({order, rows, inverse_sizes}, residuals);
  return residuals;
}

}  // namespace kernfit::mlp
