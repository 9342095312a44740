// Fits of shared parameters to a sample of the groups, from given starts.
#pragma once

#include "fit/many/shared_search.hpp"
#include "fit/search/structure.hpp"

namespace kernfit::fitting::many {

// Each group's own parameters fit some of its noise, by another amount at each minimum. For so many in all, this is
// five standard deviations of what that does to a difference of costs, in rises at one standard error.
inline double luck_of(std::size_t parameters) { return 10 * std::sqrt(static_cast<double>(parameters)); }

class SampleFitter {
 public:
  struct Trial {
    // The shared values, with those of the sample's first group.
    Values values;
    double cost = INFINITY;
    double tolerance = 0;
    // The groups that have no finite cost.
    std::size_t lost = SIZE_MAX;
    // How many starts have led here.
    int starts = 1;

    std::pair<std::size_t, double> rank() const { return {lost, cost}; }
    bool ties_with(const Trial& best) const { return lost <= best.lost && cost <= best.cost + best.tolerance; }
  };
  struct Rivalry {
    // The lowest first.
    std::vector<SharedRival> rivals;
    // The lowest minimum that more groups could make the best.
    std::optional<SharedRival> contender;
  };

  // All the arguments but `members` must outlive it.
  SampleFitter(const Problem& problem, GroupRows members, const std::vector<Axis>& axes, const std::vector<int>& shared,
               Team& team);

  const Problem& sample() const { return sample_; }
  // With every parameter free.
  const Space& space() const { return space_; }
  Role role_of(int parameter) const { return roles_[parameter]; }
  std::size_t groups() const { return members_.size(); }
  Problem group(std::size_t member) const { return problem_.with_rows(members_[member]); }
  Sharing sharing_at(const Values& values) const;
  bool are_alike(const Values& a, const Values& b, double near) const;
  // Whether they ended in one minimum. Far from 0, values that are alike may still be many minima apart.
  bool are_twins(const Trial& a, const Trial& b) const {
    return are_alike(a.values, b.values, 1e-2) && a.ties_with(b) && b.ties_with(a);
  }

  // The rise in cost at one standard error, from the sample's least cost.
  double unit_rise(double cost) const;
  double luck() const { return luck_of(members_.size() * space_.free.size()); }

  // All the parameters move together, as in a single fit from a start.
  Values polished(const Values& start) const;
  // Each after a descent in all but the `held` parameters.
  std::vector<Trial> settled(std::vector<Trial> trials, const std::vector<int>& held) const;
  void make_canonical(Trial& best, bool is_rival = false) const;
  Rivalry rivals_of(const Trial& best, std::vector<Trial> trials) const;

 private:
  Trial descend_from(const Values& start, const std::vector<int>& held = {}) const;
  int parted_by(const Trial& best, const Trial& other) const;

  const Problem& problem_;
  const std::vector<Axis>& axes_;
  const std::vector<int>& shared_;
  Team& team_;
  GroupRows members_;
  Problem sample_;
  std::vector<u64> starts_{0};
  Space space_;
  std::vector<Role> roles_;
};

}  // namespace kernfit::fitting::many
