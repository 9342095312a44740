// How far a screen's cost may lie from the scorer's.
#pragma once

#include <span>

#include "fit/search/grid/screen/plan.hpp"
#include "fit/search/grid/screen/probes.hpp"

namespace kernfit::fitting {

// Both parts apply to the root of a sum of squares, where errors in the residuals add, and to any other cost as it is.
struct Margin {
  double absolute = 0;
  double relative = 0;
  bool is_on_root = true;

  // The most that one side can give for a point that the other puts at `cost`.
  double widen(double cost) const;
};

// Estimates the margin by running the screen's program in f64 with rounding errors of the screen's size thrown in.
class MarginGauge {
 public:
  // `precision` is f32 or f64. All must outlive the gauge.
  MarginGauge(const Plan& plan, const Probes& probes, std::size_t rows, Precision precision);

  // Measures again at the best points, where terms may cancel as they do nowhere else.
  void measure_at(std::span<const GridPoint> leaders);

  // What the screen works with, and the narrower one that must still hold when the sweep is over.
  Margin generous() const { return margin(16); }
  Margin needed() const { return margin(4); }

 private:
  struct Reading {
    double size;
    double error;
  };

  Reading read(const GridPoint& point);
  void disturb(const Instruction& instruction, const double* operand, std::span<double> values);
  Margin margin(double safety) const;

  const Plan& plan_;
  const Problem& sample_;
  // All rows over those of the sample.
  double row_ratio_;
  bool is_f32_;
  formula::Evaluator tables_;
  formula::Evaluator truth_;
  std::vector<double> values_;
  u64 draws_ = 0;

  double data_size_ = 0;
  // The largest error at a probe, as a part of its size and the data's.
  double error_ratio_ = 0;
  double leaders_error_ = 0;
};

}  // namespace kernfit::fitting
