#include "fit/bounds/cuda/program.hpp"

#include <bit>

#include "core/format.hpp"

namespace kernfit::cuda {
std::span<const SourceFile> bounds_kernel_sources();
}

namespace kernfit::fitting::gpu {
namespace {

std::string expression_of(const BoundStep& step, std::size_t parameters) {
  const formula::Node& node = step.node;
  if (node.op == Op::constant) {
    return formatted("Intervals::exactly(__longlong_as_double({:#x}ULL))", std::bit_cast<u64>(node.value));
  }
  if (node.op == Op::input) {
    return step.by_row
               ? formatted("Intervals::exactly(arguments.columns[{} * arguments.rows + row])", node.input - parameters)
               : formatted("parameters[{}]", node.input);
  }
  std::vector<std::string> operands;
  for (const int operand : node.operands()) operands.push_back(formatted("step{}", operand));
  if (step.rule == BoundStep::Rule::square) return formatted("Intervals::square({})", operands[0]);
  if (step.rule == BoundStep::Rule::nearest) return formatted("Intervals::nearest({})", joined(operands, ", "));
  return formatted("Intervals::apply<Op::{}>({})", name_of(node.op), joined(operands, ", "));
}

}  // namespace

cuda::Program bounds_program(const BoundProgram& program) {
  std::string per_cell;
  std::string per_row;
  for (std::size_t at = 0; at < program.steps.size(); ++at) {
    const BoundStep& step = program.steps[at];
    (step.by_row ? per_row : per_cell) +=
        formatted("    const Range step{} = {};\n", at, expression_of(step, program.rulers.size()));
  }
  return {formatted(R"(#include "fit/bounds/cuda/halve.cuh"

namespace kernfit::fitting::gpu {{

struct Model {{
  static constexpr int axes = {};

  static __forceinline__ bool is_within(const HalvingArguments& arguments, const Range* parameters) {{
{}    double bound = 0;
#pragma unroll 1
    for (u64 row = 0; row < arguments.rows && bound <= arguments.limit; ++row) {{
{}    bound += Intervals::least_cost(step{});
    }}
    return bound <= arguments.limit;
  }}
}};

extern "C" __global__ void __launch_bounds__(halving_threads) vote(const __grid_constant__ HalvingArguments arguments) {{
  vote_on_halves<Model>(arguments);
}}

extern "C" __global__ void __launch_bounds__(halving_threads) pack(const __grid_constant__ HalvingArguments arguments) {{
  pack_halves(arguments);
}}

}}
)",
                    program.rulers.size(), per_cell, per_row, program.steps.size() - 1),
          cuda::bounds_kernel_sources()};
}

}  // namespace kernfit::fitting::gpu
