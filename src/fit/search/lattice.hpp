// Whether samples are evenly spaced, which gives a frequency its aliases.
#pragma once

#include <span>
#include <vector>

namespace kernfit::fitting {

struct Lattice {
  double step = 0;
  // The farthest that any number lies from it.
  double miss = 0;
};

// The step is 0 unless the numbers all lie whole steps apart, to a thousandth of one.
Lattice lattice_of(std::vector<double> numbers);

// A unit in the last digit that the largest numbers were given with, in decimal or as float32.
double rounding_unit(std::span<const double> numbers);

}  // namespace kernfit::fitting
