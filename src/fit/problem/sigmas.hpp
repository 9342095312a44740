// What the options say of the measurements' errors, as more expressions of the formula.
#pragma once

#include <map>

#include "formula/syntax/syntax.hpp"
#include "kernfit/fit.hpp"

namespace kernfit::fitting {

// Each is a column's name or an expression. Under the binomial loss they are the trials.
struct SigmaTexts {
  // For the responses that `named` leaves out. May be empty.
  std::string others;
  // By response, or by a column that the model reads.
  std::map<std::string, std::string> named;

  bool empty() const { return others.empty() && named.empty(); }
  bool operator==(const SigmaTexts&) const = default;
};

SigmaTexts sigma_texts(const FitOptions& options);

// The formula's syntax with its sigmas. Beside the models' parameters, they may use those that are `declared`. Throws
// InputError or OptionError.
formula::Syntax with_sigmas(const Formula& formula, const SigmaTexts& texts, const Table& table,
                            const std::vector<std::string>& declared);

}  // namespace kernfit::fitting
