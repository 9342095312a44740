// All that a figure of a fit may show, before its axes and panels are chosen. Python pickles it.
#pragma once

#include "kernfit/plot.hpp"
#include "plot/figure.hpp"

namespace kernfit::plot {

// Beyond this many series, none has a band or terms, and they are overlaid unless panels are asked for.
constexpr std::size_t most_detailed_series = 36;

struct Term {
  std::string name;
  bool is_constant = false;
  // At each of `Trace::curve_x`.
  Numbers values;
};

// One response of one series: the rows that have the same labels, and their curve.
struct Trace {
  // Empty if there is only one.
  std::string series;
  // By row. The ends of error bars and their half-widths in x are empty if there are none.
  Numbers x;
  Numbers y;
  Numbers model;
  Numbers residuals;
  Numbers lower;
  Numbers upper;
  Numbers x_error;

  // In rising order of x, and fine enough for a linear axis and a logarithmic one. Any may be empty.
  Numbers curve_x;
  Numbers curve;
  Numbers band_lower;
  Numbers band_upper;
  // They add up to the curve.
  std::vector<Term> terms;
};

struct Response {
  std::string name;
  // Empty if no one column will do, and then x is the model's value.
  std::string x_name;
  bool is_x_date = false;
  // Whether the residuals are in units of sigma.
  bool is_standardised = false;
  // What the data calls for.
  bool log_x = false;
  bool log_y = false;
  std::vector<Trace> traces;
};

struct Scene {
  // What follows the responses' names in the heading.
  std::string caption;
  // The curves are then medians, and the bands credible.
  bool is_posterior = false;
  std::vector<Response> responses;
  // What lies below: the corner plot, cost curves, or parameters by group.
  std::vector<Block> extras;
};

// Chooses each response's axes from all its rows, and then drops the rows that others would hide.
void settle_scene(Scene& scene, const Formula& formula, FitLoss loss);

Scene fit_scene(const FitResult& result);
Scene groups_scene(const FitMaps& maps, const Table& table, const Formula& formula, const std::vector<Axis>& axes,
                   const FitOptions& options);

// One response of a fit, before `settle_scene`. It is drawn among `fits` fits, against `x_name` if that is set.
Response response_of(const FitResult& result, std::size_t response, std::size_t fits = 1,
                     const std::optional<std::string>& x_name = std::nullopt);

Figure fit_figure(const Scene& scene, const PlotOptions& options);

}  // namespace kernfit::plot
