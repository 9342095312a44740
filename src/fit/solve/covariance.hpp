// The covariance of parameters, as factors. It takes room in step with the number of blocks.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace kernfit::fitting {

// Of some value, in one parameter.
struct Slope {
  int parameter;
  double size;
};

// Each member but the groups has a row for each parameter, or none at all.
struct Covariance {
  using Rows = std::vector<std::vector<double>>;

  // How many directions the data determines.
  std::size_t rank = 0;
  // Times its transpose it is the covariance, but for what the blocks add.
  Rows factor;
  // Each column is a way to change the parameters that the data does not see.
  Rows free_directions;
  // Sets of parameters that can change together unseen. One alone has no slope.
  std::vector<std::vector<int>> null_space_groups;
  // A parameter's block or -1, and a further factor that counts only within that block. Its row is empty if the block's
  // own rows do not determine the parameter.
  std::vector<int> blocks;
  Rows block_factor;

  bool empty() const { return factor.empty(); }
  void scale_by(double scatter);
  // Gives it `count` rows, of which the present ones go to `places`. The others are certain.
  void spread_to(const std::vector<int>& places, std::size_t count);

  // Of a value with these slopes, whose local parameters are all of one block. NaN if the data does not settle it.
  double error_of(std::span<const Slope> slopes) const;
  // `errors` are the two parameters' own.
  double correlation(int a, int b, double error_a, double error_b) const;
};

}  // namespace kernfit::fitting
