// Which of several fits of the same data to prefer. docs/judging.md gives the method.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernfit/curve.hpp"

namespace kernfit {

struct Comparison {
  struct Entry {
    /// Among the fits that were given.
    std::size_t index = 0;
    /// Those that the data determines.
    std::size_t parameters = 0;
    double cost = 0;
    double aicc = 0;
    double bic = 0;
    /// Over the best one's.
    double delta_aicc = 0;
    /// Akaike's. They add up to 1.
    double weight = 0;
  };
  /// By AICc, the best first.
  std::vector<Entry> ranking;

  /// Of whether the extra parameters are needed. It holds only if the smaller model is a case of the larger.
  struct Test {
    enum class Kind { f, likelihood_ratio };
    Kind kind = Kind::f;
    double statistic = 0;
    std::size_t extra_parameters = 0;
    /// The larger model's, for F.
    std::size_t degrees_of_freedom = 0;
    double p = 0;
  };
  /// For a pair with different numbers of parameters, unless the loss is robust.
  std::optional<Test> test;
  std::vector<std::string> notes;
};

/// Throws InputError for fits of different data, or under different losses. Messages call them by `names`.
Comparison compare(const std::vector<Curve>& fits, const std::vector<std::string>& names = {});

}  // namespace kernfit
