// What a back end needs to bound the cost over a cell from below.
#pragma once

#include <vector>

#include "fit/bounds/cells.hpp"
#include "fit/problem.hpp"

namespace kernfit::fitting {

struct BoundStep {
  // `square` reads one operand. `nearest` narrows the model to its value nearest the response, where the loss is least.
  enum class Rule { plain, square, nearest };

  // Its operands are earlier steps.
  formula::Node node;
  Rule rule = Rule::plain;
  bool by_row = false;
};

struct BoundProgram {
  // Rows are taken in the problem's order. It must outlive the program.
  BoundProgram(const Problem& ordered, const Grid& grid);

  const Problem& problem;
  // The scorer's own operations, in its own order. The last gives a row's term.
  std::vector<BoundStep> steps;
  int model = 0;
  std::vector<Ruler> rulers;
  std::vector<Ends> tables;

  // A cell whose bound is above this holds no point that costs `threshold` or less.
  double limit_for(double threshold) const;

 private:
  double loss_error_ = 0;
};

}  // namespace kernfit::fitting
