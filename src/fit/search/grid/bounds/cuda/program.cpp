#include "fit/search/grid/bounds/cuda/program.hpp"

#include "core/format.hpp"
#include "formula/run/emitter.hpp"

namespace kernfit::cuda {
std::span<const SourceFile> bounds_kernel_sources();
}

namespace kernfit::fitting::gpu {

cuda::Program bounds_program(const BoundProgram& program) {
  const auto [per_cell, per_row] = formula::emit_cuda(
      program.tape, {.type = "Range",
                     .constant = "Intervals::exactly({})",
                     .parameter = "parameters[{}]",
                     .column = "Intervals::exactly(arguments.columns[{} * arguments.rows + row])",
                     .call = [&](int at, const std::vector<std::string>& operands) {
                       const BoundRule rule = program.rule_of(at);
                       if (rule == BoundRule::square) return formatted("Intervals::square({})", operands[0]);
                       if (rule == BoundRule::nearest)
                         return formatted("Intervals::nearest({})", joined(operands, ", "));
                       return formula::call_text("Intervals::apply", program.tape.instructions[at].op, operands);
                     }});
  return {formatted(R"(#include "fit/search/grid/bounds/cuda/halve.cuh"

namespace kernfit::fitting::gpu {{

struct Model {{
  static constexpr int axes = {};

  static __forceinline__ bool is_within(const HalvingArguments& arguments, const Range* parameters) {{
{}    double bound = 0;
#pragma unroll 1
    for (u64 row = 0; row < arguments.rows && bound <= arguments.limit; ++row) {{
{}    bound += Intervals::least_cost(v{});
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
                    program.rulers.size(), per_cell, per_row, program.tape.results[0]),
          cuda::bounds_kernel_sources()};
}

}  // namespace kernfit::fitting::gpu
