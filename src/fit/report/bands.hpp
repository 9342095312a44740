// A fitted curve at new rows, with the doubt in it or in a new measurement.
#pragma once

#include "fit/report/curve_data.hpp"

namespace kernfit::fitting {

// In the units of the response as the formula writes it. Successes are shares of their trials.
struct Band {
  std::vector<double> middle;
  std::vector<double> lower;
  std::vector<double> upper;
};

enum class BandOf { curve, measurement };

// One for each response. Throws InputError if the table lacks what they need, or has a label that the fit never saw.
std::vector<Band> evaluate_bands(const CurveData& curve, const Table& table, double confidence, BandOf kind,
                                 std::vector<std::string>* notes = nullptr);

}  // namespace kernfit::fitting
