// What a fitted curve holds.
#pragma once

#include <string>
#include <vector>

#include "fit/problem/sigmas.hpp"
#include "fit/solve/covariance.hpp"
#include "kernfit/curve.hpp"

namespace kernfit::fitting {

// A plot has a curve for so many series or groups: enough for a plate of 384 wells.
constexpr std::size_t most_drawn_series = 400;

struct CurveData {
  Formula formula;
  std::vector<std::string> names;
  std::vector<double> values;
  // NaN where there is none.
  std::vector<double> standard_errors;
  // Its factors are empty if the fit has no errors.
  Covariance covariance;
  double degrees_of_freedom = 0;
  std::vector<FittedParameter> derived;

  // The formula's names for the columns that the model reads, and for those that held dates or text.
  std::vector<std::string> columns;
  std::vector<std::string> date_columns;
  std::vector<std::string> text_columns;
  // Each index column's labels.
  std::map<std::string, std::vector<std::string>> labels;
  // The column of `FitOptions::series`, or empty.
  std::string series;
  Conventions conventions;
  // Of a model with states, for a plot: `columns` on all the rows of the series that are drawn, by their labels. It is
  // not saved.
  std::map<std::string, Table> histories;

  // What a new measurement needs.
  struct Noise {
    SigmaTexts sigmas;
    // Those that only the sigmas read.
    std::vector<std::string> columns;
    // For each response: what multiplies its sigma, or if it has none, is its sigma. Empty if that is not known.
    std::vector<double> scatters;
    // Under a robust loss, the residuals' sizes in those sigmas, at each percentile.
    std::vector<double> percentiles;
  } noise;

  // From a posterior, if its chains converged. A list is empty for a value that does not vary.
  struct Draws {
    std::size_t count = 0;
    // For each name, and as `Noise::scatters` for each response, where an empty list stands for 1.
    std::vector<std::vector<double>> parameters;
    std::vector<std::vector<double>> scatters;
  } draws;

  // What a comparison needs.
  struct Measures {
    // Of the responses' values in any order, and of the sigmas that were given. Empty if none of this is known.
    std::string data_checksum;
    std::string sigma_checksum;
    FitLoss loss = FitLoss::squares;
    double delta = 1;
    SigmaUse sigma = SigmaUse::residuals;
    std::size_t parameters = 0;
    // Sigmas and scales that came from the residuals.
    std::size_t estimated_sigmas = 0;
    double nll = 0;
    double aicc = 0;
    double bic = 0;
  } measures;

  std::string status;
  double cost = 0;
  std::size_t rows = 0;

  bool has_bands() const { return !covariance.empty() || draws.count > 0; }

  Curve into_curve() && { return Curve(std::make_shared<const CurveData>(std::move(*this))); }
  static const CurveData& of(const Curve& curve) { return *curve.data_; }
};

std::string encode_curve(const CurveData& curve);
// Throws InputError, saying what is wrong.
CurveData decode_curve(const std::string& text);
// For a file that has been read already, as it may be a pipe.
bool looks_like_curve(std::string_view bytes);
Curve open_curve(std::string_view bytes, const std::filesystem::path& path);

// Throws OptionError unless it lies between 0 and 1.
void check_confidence(double confidence, std::string_view flag = "--confidence");

}  // namespace kernfit::fitting
