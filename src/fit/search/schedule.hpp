// The rounds that a start goes through.
#pragma once

#include "fit/search/structure.hpp"
#include "fit/solve/plan.hpp"

namespace kernfit::fitting {

class Schedule {
 public:
  // Starts are of this many kinds. The first screens the most draws, which finds a narrow basin, and the last the
  // fewest, which finds one whose floor is far below its rim.
  static constexpr int kinds = 3;

  Schedule(const batch::Plan& plan, const Structure& structure, int steps);

  // From nothing: all the parameters are drawn.
  std::vector<batch::Round> bare(int kind) const;
  // The same, then each term again with the others where they are. No search of the whole space can hit five peaks at
  // once, but a fit that has four needs only the fifth found.
  std::vector<batch::Round> fresh(int kind) const;
  // From a minimum: each term is drawn again, then each parameter, and all are shaken. Only a thorough search does both
  // of the first two.
  std::vector<batch::Round> onward(int kind, bool is_thorough) const;
  // Only the linear parameters are solved for, before a descent.
  std::vector<batch::Round> descent() const;

 private:
  batch::Round redraw(const std::vector<int>& parameters, int kind) const;
  int most_halvings() const;
  void add_splits(std::vector<batch::Round>& rounds) const;
  void add_nudges(std::vector<batch::Round>& rounds) const;

  const batch::Plan& plan_;
  const Structure& structure_;
  int steps_;
};

}  // namespace kernfit::fitting
