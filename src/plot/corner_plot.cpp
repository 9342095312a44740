#include "plot/corner_plot.hpp"

#include <algorithm>
#include <cmath>

#include "core/format.hpp"
#include "plot/axis.hpp"
#include "plot/png.hpp"
#include "plot/svg.hpp"

namespace kernfit::plot {
namespace {

constexpr std::size_t most_values = 10;
constexpr std::size_t bins = 36;
constexpr double left_margin = 90;
constexpr double gap = 8;

// One value's draws along a side of its panels.
struct Marginal {
  Marginal(const PosteriorValue& shown, double least, double most, bool is_log)
      : value(&shown), low(least), high(most), is_logarithmic(is_log) {
    const ChartAxis unit = axis(0, bins);
    for (const double draw : shown.draws) {
      const double place = unit.pixel(draw);
      places.push_back(place >= 0 && place < bins ? static_cast<int>(place) : -1);
    }
  }
  ChartAxis axis(double first, double last) const { return {low, high, first, last, is_logarithmic}; }

  const PosteriorValue* value;
  double low;
  double high;
  bool is_logarithmic;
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

std::string histogram(const Marginal& marginal, Point corner, double side) {
  std::array<double, bins> counts{};
  for (const int place : marginal.places) {
    if (place >= 0) ++counts.at(place);
  }
  const double unit = 0.92 * side / std::max(std::ranges::max(counts), 1.0);
  std::string path = formatted("M{:.1f} {:.1f}", corner.x, corner.y + side);
  for (const double count : counts) path += formatted("V{:.1f}h{:.2f}", corner.y + side - count * unit, side / bins);
  std::string svg = formatted("<path d=\"{}V{:.1f}Z\" fill=\"#9cc3df\" stroke=\"#0072b2\"/>\n", path, corner.y + side);
  const ChartAxis axis = marginal.axis(corner.x, corner.x + side);
  for (const double quantile : {marginal.value->q05, marginal.value->q50, marginal.value->q95}) {
    if (std::isfinite(quantile))
      svg += segment({axis.pixel(quantile), corner.y}, {axis.pixel(quantile), corner.y + side}, "#555",
                     " stroke-dasharray=\"3 3\"");
  }
  return svg;
}

// The root of the count sets the shade, so that the tails show.
std::string joint_density(const Marginal& across, const Marginal& up, Point corner, double side) {
  std::vector<double> counts(bins * bins);
  for (std::size_t draw = 0; draw < up.places.size(); ++draw) {
    if (across.places[draw] >= 0 && up.places[draw] >= 0)
      ++counts[(bins - 1 - up.places[draw]) * bins + across.places[draw]];
  }
  const double most = std::max(std::ranges::max(counts), 1.0);
  std::vector<Colour> pixels(counts.size());
  std::ranges::transform(counts, pixels.begin(), [&](double count) {
    const auto shade = [&](double dark) {
      return static_cast<unsigned char>(std::lerp(255, dark, std::sqrt(count / most)));
    };
    return Colour{shade(0), shade(70), shade(130)};
  });
  return image(corner, {side, side}, pixels, bins);
}

// The labels are slanted, as a panel is narrow.
std::string bottom_axis(const Marginal& marginal, Point corner, double side) {
  const ChartAxis axis = marginal.axis(corner.x, corner.x + side);
  const double y = corner.y + side;
  std::string svg = text(corner.x + side / 2, y + 66, "middle", marginal.value->name, " font-size=\"13\"");
  for (const auto& [value, label] : marginal.axis(2 * side, 0).ticks(44)) {
    const double x = axis.pixel(value);
    svg += segment({x, y}, {x, y + 4}, "#555");
    svg += text(x + 3, y + 12, "end", label,
                formatted(R"x( font-size="10" transform="rotate(-50 {:.1f} {:.1f})")x", x + 3, y + 12));
  }
  return svg;
}

std::string left_axis(const Marginal& marginal, Point corner, double side) {
  const ChartAxis axis = marginal.axis(corner.y + side, corner.y);
  const double middle = corner.y + side / 2;
  std::string svg = text(18, middle, "middle", marginal.value->name,
                         formatted(R"x( font-size="13" transform="rotate(-90 18 {:.1f})")x", middle));
  for (const auto& [value, label] : marginal.axis(2 * side, 0).ticks(44)) {
    svg += segment({corner.x - 4, axis.pixel(value)}, {corner.x, axis.pixel(value)}, "#555");
    svg += text(corner.x - 6, axis.pixel(value) + 3, "end", label, " font-size=\"10\"");
  }
  return svg;
}

}  // namespace

CornerPlot draw_corner_plot(const Posterior& posterior, double top, double width) {
  constexpr double largest_side = 240;
  constexpr double title_height = 44;
  constexpr double bottom_margin = 80;
  const std::vector<Marginal> marginals = marginals_of(posterior);
  if (marginals.empty()) return {};
  const auto count = static_cast<double>(marginals.size());
  const double pitch = std::min((width - left_margin - gap) / count, largest_side);
  const double side = pitch - gap;
  const std::string title =
      posterior.status != PosteriorStatus::converged
          ? "Draws of chains that did not converge: this is not the posterior"
      : marginals.size() == most_values && posterior.values.size() > most_values
          ? formatted("Posterior of the first {} values, with the 5%, 50% and 95% quantiles", most_values)
          : "Posterior, with the 5%, 50% and 95% quantiles";
  std::string svg = text(left_margin, top + 28, "start", title, " font-size=\"15\"");
  for (std::size_t row = 0; row < marginals.size(); ++row) {
    for (std::size_t column = 0; column <= row; ++column) {
      const Point corner{left_margin + pitch * static_cast<double>(column),
                         top + title_height + pitch * static_cast<double>(row)};
      svg += column == row ? histogram(marginals[row], corner, side)
                           : joint_density(marginals[column], marginals[row], corner, side);
      svg += formatted(
          "<rect x=\"{0:.1f}\" y=\"{1:.1f}\" width=\"{2:.1f}\" height=\"{2:.1f}\" fill=\"none\" stroke=\"#555\"/>\n",
          corner.x, corner.y, side);
      if (row + 1 == marginals.size()) svg += bottom_axis(marginals[column], corner, side);
      if (column == 0 && row > 0) svg += left_axis(marginals[row], corner, side);
    }
  }
  return {svg, title_height + pitch * count + bottom_margin};
}

}  // namespace kernfit::plot
