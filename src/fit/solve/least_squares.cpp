#include "fit/solve/least_squares.hpp"

#include <Eigen/SVD>
#include <algorithm>
#include <array>
#include <numeric>

namespace kernfit::fitting {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using Stride = Eigen::OuterStride<>;

// With columns of unit length, a direction this much weaker than the strongest is rounding noise.
constexpr double noise_ratio = 1e-12;
// A smaller entry of the projection onto the null space is noise too.
constexpr double least_link = 1e-10;

auto triangle_of(const std::vector<double>& stack, std::size_t side, std::size_t pitch) {
  return Eigen::Map<const MatrixXd, 0, Stride>(stack.data(), Index(side), Index(side), Stride(Index(pitch)));
}

// Divides each column by its length, and returns the lengths, with 1 for a column of zeros.
VectorXd normalise(MatrixXd& matrix) {
  VectorXd lengths(matrix.cols());
  for (Index column = 0; column < matrix.cols(); ++column) {
    const double length = matrix.col(column).norm();
    lengths[column] = length > 0 ? length : 1;
    matrix.col(column) /= lengths[column];
  }
  return lengths;
}

using Svd = Eigen::JacobiSVD<MatrixXd, Eigen::NoQRPreconditioner>;

// The best change to the `free` unknowns alone, and the shortest of those if there are many.
VectorXd best_change(const MatrixXd& matrix, const VectorXd& residual, const std::vector<Index>& free) {
  const Index count = std::ssize(free);
  MatrixXd system(matrix.rows(), count + 1);
  for (Index at = 0; at < count; ++at) system.col(at) = matrix.col(free[at]);
  system.col(count) = residual;
  triangularise(system.data(), system.rows(), count + 1, system.rows());
  // Eigen's decomposition would be left unset.
  if (!system.allFinite()) return VectorXd::Zero(matrix.cols());

  VectorXd solution = VectorXd::Zero(count);
  // The columns have unit length, so a small pivot is a sign of lost rank.
  bool is_regular = true;
  for (Index at = count - 1; at >= 0 && is_regular; --at) {
    double rest = system(at, count);
    for (Index later = at + 1; later < count; ++later) rest -= system(at, later) * solution[later];
    solution[at] = rest / system(at, at);
    is_regular = std::abs(system(at, at)) > 1e3 * noise_ratio;
  }
  if (!is_regular) {
    Svd svd(MatrixXd(system.topLeftCorner(count, count)), Eigen::ComputeFullU | Eigen::ComputeFullV);
    solution.setZero();
    for (Index at = svd.setThreshold(noise_ratio).rank(); at-- > 0;) {
      const double reach = dot_product(&svd.matrixU()(0, at), &system(0, count), count);
      solution += svd.matrixV().col(at) * (reach / svd.singularValues()[at]);
    }
  }
  VectorXd change = VectorXd::Zero(matrix.cols());
  for (Index at = 0; at < count; ++at) change[free[at]] = -solution[at];
  return change;
}

// An active-set method: go toward the best point until a bound blocks, and let a bound go once it no longer presses.
VectorXd solve_in_box(const MatrixXd& matrix, const VectorXd& offset, const VectorXd& low, const VectorXd& high) {
  VectorXd point = VectorXd::Zero(matrix.cols());
  std::vector<Index> free;
  for (Index unknown = 0; unknown < point.size(); ++unknown) {
    if (low[unknown] < 0 && high[unknown] > 0) free.push_back(unknown);
  }
  for (Index round = 0; round < 4 * point.size() + 1; ++round) {
    const VectorXd change = best_change(matrix, offset + matrix.lazyProduct(point), free);
    double part = 1;
    Index blocked = -1;
    for (const Index unknown : free) {
      const double room = (change[unknown] > 0 ? high : low)[unknown] - point[unknown];
      if (std::abs(change[unknown]) * part <= std::abs(room)) continue;
      part = room / change[unknown];
      blocked = unknown;
    }
    point = (point + part * change).cwiseMax(low).cwiseMin(high);
    if (blocked >= 0) {
      point[blocked] = (change[blocked] > 0 ? high : low)[blocked];
      std::erase(free, blocked);
      continue;
    }
    if (std::ssize(free) == point.size()) break;
    const VectorXd residual = offset + matrix.lazyProduct(point);
    VectorXd pull = -matrix.transpose().lazyProduct(residual);
    for (Index unknown = 0; unknown < point.size(); ++unknown) {
      const bool has_room = point[unknown] != (pull[unknown] > 0 ? high : low)[unknown];
      pull[unknown] = has_room && std::ranges::count(free, unknown) == 0 ? std::abs(pull[unknown]) : 0;
    }
    Index strongest = 0;
    if (!(pull.maxCoeff(&strongest) > noise_ratio * residual.norm())) break;
    free.push_back(strongest);
  }
  return point;
}

// Unknowns belong together if the projection onto the null space links them.
std::vector<std::vector<int>> null_space_groups_of(const MatrixXd& null_space) {
  if (null_space.cols() == 0) return {};
  const auto are_linked = [&](int a, int b) { return std::abs(null_space.row(a).dot(null_space.row(b))) > least_link; };
  std::vector<int> loose;
  for (int unknown = 0; unknown < null_space.rows(); ++unknown) {
    if (are_linked(unknown, unknown)) loose.push_back(unknown);
  }
  std::vector<std::vector<int>> null_space_groups;
  while (!loose.empty()) {
    std::vector<int>& group = null_space_groups.emplace_back(1, loose.front());
    loose.erase(loose.begin());
    for (std::size_t member = 0; member < group.size(); ++member) {
      std::erase_if(loose,
                    [&](int other) { return are_linked(group[member], other) && (group.push_back(other), true); });
    }
    std::ranges::sort(group);
  }
  return null_space_groups;
}

}  // namespace

