// Another minimum of parameters that many curves share.
#pragma once

#include "core/format.hpp"

namespace kernfit::fitting {

// It fits about as well as the best, and a ridge lies between them.
struct SharedRival {
  // The parameter that differs most, with its value there and at the best.
  std::string name;
  double value = 0;
  double best = 0;

  std::string warning() const {
    return formatted("another minimum fits about as well, with {} near {:.4g}. A range can choose between them.", name,
                     value);
  }
};

}  // namespace kernfit::fitting
