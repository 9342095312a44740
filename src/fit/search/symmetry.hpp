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
  // Terms that can change places, each as its parameters in a matching order. The first of each is what rises.
  struct Exchange {
    std::vector<std::vector<int>> terms;
    // Becomes 1 minus itself when two terms do, as the f in f*a + (1 - f)*b. -1 for none.
    int complement = -1;
  };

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