double dot_product(const double* a, const double* b, std::size_t count) {
  double sum = 0;
  // The sum has eight parts everywhere, which lets it be vectorised.
  std::array<double, 8> parts{};
  std::size_t at = 0;
  for (; at + 8 <= count; at += 8) {
    for (std::size_t part = 0; part < 8; ++part) parts[part] += a[at + part] * b[at + part];
  }
  for (; at < count; ++at) sum += a[at] * b[at];
  return std::accumulate(parts.begin(), parts.end(), sum);
}

void triangularise(double* matrix, Index rows, Index columns, Index pitch) {
  for (Index column = 0; column < std::min(rows, columns); ++column) {
    double* const normal = matrix + column * pitch + column;
    const Index length = rows - column;
    const double below = dot_product(normal + 1, normal + 1, length - 1);
    if (below <= std::numeric_limits<double>::min()) {
      std::fill_n(normal + 1, length - 1, 0);
      continue;
    }
    const double diagonal = -std::copysign(std::sqrt(below + normal[0] * normal[0]), normal[0]);
    normal[0] -= diagonal;
    for (Index other = 1; other < columns - column; ++other) {
      double* const target = normal + other * pitch;
      const double weight = dot_product(normal, target, length) / diagonal / normal[0];
      for (Index at = 0; at < length; ++at) target[at] += weight * normal[at];
    }
    std::fill_n(normal, length, 0);
    normal[0] = diagonal;
  }
}

LeastSquares::LeastSquares(std::size_t unknowns, std::size_t most_chunk_rows)
    : side_(unknowns + 1), pitch_(side_ + std::max(side_, most_chunk_rows)), stack_(side_ * pitch_), units_(side_, 1) {}

void LeastSquares::clear(std::span<const double> units) {
  std::ranges::copy(units, units_.begin());
  for (std::size_t column = 0; column < side_; ++column) std::fill_n(&stack_[column * pitch_], side_, 0);
}

double* LeastSquares::chunk_column(std::size_t unknown) { return &stack_[unknown * pitch_ + side_]; }

void LeastSquares::add_chunk(std::size_t rows) {
  triangularise(stack_.data(), Index(side_ + rows), Index(side_), Index(pitch_));
}

