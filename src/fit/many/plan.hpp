// A formula and its axes, made ready for the kernels of either device.
#pragma once

#include "fit/many/maths/task.hpp"
#include "fit/polish/space.hpp"

namespace kernfit::fitting::many {

// Straight-line code for the model and some of its slopes. Operands are earlier nodes. An input is a parameter in the
// kernels' order, or after those a column.
struct Listing {
  std::vector<formula::Node> nodes;
  // The model, then each slope.
  std::vector<int> results;
};

class Plan {
 public:
  // `starts` is as in `Task`, or empty. Throws OptionError for too many parameters or points.
  Plan(Problem problem, const std::vector<Axis>& axes, const FitOptions& options, std::vector<u64> starts);

  const Problem& problem() const { return problem_; }
  const Form& form() const { return form_; }
  // For each of the kernels' parameters, its axis.
  const std::vector<int>& order() const { return order_; }
  const std::vector<Axis>& axes() const { return space_.axes; }
  const std::vector<Axis>& searched() const { return searched_; }
  const std::vector<u64>& starts() const { return starts_; }
  // With the slopes in the first `count` parameters.
  Listing listing(int count) const;

  // The mean rows of a curve, and the rough time of its fit in additions.
  double samples() const;
  double effort() const;
  // Whether f32 holds the columns and the model, and its normal equations are likely to keep a few digits.
  bool suits_f32() const;

  // A task with the memory that it points to.
  template <class Real>
  struct Tables {
    Task<Real> task;
    std::vector<Real> columns;
    std::vector<Real> points;
    std::vector<Real> shapes;
  };
  template <class Real>
  Tables<Real> tables(int threads) const;

 private:
  void lay_grid();
  // A value for each axis. The linear parameters are at 0.
  Values point(u32 index) const;
  Values probe(u64 number) const;

  Problem problem_;
  Space space_;
  std::vector<u64> starts_;
  bool polishes_;
  Form form_;
  std::vector<int> order_;
  std::vector<Axis> searched_;
  u32 point_count_ = 0;
  // Empty if there is a search.
  Values start_;
};

}  // namespace kernfit::fitting::many
