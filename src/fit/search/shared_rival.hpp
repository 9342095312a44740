// Another minimum of parameters that many curves share.
#pragma once

#include <map>

#include "core/format.hpp"

namespace kernfit::fitting {

// A minimum that costs no more than this above the best is about as good: three standard errors, squared.
constexpr double about_as_good = 9;
// A search gives at most so many.
constexpr std::size_t most_shared_rivals = 8;

// It may hold a part of the posterior, and a ridge lies between it and the best.
struct SharedRival {
  // Of the shared parameters.
  std::map<std::string, double> values;
  // The one that differs most.
  std::string name;
  bool is_about_as_good = false;

  std::string warning() const {
    return formatted("another minimum fits about as well, with {} near {:.4g}. A range can choose between them.", name,
                     values.at(name));
  }
};

}  // namespace kernfit::fitting
