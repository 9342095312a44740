// A problem and its bounds, made ready for the batch's kernels on either device.
#pragma once

#include <algorithm>
#include <limits>

#include "fit/problem/space.hpp"
#include "fit/solve/maths/task.hpp"
#include "formula/tape.hpp"

namespace kernfit::fitting::batch {

class Plan {
 public:
  // For many curves. `groups` is as `Task::starts`, or empty for a stack. `start` has a value for each axis, or is
  // empty for a search. Without `polishes`, no parameter is solved for. The space holds the `shared` axes at a
  // first value.
  Plan(Problem problem, Space space, std::vector<u64> groups, const Values& start, bool polishes,
       const std::vector<int>& shared = {});
  // For the search of a single curve.
  Plan(const Problem& problem, Space space) : Plan(problem, std::move(space), {0, problem.rows()}, {}, true) {
    is_single_ = true;
  }

  const Problem& problem() const { return problem_; }
  const Space& space() const { return space_; }
  const Form& form() const { return form_; }
  const std::vector<u64>& groups() const { return groups_; }
  bool polishes() const { return polishes_; }
  bool is_finished_by_batch() const { return !is_single_; }
  // In the kernels' order.
  const Values& start() const { return start_; }

  // For each of the kernels' parameters, its axis. Fixed axes beyond `most_parameters` are constants of the tapes.
  const std::vector<int>& order() const { return order_; }
  u64 mask_of(const std::vector<int>& axes) const;
  void to_slots(const Values& values, double* slots) const;
  void to_axes(const double* slots, Values& values) const;

  // The model, then its slope in each unknown of a projection.
  const formula::Tape& shapes() const { return shapes_; }
  // The model, then its slope in each free parameter.
  const formula::Tape& slopes() const { return slopes_; }
  // The same with the shared ones too.
  const formula::Tape& all_slopes() const { return all_slopes_; }
  // Each derived value in turn, with all its slopes.
  const formula::Tape& derived() const { return derived_; }

  // Of a simulated model: those that go with the shapes, the slopes and all the slopes. Their exports follow the
  // columns.
  const std::vector<const simulation::Program*>& programs() const { return programs_; }
  // For each of the simulation's parameters, its place in the kernels' order.
  std::vector<int> simulated_slots() const;
  // Whether each curve's samples are the first points of a series, in order.
  bool follows_series() const;

  // Its pointers are left for the engine to set.
  template <class Real>
  Task<Real> task() const;
  template <class Real>
  std::vector<Real> columns() const;

  double mean_samples() const;
  // Of a simulated model.
  double series_per_curve() const { return timeline_share_ * static_cast<double>(problem_.dynamics->series); }
  std::size_t longest_curve() const;
  // Rough times for one curve, in additions.
  double cost_effort() const;
  double descent_effort() const;
  // Of an integration, with the slopes. It is 1 without states.
  double step_effort() const { return form_.is_integrated ? programs_[1]->step_effort() : 1; }
  double effort_of(std::span<const Round> rounds) const;

 private:
  Form arrange(bool solves, const std::vector<int>& shared);
  std::vector<const simulation::Program*> find_programs() const;
  formula::Tape lower_model(std::size_t which, int unknowns, bool is_scale) const;
  formula::Tape lower(std::span<const NodeId> values, int unknowns, bool is_scale) const;
  NodeId copy_in_order(NodeId value, formula::Graph& graph) const;

  Problem problem_;
  Space space_;
  std::vector<u64> groups_;
  bool polishes_;
  bool is_single_ = false;
  // Of a simulation's points, about the part that one curve goes through.
  double timeline_share_ = 1;
  std::vector<int> order_;
  Form form_;
  Values start_;
  std::vector<const simulation::Program*> programs_;
  formula::Tape shapes_;
  formula::Tape slopes_;
  formula::Tape all_slopes_;
  formula::Tape derived_;
};

// An end that the type cannot hold becomes infinite.
template <class Real>
Bounds<Real> narrowed(const Bounds<double>& bounds) {
  const auto held = [](double value) {
    return std::abs(value) > std::numeric_limits<Real>::max() ? Real(value * INFINITY) : Real(value);
  };
  return {held(bounds.low), held(bounds.high), held(bounds.span), held(bounds.span_per_value)};
}

}  // namespace kernfit::fitting::batch
