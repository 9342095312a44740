#include "mlp/engine/inverse_hessian.hpp"

#include <algorithm>
#include <deque>

#include "mlp/engine/as_eigen.hpp"

namespace kernfit::mlp {
namespace {

double first_scale(const Change& change) { return change.curvature / as_eigen(change.of_gradient).squaredNorm(); }

class LimitedInverseHessian final : public InverseHessian {
 public:
  bool is_empty() const override { return changes_.empty(); }
  void clear() override { changes_.clear(); }

  void add(Change change) override {
    // As in SciPy's L-BFGS-B.
    constexpr std::size_t remembered = 10;
    changes_.push_back(std::move(change));
    if (changes_.size() > remembered) changes_.pop_front();
  }

  // The two-loop recursion.
  std::vector<double> times(const std::vector<double>& gradient) const override {
    std::vector<double> product = gradient;
    auto result = as_eigen(product);
    std::vector<double> shares(changes_.size());
    for (std::size_t at = changes_.size(); at-- > 0;) {
      shares[at] = as_eigen(changes_[at].of_point).dot(result) / changes_[at].curvature;
      result -= shares[at] * as_eigen(changes_[at].of_gradient);
    }
    result *= first_scale(changes_.back());
    for (std::size_t at = 0; at < changes_.size(); ++at) {
      const Change& change = changes_[at];
      result += (shares[at] - as_eigen(change.of_gradient).dot(result) / change.curvature) * as_eigen(change.of_point);
    }
    return product;
  }

 private:
  std::deque<Change> changes_;
};

class DenseInverseHessian final : public InverseHessian {
 public:
  bool is_empty() const override { return lower_.size() == 0; }
  void clear() override { lower_.resize(0, 0); }

  void add(Change change) override {
    const auto step = as_eigen(change.of_point);
    if (is_empty()) {
      lower_.setIdentity(step.size(), step.size());
      scale_ = first_scale(change);
    } else {
      scale_ *= std::max(1.0, change.expected_curvature / change.curvature);
    }
    std::vector<double> image = times(change.of_gradient);
    const double length = as_eigen(image).dot(as_eigen(change.of_gradient)) / change.curvature;
    as_eigen(image) -= (1 + length) / 2 * step;
    as_eigen(image) /= -change.curvature * scale_;
    lower_.selfadjointView<Eigen::Lower>().rankUpdate(step, as_eigen(image));
  }

  std::vector<double> times(const std::vector<double>& gradient) const override {
    std::vector<double> product(gradient.size());
    as_eigen(product).noalias() = lower_.selfadjointView<Eigen::Lower>() * as_eigen(gradient);
    as_eigen(product) *= scale_;
    return product;
  }

 private:
  // The estimate is their product, which spares a pass over the matrix.
  Eigen::MatrixXd lower_;
  double scale_ = 1;
};

}  // namespace

std::unique_ptr<InverseHessian> make_limited_inverse_hessian() { return std::make_unique<LimitedInverseHessian>(); }
std::unique_ptr<InverseHessian> make_dense_inverse_hessian() { return std::make_unique<DenseInverseHessian>(); }

}  // namespace kernfit::mlp
