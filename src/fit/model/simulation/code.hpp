// A program as plain data, which may pass to code for another instruction set.
#pragma once

#include <cstddef>

#include "fit/model/simulation/maths/layout.hpp"
#include "formula/ops/table.hpp"

namespace kernfit::fitting::simulation {

// An instruction of a tape, with addresses. For a constant, `a` is its number.
struct Command {
  formula::Op op;
  int to;
  int a;
  int b;
  int c;
};

struct Code {
  Layout layout;
  const int* addresses;
  const Entry* entries;
  const Latch* latches;
  const Stage* stages;
  // Each routine's commands.
  const Range* routines;
  const Command* commands;
  // See stage_rates.hpp.
  const Command* stage_rates;
  std::size_t commands_per_stage;
  const double* constants;
  // For each of the program's parameters, where the caller keeps it.
  const int* sources;
  // For plain convolutions: the longest series, and the numbers that a lane keeps of it.
  std::size_t longest_series;
  std::size_t history_size;
};

}  // namespace kernfit::fitting::simulation
