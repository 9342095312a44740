#pragma once

#include <Eigen/Core>
#include <vector>

namespace kernfit::mlp {

inline auto as_eigen(std::vector<double>& values) { return Eigen::VectorXd::Map(values.data(), std::ssize(values)); }
inline auto as_eigen(const std::vector<double>& values) {
  return Eigen::VectorXd::Map(values.data(), std::ssize(values));
}

}  // namespace kernfit::mlp
