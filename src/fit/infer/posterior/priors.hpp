// The distributions of --prior.
#pragma once

#include <optional>

#include "formula/graph.hpp"
#include "kernfit/fit.hpp"

namespace kernfit::fitting::sampling {

struct Family;

class Distribution {
 public:
  // From a text such as "normal(0, 1/30)". Throws OptionError.
  explicit Distribution(std::string_view text);

  // Twice the negative logarithm of the density, but for a constant.
  formula::NodeId cost(formula::Graph& graph, formula::NodeId value) const;
  double cost(double value) const;
  // A positive stand-in for half its second derivative.
  formula::NodeId curvature(formula::Graph& graph, formula::NodeId value) const;
  double typical_value() const;
  // Cuts a range down to where the density is above 0. Throws OptionError if nothing is left.
  void narrow(Axis& axis) const;

 private:
  formula::NodeId build(const char* text, formula::Graph& graph, formula::NodeId value) const;

  const Family* family_ = nullptr;
  std::vector<double> arguments_;
};

class Priors {
 public:
  // Throws OptionError.
  explicit Priors(const FitOptions& options);

  // That of a[1] is its own, or else a's. Null if it has none.
  const Distribution* of(const std::string& name) const;
  void narrow(std::vector<Axis>& axes) const;
  // Throws OptionError if a prior is for none of these.
  void check_names(const std::vector<std::string>& known) const;
  std::vector<std::string> names() const;

 private:
  std::vector<std::pair<std::string, Distribution>> all_;
};

// Throws OptionError for what no table could make right.
void check_posterior_options(const FitOptions& options);

}  // namespace kernfit::fitting::sampling
