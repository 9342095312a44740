// A model with states between its data's times.
#pragma once

#include "fit/report/bands.hpp"

namespace kernfit::plot {

// The column of time, as the formula calls it. Empty for a model without states.
std::string time_name(const fitting::CurveData& curve);

// A response's band at `times`, simulated with the doses and inputs of one of the curve's histories. `labels` has a
// text for each column of text and each index, by name.
fitting::Band trajectory(const fitting::CurveData& curve, const Table& history,
                         const std::map<std::string, std::string>& labels, const std::vector<double>& times,
                         std::size_t response, double confidence);

}  // namespace kernfit::plot
