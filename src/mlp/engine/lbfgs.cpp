#include "mlp/engine/lbfgs.hpp"

#include <algorithm>
#include <cmath>

#include "mlp/engine/as_eigen.hpp"

namespace kernfit::mlp {
namespace {

// These are the defaults of SciPy's L-BFGS-B.
constexpr int most_tries = 20;
constexpr double least_fall = 1e-3;
constexpr double most_slope = 0.9;

}  // namespace

Lbfgs::Lbfgs(const Vector& start, const LbfgsOptions& options)
    : options_(options),
      best_{start},
      inverse_hessian_(options.keeps_all_curvature ? make_dense_inverse_hessian() : make_limited_inverse_hessian()),
      trial_(start) {}

bool Lbfgs::take(double value, Vector gradient) {
  if (evaluations_++ == 0) {
    best_ = {trial_, value, std::move(gradient)};
    is_settled_ =
        !std::isfinite(value) || !(as_eigen(best_.gradient).lpNorm<Eigen::Infinity>() > options_.slope_tolerance);
    begin_line();
    return is_settled_;
  }
  const Probe probe{step_, value, as_eigen(gradient).dot(as_eigen(direction_))};
  const bool has_fallen = value <= origin_.value + least_fall * step_ * origin_.slope && value < low_.value;
  if (!has_fallen || !std::isfinite(probe.slope)) {
    beyond_ = probe;
  } else {
    if (probe.slope * (beyond_ ? beyond_->step - step_ : 1) >= 0) beyond_ = low_;
    low_ = probe;
    low_place_ = {trial_, value, std::move(gradient)};
  }
  if (std::abs(low_.slope) > most_slope * -origin_.slope && ++tries_ < most_tries) {
    try_step(next_step());
    return false;
  }
  if (low_.step > 0) {
    move_to(std::move(low_place_));
    return true;
  }
  // What it remembers may have misled it.
  is_settled_ = inverse_hessian_->is_empty();
  inverse_hessian_->clear();
  begin_line();
  return is_settled_;
}

void Lbfgs::move_to(Place place) {
  Change change{place.point, place.gradient};
  as_eigen(change.of_point) -= as_eigen(best_.point);
  as_eigen(change.of_gradient) -= as_eigen(best_.gradient);
  change.curvature = as_eigen(change.of_point).dot(as_eigen(change.of_gradient));
  change.expected_curvature = low_.step * low_.step * -origin_.slope;
  if (change.curvature > 1e-15 * low_.step * -origin_.slope) inverse_hessian_->add(std::move(change));
  is_settled_ =
      best_.value - place.value <= options_.least_gain * std::max(std::abs(best_.value), options_.least_scale) ||
      as_eigen(place.gradient).lpNorm<Eigen::Infinity>() <= options_.slope_tolerance;
  best_ = std::move(place);
  begin_line();
}

void Lbfgs::begin_line() {
  direction_ = inverse_hessian_->is_empty() ? best_.gradient : inverse_hessian_->times(best_.gradient);
  auto direction = as_eigen(direction_);
  if (inverse_hessian_->is_empty()) direction *= 1 / direction.norm();
  direction = -direction;
  low_ = origin_ = {0, best_.value, direction.dot(as_eigen(best_.gradient))};
  beyond_.reset();
  tries_ = 0;
  try_step(1);
}

void Lbfgs::try_step(double step) {
  step_ = step;
  as_eigen(trial_) = as_eigen(best_.point) + step * as_eigen(direction_);
}

// The least of the cubic through the two ends, kept clear of both.
double Lbfgs::next_step() const {
  if (!beyond_) return 4 * step_;
  const double width = beyond_->step - low_.step;
  const double bend = low_.slope + beyond_->slope - 3 * (beyond_->value - low_.value) / width;
  const double root = std::copysign(std::sqrt(bend * bend - low_.slope * beyond_->slope), width);
  const double fraction = 1 - (beyond_->slope + root - bend) / (beyond_->slope - low_.slope + 2 * root);
  return low_.step + width * (std::isfinite(fraction) ? std::clamp(fraction, 0.05, 0.95) : 0.1);
}

}  // namespace kernfit::mlp
