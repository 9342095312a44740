// Plain numbers as a simulation's values.
#pragma once

#include "fit/model/simulation/interpreter.hpp"
#include "formula/ops/ops.hpp"

namespace kernfit::fitting {

template <>
struct batch::Lanes<double> {
  using Real = double;
  using Mask = bool;

  static double of(double constant) { return constant; }
  static double select(bool test, double yes, double no) { return test ? yes : no; }
  static bool any(bool test) { return test; }
  static double abs(double x) { return std::abs(x); }
  static double sqrt(double x) { return std::sqrt(x); }
  static double log(double x) { return std::log(x); }
  static double exp(double x) { return std::exp(x); }
  static double sin(double x) { return std::sin(x); }
  static double cos(double x) { return std::cos(x); }
  static double reciprocal(double x) { return 1 / x; }
  static const double* rows(const double* table, double number, int pitch) {
    return table + static_cast<long long>(number) * pitch;
  }
  template <class Function, class... Values>
  static double each(const Function& function, Values... values) {
    return function(values...);
  }
};

namespace simulation {

struct Scalars {
  using Value = double;
  static double apply(formula::Op op, double a, double b, double c) { return formula::apply(op, a, b, c); }
};

}  // namespace simulation
}  // namespace kernfit::fitting
