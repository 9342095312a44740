// Which copies of a fit hold the mass, where the priors or the ranges tell them apart.
//
// Five exchangeable terms have 120 orders, far more than can each be a start. All fit as well, so a copy's mass is
// about that of the priors under the fit's normal errors. The search goes on from the best copy so far, a mirror at a
// time. Where the ranges decide the canonical order, draws from those errors then show which orders occur.
#pragma once

#include "fit/infer/posterior/canonicaliser.hpp"
#include "fit/infer/posterior/setting.hpp"
#include "fit/infer/posterior/smoothed_prior.hpp"

namespace kernfit::fitting::sampling {

// Each has a number for every axis. An error may be NaN.
struct CurveFit {
  explicit CurveFit(std::size_t axes) : values(axes), errors(axes, NAN) {}
  CurveFit(Values own_values, Values own_errors) : values(std::move(own_values)), errors(std::move(own_errors)) {}

  Values values;
  Values errors;
};

class CopyRanking {
 public:
  struct Copy {
    Move move;
    // A point in it, or else near it.
    Values start;
    // Over the best copy's.
    double cost;
    // Of the mass of all.
    double share;
    // The parameters in which it is many standard errors from the best, as a bit for each axis.
    u64 far;
  };
  // How many copies become starts: of each of the answers that many curves start from, and of a single fit.
  static constexpr std::size_t few = 8;
  static constexpr std::size_t many = 32;
  // The share of the mass that may go without a start.
  static constexpr double most_missed = 0.01;
  struct Depth {
    // The search ends after so many copies whose neighbours are no better.
    int patience;
    // From the fit's errors, shared among the copies by their mass.
    int draws;
  };
  static constexpr Depth quick{24, 512};
  // It tries all the orders of six terms.
  static constexpr Depth thorough{720, 8192};

  // Of the mirrors that move the `free` parameters, while the `shared` ones stand still. The setting must outlive it.
  CopyRanking(const Setting& setting, const std::vector<int>& free, const std::vector<int>& shared);

  // The best first. The `curves` move together, and each stands for `weight` of them.
  std::vector<Copy> rank(std::span<const CurveFit> curves, Depth depth, double weight = 1) const;
  // The best so many copies of a fit but itself, and those that the folding bars in part. They may be out of range.
  std::vector<Values> starts(CurveFit fit, std::size_t most) const;
  // Whether a curve's copies may be too many for its starts, or too far from other curves' to be found from those.
  bool may_be_missed() const { return telling_ != 0; }
  // The mass of such copies, but for the best so many.
  double share_past(const std::vector<Copy>& copies, std::size_t best) const;
  // The fit after the move, held within the ranges.
  CurveFit nearest_in_range(const Move& move, const CurveFit& fit) const;

  Canonicaliser canonicalise;

 private:
  class Search;

  bool may_change_order(const CurveFit& fit) const;
  CurveFit applied(const Move& move, CurveFit fit) const;

  const Setting& setting_;
  std::vector<const Mirror*> unfolded_;
  std::vector<Move> partial_moves_;
  // Those that any of the mirrors moves, but for phases that go round.
  std::vector<int> moved_;
  // Those of them that are free.
  std::vector<int> free_;
  std::map<int, SmoothedPrior> priors_;
  // The ends of the ranges that may cut a copy, and if there are any, the cost of the folding.
  std::vector<double> ends_;
  std::optional<formula::Tape> folding_cost_;
  // A copy may be missed if it is far in one of these, which are bits as in `far`.
  u64 telling_ = 0;
};

}  // namespace kernfit::fitting::sampling
