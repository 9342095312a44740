#include "formula/run/emitter.hpp"

#include <bit>

#include "core/format.hpp"

namespace kernfit::formula {

std::string constant_text(double value) {
  return formatted("__longlong_as_double({:#x}ULL)", std::bit_cast<u64>(value));
}

std::string call_text(std::string_view function, Op op, const std::vector<std::string>& operands) {
  return formatted("{}<formula::Op::{}>({})", function, name_of(op), joined(operands, ", "));
}

CudaStatements emit_cuda(const Tape& tape, const CudaDialect& dialect) {
  const auto filled = [](const std::string& pattern, const auto& value) {
    return format_arguments(pattern, fmt::make_format_args(value));
  };
  CudaStatements statements;
  for (int at = 0; at < std::ssize(tape.instructions); ++at) {
    const Instruction& step = tape.instructions[at];
    std::vector<std::string> operands(arity(step.op));
    for (int slot = 0; slot < arity(step.op); ++slot) operands[slot] = formatted("v{}", step.operands[slot]);
    const std::string value = step.op == Op::constant ? filled(dialect.constant, constant_text(step.constant))
                              : step.op != Op::input  ? dialect.call(at, operands)
                              : step.by_row           ? filled(dialect.column, step.input - tape.parameters)
                                                      : filled(dialect.parameter, step.input);
    (step.by_row ? statements.per_row : statements.once) +=
        formatted("    const {} v{} = {};\n", dialect.type, at, value);
  }
  return statements;
}

}  // namespace kernfit::formula
