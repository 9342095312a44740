// The shared maths on the host's plain doubles, for input rules and output activations.
#pragma once

#include <algorithm>
#include <cmath>

#include "mlp/net/maths/activations.hpp"

namespace kernfit::mlp {

template <>
struct Math<double> {
  static double of(double constant) { return constant; }
  static double select(bool test, double yes, double no) { return test ? yes : no; }
  static bool is_nan(double z) { return std::isnan(z); }
  static double ramp(double z) { return std::max(z, 0.0); }
  static double clamp(double z, double low, double high) { return std::min(std::max(z, low), high); }
  static double abs(double z) { return std::abs(z); }
  static double floor(double z) { return std::floor(z); }
  static double divide(double top, double bottom) { return top / bottom; }
  static double exp(double z) { return std::exp(z); }
  static double log(double z) { return std::log(z); }
  static double log1p(double z) { return std::log1p(z); }
  static double tanh(double z) { return std::tanh(z); }
  static double erf(double z) { return std::erf(z); }
};

}  // namespace kernfit::mlp
