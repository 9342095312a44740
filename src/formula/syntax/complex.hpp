// Complex numbers, lowered to pairs of real nodes.
#pragma once

#include <optional>

#include "formula/graph.hpp"

namespace kernfit::formula {

struct Complex {
  NodeId re = no_node;
  // `no_node` for a real number.
  NodeId im = no_node;

  bool is_real() const { return im == no_node; }
};

// `op` on operands of which at least one is complex, on its principal branch. Unset if it takes only real numbers.
std::optional<Complex> make_complex(Graph& graph, Op op, Complex a, Complex b);

}  // namespace kernfit::formula
