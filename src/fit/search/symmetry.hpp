// Changes of the parameters that leave the model's curve as it is, and the one answer among them that is reported.
#pragma once

#include "fit/search/structure.hpp"

namespace kernfit::fitting {

// All but the linear parameters are changed. Those are to be solved for again, and a change is to be kept only if the
// cost then ties.
class Symmetries {
 public:
  // Candidates come from the graph, and are tried on `sample` near each of `answers`. `space` must outlive the result.
  Symmetries(const Problem& sample, const Space& space, const Structure& structure, const std::vector<Values>& answers);

  // Moves toward the lowest alias, positive signs and rising order, within the bounds. Returns whether it did.
  bool canonicalise(Values& values) const;

 private:
  friend class SymmetryFinder;

  // value → factor × value + shift.
  struct Change {
    int parameter;
    double factor;
    double shift;
  };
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
  };
  // A parameter that must change when two terms change places.
  struct Follower {
    // As the f of f*u + (1 - f)*v, the r of a*(u + r*v), and the volume of a dose's rise and fall, or its logarithm.
    enum class Rule { complement, reciprocal, ratio, difference };
    int parameter = -1;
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

  static void swap(Values& values, const std::vector<int>& first, const std::vector<int>& second,
                   const Follower& follower);
  bool fits(Values& values, int parameter) const;
  bool apply(const Flip& flip, Values& values) const;
  bool apply(const Alias& alias, Values& values) const;
  bool apply(const Exchange& exchange, Values& values) const;

  const Space* space_;
  std::vector<Alias> aliases_;
  std::vector<Flip> flips_;
  std::vector<Exchange> exchanges_;
};

}  // namespace kernfit::fitting
