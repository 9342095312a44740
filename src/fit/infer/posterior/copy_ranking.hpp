// Which copies of a fit hold the mass, where the priors or the curves' own ranges tell them apart.
//
// Five exchangeable terms have 120 orders, far more than can each be a start. All fit as well, so a copy's mass is
// about that of the priors under the fit's normal errors. The search goes from the best copy so far, a mirror at a
// time.
#pragma once

#include "fit/infer/posterior/setting.hpp"
#include "formula/tape.hpp"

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
    // Over the best copy's.
    double cost;
    // Of the mass of all.
    double share;
    // The parameters in which it is many standard errors from the best, as a bit for each axis.
    u64 far;
  };
  // So many copies of a few answers are starts for each of many curves, and so many of a single fit are.
  static constexpr std::size_t few = 8;
  static constexpr std::size_t many = 32;
  // The share of the mass that may go without one.
  static constexpr double most_missed = 0.01;
  // The search ends after so many copies whose neighbours are no better. The second tries all the orders of six terms.
  static constexpr int quick = 24;
  static constexpr int thorough = 720;

  // Of the mirrors that move the `free` parameters, while the `shared` ones stand still. The setting must outlive it.
  CopyRanking(const Setting& setting, const std::vector<int>& free, const std::vector<int>& shared);

  // The best first. The `curves` move together, and each stands for `weight` of them.
  std::vector<Copy> rank(std::span<const CurveFit> curves, int patience, double weight = 1) const;
  // The best so many copies of a fit but itself, and those that the folding bars in part. They may be out of range.
  std::vector<Values> starts(CurveFit fit, std::size_t most) const;
  // Whether a curve's copies may be too many for its starts, or too far from other curves' to be found from those.
  bool may_be_missed() const { return telling_ != 0; }
  // The mass of such copies, but for the best so many.
  double share_past(const std::vector<Copy>& copies, std::size_t best) const;
  // To that copy.
  CurveFit nearest_in_range(const Move& move, const CurveFit& fit) const;

 private:
  class Search;
  struct Prior {
    formula::Tape cost;
    double typical;
    double curvature;
  };

  CurveFit applied(const Move& move, CurveFit fit) const;
  double cost_of(int parameter, double value, double error) const;

  const Setting& setting_;
  std::vector<int> free_;
  std::vector<int> shared_;
  std::vector<const Mirror*> folded_;
  std::vector<const Mirror*> unfolded_;
  // Those that any of the mirrors moves, but for phases that go round.
  std::vector<int> moved_;
  std::map<int, Prior> priors_;
  // A copy may be missed if it is far in one of these, which are bits as in `far`.
  u64 telling_ = 0;
};

}  // namespace kernfit::fitting::sampling
