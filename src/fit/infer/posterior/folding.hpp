// Parameter values that give one and the same curve are one answer, so the chains keep to the canonical one.
#pragma once

#include <map>

#include "fit/infer/posterior/mirror.hpp"
#include "fit/infer/posterior/priors.hpp"

namespace kernfit::fitting::sampling {

// It leaves out the symmetries that a prior breaks: their copies are true modes, each with its own weight.
class Folding {
 public:
  Folding() = default;
  // `problem` has the rows of one curve, and no blocks. `answers` are fits of it, or of curves like it.
  Folding(const Problem& problem, const std::vector<Axis>& axes, const Priors& priors,
          const std::vector<Values>& answers);

  // The cost that keeps the `free` parameters canonical, while the `shared` ones stand still. Input n is parameter n.
  NodeId cost(formula::Graph& graph, const std::vector<int>& free, const std::vector<int>& shared) const;
  // The mirror images of `values` that are modes of their own.
  std::vector<Values> copies_of(const Values& values) const;
  // If the parameter goes round, after how much. Otherwise 0.
  double period_of(std::size_t parameter) const { return parameter < periods_.size() ? periods_[parameter] : 0; }
  // The frequency that sets an epoch's period, with the size at which it has the period above.
  struct Pace {
    int frequency;
    bool is_period;
    double size;
  };
  const std::map<int, Pace>& epochs() const { return epochs_; }

 private:
  friend class FoldFinder;

  // The sizes of a frequency or a period that have no lower alias.
  struct Band {
    int parameter;
    double least;
    double most;
  };

  NodeId has_image(formula::Graph& graph, const Mirror& mirror, const std::vector<int>& free) const;
  NodeId image_weight(formula::Graph& graph, const Mirror& mirror, const std::vector<int>& free) const;

  std::vector<bool> is_logarithmic_;
  Values low_;
  Values high_;
  Values periods_;
  std::map<int, Pace> epochs_;
  std::vector<Mirror> mirrors_;
  std::vector<Mirror> unfolded_;
  std::vector<Band> bands_;
};

}  // namespace kernfit::fitting::sampling
