// The size of each parameter, by dimensional analysis with numbers.
//
// The terms of a sum are about as large as each other, the argument of a function is about 1, and the model is about as
// large as the response. In logarithms those are linear equations in the parameters' sizes. Their right-hand sides hold
// sizes of the columns, of which each has many, so every draw gets a solution of its own.
#pragma once

#include "fit/search/structure.hpp"

namespace kernfit::fitting {

struct Balance {
  enum class Kind { plain, angle, response };
  struct Column {
    int number;
    // Whether the column counts only by its differences, as x does in x - c.
    bool is_shifted;
    double power;
  };

  Kind kind = Kind::plain;
  // The known part of the equation's left-hand side. The other side is 0, an angle or the response's size.
  double constant = 0;
  std::vector<Column> columns;
  // For each parameter, what a unit of this equation's imbalance adds to the logarithm of its size.
  Values shares;
};

struct Scales {
  Scales(const Problem& problem, const Space& space, const Structure& structure);

  // Those that an angle turns with, each once.
  std::vector<int> angle_columns() const;

  std::vector<Balance> balances;
  // Not 0 for a parameter p that appears only as exp(rate × p), or 10^p. The size found is then that of the power.
  Values rates;
};

}  // namespace kernfit::fitting
