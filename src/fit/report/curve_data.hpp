// What a fitted curve holds.
#pragma once

#include <string>
#include <vector>

#include "kernfit/curve.hpp"

namespace kernfit::fitting {

struct CurveData {
  Formula formula;
  std::vector<std::string> names;
  std::vector<double> values;
  // NaN where there is none.
  std::vector<double> standard_errors;
  // As in `Uncertainty`.
  std::vector<std::vector<double>> covariance_factor;
  std::vector<std::vector<double>> free_directions;
  double degrees_of_freedom = 0;

  // The formula's names for the columns that the model reads, and for those of them that held dates.
  std::vector<std::string> columns;
  std::vector<std::string> date_columns;
  Conventions conventions;

  // Only for people who read the file.
  std::string status;
  double cost = 0;
  std::size_t rows = 0;

  Curve into_curve() && { return Curve(std::make_shared<const CurveData>(std::move(*this))); }
  static const CurveData& of(const Curve& curve) { return *curve.data_; }
};

std::string encode_curve(const CurveData& curve);
// Throws InputError, saying what is wrong.
CurveData decode_curve(const std::string& text);
// For a file that has been read already, as it may be a pipe.
bool looks_like_curve(std::string_view bytes);
Curve open_curve(std::string_view bytes, const std::filesystem::path& path);

// The model and its band, in the units of the response as the formula writes it. `table` holds the model's columns.
struct Band {
  std::vector<double> middle;
  std::vector<double> lower;
  std::vector<double> upper;
};
Band evaluate_band(const CurveData& curve, const Table& table, double confidence);

// Throws OptionError unless it lies between 0 and 1.
void check_confidence(double confidence);

}  // namespace kernfit::fitting
