#include "fit/solve/block_system.hpp"

#include <cmath>
#include <numeric>
#include <utility>

namespace kernfit::fitting {

BlockSystem::BlockSystem(const Blocks& blocks, const std::vector<int>& unknowns)
    : blocks_(blocks.size()), norms_(unknowns.size() + 1) {
  for (const bool wants_local : {true, false}) {
    locals_ = slots_.size();
    for (const int place : unknowns) {
      const int slot = blocks.slot_at(place);
      if (blocks.is_local(slot) == wants_local && (slots_.empty() || slots_.back() != slot)) slots_.push_back(slot);
    }
  }
  side_ = slots_.size() + 1;
  for (std::size_t block = 0; block < blocks_; ++block) {
    for (const int slot : slots_) {
      const auto found = std::ranges::equal_range(unknowns, blocks.place(slot, block));
      unknowns_.push_back(found.empty() ? -1 : static_cast<int>(found.begin() - unknowns.begin()));
    }
    unknowns_.push_back(static_cast<int>(unknowns.size()));
  }
  triangles_.resize(blocks_ * side_ * side_);
}

void BlockSystem::set(std::size_t block, const LeastSquares& own) {
  for (std::size_t column = 0; column < side_; ++column) {
    for (std::size_t row = 0; row < side_; ++row)
      triangles_[(block * side_ + column) * side_ + row] = unknown_at(block, column) < 0 ? 0 : own.entry(row, column);
  }
}

void BlockSystem::finish() {
  std::ranges::fill(norms_, 0);
  for (std::size_t at = 0; at < unknowns_.size(); ++at) {
    if (unknowns_[at] >= 0)
      norms_[unknowns_[at]] += dot_product(&triangles_[at * side_], &triangles_[at * side_], side_);
  }
  for (double& norm : norms_) norm = std::sqrt(norm);
}

bool BlockSystem::is_finite() const { return std::isfinite(std::accumulate(norms_.begin(), norms_.end(), 0.0)); }

std::vector<double> BlockSystem::shared_part(std::span<const double> all) const {
  std::vector<double> part;
  for (std::size_t column = locals_; column + 1 < side_; ++column) part.push_back(all[unknown_at(0, column)]);
  return part;
}

template <class Term>
double BlockSystem::sum_after(std::span<const double> step, const Term& term) const {
  double sum = 0;
  for (std::size_t block = 0; block < blocks_; ++block) {
    for (std::size_t row = 0; row < side_; ++row) {
      double shift = 0;
      for (std::size_t column = row; column + 1 < side_; ++column) {
        if (unknown_at(block, column) >= 0) shift += column_of(block, column)[row] * step[unknown_at(block, column)];
      }
      sum += term(shift, column_of(block, side_ - 1)[row]);
    }
  }
  return sum;
}

double BlockSystem::cost_after(std::span<const double> step) const {
  return sum_after(step, [](double shift, double residual) { return (shift + residual) * (shift + residual); });
}

// Leaves in `work` the triangle of the block with its damping, by columns of `side_ + locals_` rows. A pinned unknown
// keeps its step.
void BlockSystem::eliminate(std::size_t block, std::span<const double> damping, const std::vector<bool>& is_pinned,
                            std::span<const double> step, double* work) const {
  // This much keeps a block that does not determine its unknowns from taking steps of any size.
  constexpr double least_damping = 1e-10;
  const std::size_t pitch = side_ + locals_;
  std::fill_n(work, pitch * side_, 0);
  for (std::size_t column = 0; column < side_; ++column)
    std::copy_n(column_of(block, column), side_, work + column * pitch);
  for (std::size_t column = 0; column < locals_; ++column) {
    const int unknown = unknown_at(block, column);
    double* const own = work + column * pitch;
    const bool moves = unknown >= 0 && !is_pinned[unknown] && norms_[unknown] > 0;
    for (std::size_t row = 0; !moves && unknown >= 0 && row < side_; ++row)
      work[(side_ - 1) * pitch + row] += std::exchange(own[row], 0) * step[unknown];
    own[side_ + column] = moves ? std::max(damping[unknown], least_damping * norms_[unknown]) : 1;
  }
  triangularise(work, pitch, side_, pitch);
}

// A local unknown that leaves its range is pinned at the end, and the rest are solved for again.
Move BlockSystem::solve(std::span<const double> damping, std::span<const double> low,
                        std::span<const double> high) const {
  constexpr int most_passes = 6;
  const std::size_t pitch = side_ + locals_;
  const std::size_t shared = side_ - 1 - locals_;
  Move move{std::vector<double>(damping.size())};
  std::vector<bool> is_pinned(damping.size());
  for (std::size_t at = 0; at < unknowns_.size(); ++at) {
    const int unknown = unknowns_[at];
    if (unknown < 0 || at % side_ >= locals_) continue;
    const double slope = dot_product(&triangles_[at * side_], column_of(at / side_, side_ - 1), side_);
    is_pinned[unknown] = (slope > 0 ? low : high)[unknown] == 0;
  }
  std::vector<double> work(blocks_ * pitch * side_);
  std::vector<double> own(side_, 1);
  for (int pass = 0, newly_pinned = 1; pass < most_passes && newly_pinned > 0; ++pass) {
    LeastSquares reduced(shared, shared + 1);
    for (std::size_t block = 0; block < blocks_; ++block) {
      double* const triangle = &work[block * pitch * side_];
      eliminate(block, damping, is_pinned, move.step, triangle);
      for (std::size_t column = 0; column <= shared; ++column)
        std::copy_n(triangle + (locals_ + column) * pitch + locals_, shared + 1, reduced.chunk_column(column));
      reduced.add_chunk(shared + 1);
    }
    if (shared > 0)
      std::ranges::copy(reduced.solve(shared_part(damping), shared_part(low), shared_part(high)).step, &own[locals_]);
    for (std::size_t column = locals_; column + 1 < side_; ++column) move.step[unknown_at(0, column)] = own[column];
    newly_pinned = 0;
    for (std::size_t block = 0; block < blocks_; ++block) {
      const double* const triangle = &work[block * pitch * side_];
      for (std::size_t row = locals_; row-- > 0;) {
        double rest = 0;
        for (std::size_t column = row + 1; column < side_; ++column)
          rest += triangle[column * pitch + row] * own[column];
        own[row] = -rest / triangle[row * pitch + row];
        const int unknown = unknown_at(block, row);
        if (unknown < 0 || is_pinned[unknown]) continue;
        move.step[unknown] = std::clamp(own[row], low[unknown], high[unknown]);
        is_pinned[unknown] = move.step[unknown] != own[row];
        newly_pinned += is_pinned[unknown] ? 1 : 0;
      }
    }
  }
  move.gain = sum_after(move.step, [](double shift, double residual) { return -shift * (shift + 2 * residual); });
  return move;
}

Covariance BlockSystem::covariance() const {
  const std::size_t count = norms_.size() - 1;
  const std::size_t shared = side_ - 1 - locals_;
  Covariance all{.blocks = std::vector(count, -1), .block_factor = Covariance::Rows(count)};
  // How each unknown follows a change in each shared one.
  Covariance::Rows follows(count, std::vector<double>(shared));
  LeastSquares reduced(shared, side_);
  LeastSquares local(locals_, side_);
  for (std::size_t block = 0; block < blocks_; ++block) {
    local.clear({});
    for (std::size_t column = 0; column < locals_; ++column)
      std::copy_n(column_of(block, column), side_, local.chunk_column(column));
    std::fill_n(local.chunk_column(locals_), side_, 0);
    local.add_chunk(side_);
    const Covariance own = local.covariance();
    for (std::size_t column = 0; column <= shared; ++column)
      std::copy_n(column_of(block, locals_ + column), side_, reduced.chunk_column(column));
    // The local columns times the factor are orthonormal, and are projected out of the shared ones.
    for (std::size_t direction = 0; direction < own.rank; ++direction) {
      std::vector<double> unit(side_);
      for (std::size_t column = 0; column < locals_; ++column) {
        for (std::size_t row = 0; row < side_; ++row)
          unit[row] += column_of(block, column)[row] * own.factor[column][direction];
      }
      for (std::size_t other = 0; other < shared; ++other) {
        double* const rest = reduced.chunk_column(other);
        const double along = dot_product(unit.data(), rest, side_);
        for (std::size_t row = 0; row < side_; ++row) rest[row] -= along * unit[row];
        for (std::size_t column = 0; column < locals_; ++column) {
          if (unknown_at(block, column) >= 0)
            follows[unknown_at(block, column)][other] -= along * own.factor[column][direction];
        }
      }
    }
    reduced.add_chunk(side_);
    all.rank += own.rank;
    for (std::size_t column = 0; column < locals_; ++column) {
      if (unknown_at(block, column) < 0) continue;
      all.blocks[unknown_at(block, column)] = static_cast<int>(block);
      all.block_factor[unknown_at(block, column)] = own.factor[column];
    }
    for (std::vector<int> group : own.null_space_groups) {
      for (int& member : group) member = unknown_at(block, member);
      if (std::erase(group, -1) > 0 && group.empty()) continue;
      for (const int member : group) all.block_factor[member].clear();
      all.null_space_groups.push_back(std::move(group));
    }
  }
  for (std::size_t other = 0; other < shared; ++other) follows[unknown_at(0, locals_ + other)][other] = 1;
  add_shared(reduced.covariance_within(shared_part(norms_)), follows, all);
  return all;
}

void BlockSystem::add_shared(const Covariance& shared, const Covariance::Rows& follows, Covariance& all) const {
  const auto times = [](const std::vector<double>& weights, const Covariance::Rows& rows) {
    std::vector<double> sum(rows.empty() ? 0 : rows[0].size());
    for (std::size_t row = 0; row < rows.size(); ++row) {
      for (std::size_t at = 0; at < sum.size(); ++at) sum[at] += weights[row] * rows[row][at];
    }
    return sum;
  };
  all.rank += shared.rank;
  std::vector<int> followers;
  for (std::size_t unknown = 0; unknown < follows.size(); ++unknown) {
    all.factor.push_back(times(follows[unknown], shared.factor));
    std::vector<double>& free = all.free_directions.emplace_back(times(follows[unknown], shared.free_directions));
    if (all.blocks[unknown] < 0) continue;
    // A free direction moves the shared columns by 1, so a smaller part in it is rounding.
    std::ranges::replace_if(free, [&](double entry) { return std::abs(entry) * norms_[unknown] < 1e-8; }, 0);
    if (std::ranges::count(free, 0) < std::ssize(free)) followers.push_back(static_cast<int>(unknown));
  }
  for (std::vector<int> group : shared.null_space_groups) {
    for (int& member : group) member = unknown_at(0, locals_ + member);
    if (norms_[group[0]] > 0) std::ranges::copy(std::exchange(followers, {}), std::back_inserter(group));
    all.null_space_groups.push_back(std::move(group));
  }
}

}  // namespace kernfit::fitting
