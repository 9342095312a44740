// Changes of the parameters that leave the model's curve as it is, and the one answer among them that is reported.
#pragma once

#include <optional>

#include "fit/search/structure.hpp"

namespace kernfit::fitting {

// The linear parameters are to be solved for again after a change, and a change is to be kept only if the
// cost then ties.
class Symmetries {
 public:
  // Candidates come from the graph, and are tried on `sample` near each of `answers`. `space` must outlive the result.
  Symmetries(const Problem& sample, const Space& space, const Structure& structure, const std::vector<Values>& answers);

  void drop_inexact_aliases() {
    std::erase_if(aliases_, [](const Alias& alias) { return !alias.is_exact; });
  }

  // Moves toward the lowest alias, positive signs and rising order, within the bounds. Returns whether it did.
  bool canonicalise(Values& values) const;
  // The first parameters of two terms that could change places here, within the bounds.
  std::optional<std::pair<int, int>> exchangeable(const Values& values) const;

  // value → factor × value + shift.
  struct Change {
    int parameter;
    double factor;
    double shift;
  };
  static constexpr std::size_t most_changes = 16;
  // Made where `key` is negative.
  struct Flip {
    int key;
    std::vector<Change> changes;
  };
  // The frequency, or 1 over it, may grow by `step` if the phase grows by `phase_step`.
  struct Alias {
    int frequency;
    bool is_period;
    double step;
    int phase = -1;
    double phase_step = 0;
    // In place of a phase, an index into `cycles_`.
    int epoch = -1;
    // Whether the samples are even but for rounding. With a slight jitter, enough data tells the aliases apart.
    bool is_exact = true;
  };
  // A parameter in which the model repeats, other than by a phase's whole turn: the t0 of sin(w*(x - t0)), or the angle
  // of an ellipse.
  struct Cycle {
    int parameter;
    // Where the reported cycle begins, and how long it is. That is over the frequency, or times the period, if there is
    // one.
    double first;
    double length;
    int frequency = -1;
    bool is_period = false;
    // The amplitude whose sign half a cycle changes. -1 for none.
    int amplitude = -1;
  };
  // A parameter that must change when two terms change places, or all the labels of one.
  struct Follower {
    // As the f of f*u + (1 - f)*v, the r of a*(u + r*v), the volume of a dose's rise and fall, or its logarithm, and
    // the angle of an ellipse.
    enum class Rule { complement, reciprocal, ratio, difference, right_angle };
    std::vector<int> parameters;
    Rule rule = Rule::complement;
    // Whether a ratio or a difference is of the second term's key over the first's.
    bool is_reversed = false;

    void follow(Values& values, int first, int second) const;
  };
  // Terms that can change places, each as its parameters in a matching order. The first of each is what rises.
  struct Exchange {
    std::vector<std::vector<int>> terms;
    Follower follower;
  };

  // Where they were tried: near the first answer, with every term large enough to matter.
  const Values& test_point() const { return test_point_; }
  const std::vector<Alias>& aliases() const { return aliases_; }
  const std::vector<Flip>& flips() const { return flips_; }
  const std::vector<Exchange>& exchanges() const { return exchanges_; }
  const std::vector<Cycle>& cycles() const { return cycles_; }

 private:
  friend class SymmetryFinder;

  static void swap(Values& values, const std::vector<int>& first, const std::vector<int>& second,
                   const Follower& follower);
  bool fits(Values& values, int parameter) const;
  bool apply(const Flip& flip, Values& values) const;
  bool apply(const Alias& alias, Values& values) const;
  bool apply(const Cycle& cycle, Values& values) const;
  bool apply(const Exchange& exchange, Values& values) const;

  const Space* space_;
  Values test_point_;
  std::vector<Alias> aliases_;
  std::vector<Flip> flips_;
  std::vector<Exchange> exchanges_;
  std::vector<Cycle> cycles_;
};

}  // namespace kernfit::fitting
