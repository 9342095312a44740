// What a back end needs to bound the cost over a cell from below.
#pragma once

#include <vector>

#include "fit/problem/problem.hpp"
#include "fit/search/grid/bounds/cells.hpp"
#include "formula/tape.hpp"

namespace kernfit::fitting {

// `square` reads one operand. `nearest` narrows the model to its value nearest the response, where the loss is least.
enum class BoundRule { plain, square, nearest };

struct BoundProgram {
  // Rows are taken in the problem's order. It must outlive the program.
  BoundProgram(const Problem& ordered, const Grid& grid);

  const Problem& problem;
  // The scorer's own operations. The results are a row's term, the model, and the model's value nearest the response.
  formula::Tape tape;
  std::vector<Ruler> rulers;
  std::vector<Ends> tables;

  BoundRule rule_of(int instruction) const;
  // A cell whose bound is above this holds no point that costs `threshold` or less.
  double limit_for(double threshold) const;

 private:
  double loss_error_ = 0;
};

}  // namespace kernfit::fitting