void LeastSquares::add(const LeastSquares& other) {
  for (std::size_t column = 0; column < side_; ++column)
    std::copy_n(&other.stack_[column * pitch_], side_, chunk_column(column));
  add_chunk(side_);
}

bool LeastSquares::is_finite() const { return triangle_of(stack_, side_, pitch_).allFinite(); }

double LeastSquares::column_norm(std::size_t unknown) const {
  return triangle_of(stack_, side_, pitch_).col(Index(unknown)).norm() / units_[unknown];
}

double LeastSquares::cost_after(std::span<const double> step) const {
  const auto triangle = triangle_of(stack_, side_, pitch_);
  VectorXd change(std::ssize(step));
  for (Index at = 0; at < change.size(); ++at) change[at] = step[at] / units_[at];
  return (triangle.leftCols(change.size()).lazyProduct(change) + triangle.col(change.size())).squaredNorm();
}

Move LeastSquares::solve(std::span<const double> damping, std::span<const double> low,
                         std::span<const double> high) const {
  const auto count = Index(side_ - 1);
  const auto as_vector = [&](std::span<const double> values) {
    return Eigen::Map<const VectorXd>(values.data(), count);
  };
  const auto triangle = triangle_of(stack_, side_, pitch_).topRows(count);
  MatrixXd matrix = MatrixXd::Zero(2 * count, count);
  matrix.topRows(count) = triangle.leftCols(count);
  matrix.bottomRows(count).diagonal() = as_vector(damping).cwiseProduct(as_vector(units_));
  VectorXd offset = VectorXd::Zero(2 * count);
  offset.head(count) = triangle.col(count);
  const VectorXd lengths = normalise(matrix).cwiseQuotient(as_vector(units_));
  const VectorXd least = as_vector(low).cwiseProduct(lengths);
  const VectorXd most = as_vector(high).cwiseProduct(lengths);
  const VectorXd point = solve_in_box(matrix, offset, least, most);

  const VectorXd shift = matrix.topRows(count).lazyProduct(point);
  Move move{.gain = -shift.dot(shift + 2 * offset.head(count))};
  for (Index at = 0; at < count; ++at) {
    move.step.push_back(point[at] == least[at] ? low[at] : point[at] == most[at] ? high[at] : point[at] / lengths[at]);
  }
  return move;
}

Covariance LeastSquares::covariance_within(std::span<const double> norms) const {
  const auto count = Index(side_ - 1);
  if (count == 0) return {};
  MatrixXd matrix = triangle_of(stack_, side_, pitch_).topLeftCorner(count, count);
  VectorXd lengths = normalise(matrix);
  for (Index at = 0; at < count; ++at) {
    lengths[at] /= units_[at];
    if (norms.empty() || norms[at] == 0) continue;
    matrix.col(at) *= lengths[at] / norms[at];
    lengths[at] = norms[at];
  }
  Svd svd(matrix, Eigen::ComputeFullV);
  // An elimination leaves more noise.
  const Index rank =
      norms.empty() ? svd.setThreshold(noise_ratio).rank() : (svd.singularValues().array() > 100 * noise_ratio).count();
  Covariance covariance{.rank = static_cast<std::size_t>(rank),
                        .null_space_groups = null_space_groups_of(svd.matrixV().rightCols(count - rank))};
  for (Index unknown = 0; unknown < count; ++unknown) {
    const VectorXd free = svd.matrixV().row(unknown).tail(count - rank);
    const VectorXd scaled = free * (free.squaredNorm() > least_link ? 1 / lengths[unknown] : 0);
    covariance.free_directions.emplace_back(scaled.begin(), scaled.end());
    std::vector<double>& row = covariance.factor.emplace_back();
    for (Index at = 0; at < rank; ++at)
      row.push_back(svd.matrixV()(unknown, at) / svd.singularValues()[at] / lengths[unknown]);
  }
  return covariance;
}

}  // namespace kernfit::fitting
