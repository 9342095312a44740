// Parameter values that give one and the same curve are one answer, so the chains keep to the canonical one.
#pragma once

#include <map>

#include "fit/infer/posterior/folded_prior.hpp"
#include "fit/infer/posterior/maths/task.hpp"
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
  // The free parameters after a bubble sort of the terms, which makes no swap that is out of range.
  std::vector<NodeId> sorted(formula::Graph& graph, const std::vector<int>& free, const std::vector<int>& shared) const;
  // Whether the ranges may make the cost bar only a part of a mode.
  bool is_partial(const std::vector<int>& free, const std::vector<int>& shared) const;
  // To the copies that the cost may leave in part. They may be out of range.
  std::vector<Move> partial_moves(const std::vector<int>& free, const std::vector<int>& shared) const;
  // The folded mirrors that move the free parameters alone, and those whose copies are modes of their own.
  std::vector<const Mirror*> mirrors_of(const std::vector<int>& free, const std::vector<int>& shared) const;
  std::vector<const Mirror*> unfolded_of(const std::vector<int>& free, const std::vector<int>& shared) const;
  Values applied(const Move& move, Values values) const;
  // A phase whose range is less than a turn goes to the turn that begins with it.
  double wrapped(double value, std::size_t at) const;
  // The cost of the `shared` parameters cannot see the curves' own ranges. So this makes separate modes of the copies
  // that those may cut, given the least and the most that each own parameter could be. Returns whether there were any.
  bool unfold_where_cut(const std::vector<int>& shared, const std::map<int, std::pair<double, double>>& spans);
  // A phase that goes round always is.
  bool is_in_range(double value, std::size_t at) const;
  bool is_in_range(const Values& values, const std::vector<int>& parameters) const;
  // Whether it leads a term that can change places with another, whatever the priors.
  bool is_exchanged(int parameter) const;
  // If the parameter goes round, after how much. Otherwise 0.
  double period_of(int parameter) const { return cycles_.contains(parameter) ? cycles_.at(parameter).period : 0; }
  // Of one that does. An epoch's frequency is given by its axis.
  const Limits<double>& cycle_of(int parameter) const { return cycles_.at(parameter); }

 private:
  friend class FoldFinder;

  // The sizes of a frequency or a period that have no lower alias.
  struct Band {
    int parameter;
    double least;
    double most;
  };

  // One whose copy is in range, for some points at least.
  struct PossibleMove {
    Move move;
    bool is_partial;
  };

  Copies copies_in(formula::Graph& graph, const std::vector<int>& free) const;
  NodeId cycle_length(formula::Graph& graph, int parameter) const;
  NodeId cycle_weight(formula::Graph& graph, int parameter, const std::vector<int>& free,
                      const std::vector<int>& shared) const;
  // Whether the ranges leave room for its image anywhere.
  bool has_copies(const Mirror& mirror) const;
  // Whether it maps the ranges onto themselves, and stretches nothing.
  bool keeps_ranges(const Mirror& mirror) const;
  std::vector<PossibleMove> possible_moves(const std::vector<int>& free, const std::vector<int>& shared) const;

  std::vector<Range> ranges_;
  std::map<int, Limits<double>> cycles_;
  std::vector<Mirror> mirrors_;
  std::vector<Mirror> unfolded_;
  std::vector<Band> bands_;
};

}  // namespace kernfit::fitting::sampling
