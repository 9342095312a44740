// Limited-memory BFGS with a strong Wolfe line search. The caller works out the function, so that many searches can
// share a launch.
#pragma once

#include <optional>
#include <vector>

#include "mlp/engine/inverse_hessian.hpp"

namespace kernfit::mlp {

// The defaults are those of SciPy's L-BFGS-B.
struct LbfgsOptions {
  // It has settled once no slope is steeper than this.
  double slope_tolerance = 0;
  // For a few hundred parameters: full BFGS in place of the limited memory.
  bool keeps_all_curvature = false;
  // It has also settled once a step gains no more than this part of the value, or of `least_scale` if that is larger.
  double least_gain = 2.2e-9;
  double least_scale = 1;
};

class Lbfgs {
 public:
  using Vector = std::vector<double>;

  Lbfgs(const Vector& start, const LbfgsOptions& options);

  // Where it wants the function next.
  const Vector& trial() const { return trial_; }
  // Returns whether that ended an iteration.
  bool take(double value, Vector gradient);

  const Vector& point() const { return best_.point; }
  double value() const { return best_.value; }
  // The gradient is flat, or no step gains more than rounding would.
  bool is_settled() const { return is_settled_; }
  int evaluations() const { return evaluations_; }

 private:
  struct Place {
    Vector point;
    double value = 0;
    Vector gradient;
  };
  // A place along the line, with the slope along it.
  struct Probe {
    double step = 0;
    double value = 0;
    double slope = 0;
  };

  void begin_line();
  void try_step(double step);
  double next_step() const;
  void move_to(Place place);

  LbfgsOptions options_;
  Place best_;
  std::unique_ptr<InverseHessian> inverse_hessian_;
  bool is_settled_ = false;
  int evaluations_ = 0;

  Vector direction_;
  Vector trial_;
  double step_ = 0;
  int tries_ = 0;
  Probe origin_;
  // The lowest so far, and one such that a minimum lies between the two.
  Probe low_;
  Place low_place_;
  std::optional<Probe> beyond_;
};

}  // namespace kernfit::mlp
