// Printing a tape as CUDA. The text holds numbers and our own names, never anything that a user wrote.
#pragma once

#include <functional>
#include <string>

#include "formula/tape.hpp"

namespace kernfit::formula {

// How to write each kind of instruction. The patterns have a {} for the constant or the input's number.
struct CudaDialect {
  std::string type;
  std::string constant;
  std::string parameter;
  std::string column;
  std::function<std::string(int instruction, const std::vector<std::string>& operands)> call;
};

// Statements that define vN for instruction N.
struct CudaStatements {
  std::string once;
  std::string per_row;
};

CudaStatements emit_cuda(const Tape& tape, const CudaDialect& dialect);

// A double with exactly these bits.
std::string constant_text(double value);
// function<formula::Op::name>(operands)
std::string call_text(std::string_view function, Op op, const std::vector<std::string>& operands);

}  // namespace kernfit::formula
