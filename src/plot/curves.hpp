// A fitted curve between its data's points, with its band and its terms.
#pragma once

#include <span>

#include "fit/report/curve_data.hpp"
#include "plot/scene.hpp"

namespace kernfit::plot {

// The column of time, as the formula calls it. Empty for a model without states.
std::string time_name(const fitting::CurveData& curve);

// The first columns of a fit's residuals: the model's, its indices, and the series unless it is one of those.
std::span<const Column> inputs_of(const FitResult& result);

// Empty for a gap.
std::string label_at(const Column& column, std::size_t row);

// Adds the curve to a trace that has its rows, of which `row` is one in the residuals. The other inputs stay as they
// are there. `series` is how many curves the figure has, which sets how fine each is.
void add_curve(const FitResult& result, std::size_t response, const std::string& x_name, std::size_t row,
               std::size_t series, Trace& trace);

}  // namespace kernfit::plot
