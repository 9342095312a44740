#include "plot/corner_plot.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "plot/scale.hpp"

namespace kernfit::plot {
namespace {

constexpr std::size_t most_values = 10;
constexpr std::size_t bins = 36;

// One value's draws along a side of its panels.
struct Marginal {
  Marginal(const PosteriorValue& shown, double least, double most, bool is_log)
      : value(&shown), scale{.label = shown.name, .is_log = is_log} {
    span_values(scale, {least, most});
    const Ruler ruler(scale);
    for (const double draw : shown.draws) {
      const double place = ruler(draw) * bins;
      places.push_back(place >= 0 && place < bins ? static_cast<int>(place) : -1);
    }
  }

  double edge(std::size_t bin) const {
    return unwarp(scale, std::lerp(warp(scale, scale.low), warp(scale, scale.high), static_cast<double>(bin) / bins));
  }

  const PosteriorValue* value;
  Scale scale;
  // Each draw's bin, or -1.
  std::vector<int> places;
};

// Without the outer thousandths. A long tail gets a logarithmic axis.
std::vector<Marginal> marginals_of(const Posterior& posterior) {
  std::vector<Marginal> all;
  for (const PosteriorValue& value : posterior.values) {
    std::vector<double> sorted = value.draws;
    std::erase_if(sorted, [](double draw) { return !std::isfinite(draw); });
    std::ranges::sort(sorted);
    if (sorted.empty() || all.size() == most_values) continue;
    const double least = sorted[sorted.size() / 500];
    const double most = sorted[sorted.size() - 1 - sorted.size() / 500];
    if (least < most) all.emplace_back(value, least, most, least > 0 && most > 6 * sorted[sorted.size() / 2]);
  }
  return all;
}

Panel histogram(const Marginal& marginal) {
  std::array<double, bins> counts{};
  for (const int place : marginal.places) {
    if (place >= 0) ++counts.at(place);
  }
  Layer outline;
  for (std::size_t bin = 0; bin < bins; ++bin) {
    outline.x.insert(outline.x.end(), {marginal.edge(bin), marginal.edge(bin + 1)});
    outline.y.insert(outline.y.end(), 2, counts.at(bin));
  }
  const Layer area{.style = Style::band, .x = outline.x, .lower = Numbers(2 * bins), .upper = outline.y};
  return {.y = Scale{.high = 1.08 * std::max(std::ranges::max(counts), 1.0), .names = {{0, ""}}, .is_labelled = false},
          .layers = {area, outline},
          .markers = {{marginal.value->q05}, {marginal.value->q50}, {marginal.value->q95}}};
}

// The root of the count sets the shade, so that the tails show.
Panel joint_density(const Marginal& across, const Marginal& up) {
  Picture picture{.values = Numbers(bins * bins), .columns = bins, .colours = {"#ffffff", "#004682"}};
  for (std::size_t draw = 0; draw < up.places.size(); ++draw) {
    if (across.places[draw] >= 0 && up.places[draw] >= 0)
      ++picture.values[(bins - 1 - up.places[draw]) * bins + across.places[draw]];
  }
  for (double& value : picture.values) value = std::sqrt(value);
  picture.scale.high = std::max(std::ranges::max(picture.values), 1.0);
  picture.scale.is_labelled = false;
  return {.y = up.scale, .picture = std::move(picture)};
}

}  // namespace

Block corner_plot(const Posterior& posterior) {
  const std::vector<Marginal> marginals = marginals_of(posterior);
  if (marginals.empty()) return {};
  const double side = std::clamp(std::floor(790.0 / static_cast<double>(marginals.size())) - 8, 90.0, 230.0);
  Block block{posterior.status != PosteriorStatus::converged
                  ? "Draws of chains that did not converge: this is not the posterior"
              : marginals.size() == most_values && posterior.values.size() > most_values
                  ? formatted("Posterior of the first {} values, with the 5%, 50% and 95% quantiles", most_values)
                  : "Posterior, with the 5%, 50% and 95% quantiles"};
  for (std::size_t row = 0; row < marginals.size(); ++row) {
    std::vector<Panel>& panels = block.rows.emplace_back();
    for (std::size_t column = 0; column <= row; ++column) {
      Panel& panel = panels.emplace_back(column == row ? histogram(marginals[row])
                                                       : joint_density(marginals[column], marginals[row]));
      panel.x = marginals[column].scale;
      panel.x.is_labelled = row + 1 == marginals.size();
      panel.x.is_slanted = true;
      panel.y.is_labelled &= column == 0;
      panel.area = {.width = side, .height = side};
    }
  }
  return block;
}

}  // namespace kernfit::plot
