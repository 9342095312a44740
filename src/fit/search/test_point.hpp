// A point near an answer at which every term matters. A change that keeps its curve is taken for a symmetry.
#pragma once

#include <functional>
#include <optional>

#include "fit/search/structure.hpp"
#include "fit/solve/linearizer.hpp"

namespace kernfit::fitting {

class TestPoint {
 public:
  TestPoint(const Problem& sample, const Space& space, const Structure& structure, Values answer, u64 seed);
  TestPoint(const TestPoint&) = delete;

  bool is_usable() const { return size_ > 0 && std::isfinite(size_); }
  const Values& values() const { return values_; }
  // The linear parameters that change sign to make up for `change`. Unset if no values of them do.
  std::optional<std::vector<int>> signs_after(const std::function<void(Values&)>& change, double tolerance);

 private:
  void prepare_rough_test();
  // What the linear parameters must change by to give the curve within that part of its size. Unset if nothing does.
  std::optional<Values> step_to_curve(Linearizer& linear, const Values& moved, double tolerance) const;

  const Space& space_;
  // Their responses are the curve.
  Problem exact_;
  std::optional<Problem> rough_;
  Linearizer linear_;
  std::optional<Linearizer> rough_linear_;
  Values values_;
  double size_ = 0;
};

}  // namespace kernfit::fitting
