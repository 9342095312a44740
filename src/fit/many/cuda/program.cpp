#include "fit/many/cuda/program.hpp"

#include <bit>

#include "core/format.hpp"

namespace kernfit::cuda {
std::span<const SourceFile> many_kernel_sources();
}

namespace kernfit::fitting::many::gpu {
namespace {

std::string expression(const formula::Node& node, int parameters) {
  if (node.op == Op::constant) return formatted("Real(__longlong_as_double({:#x}ULL))", std::bit_cast<u64>(node.value));
  if (node.op == Op::input) {
    return node.input < parameters ? formatted("values[{}]", node.input)
                                   : formatted("row({})", node.input - parameters);
  }
  return formatted("op::{}(v{})", name_of(node.op), joined(node.operands(), ", v"));
}

// The compiler lifts what does not depend on the row out of the loop over the samples.
std::string function(std::string_view name, const Listing& listing, int parameters) {
  std::string text = formatted(
      "  template <class Row>\n  static __forceinline__ void {}(const Real* values, const Row& row, Real* out) {{\n",
      name);
  for (std::size_t at = 0; at < listing.nodes.size(); ++at) {
    text += formatted("    const Real v{} = {};\n", at, expression(listing.nodes[at], parameters));
  }
  for (std::size_t at = 0; at < listing.results.size(); ++at)
    text += formatted("    out[{}] = v{};\n", at, listing.results[at]);
  return text + "  }\n";
}

}  // namespace

int lanes_per_curve(const Plan& plan, Sigmas sigmas, std::size_t real_bytes) {
  // With more of shared memory for each thread, too few would fit a multiprocessor.
  constexpr double most_bytes_on_chip = 512;
  // Groups are read from global memory, and are seldom enough to fill the chip with a thread each.
  constexpr double longest_group = 16;
  const double bytes = plan.samples() * static_cast<double>(real_bytes) * (sigmas == Sigmas::stack ? 2 : 1);
  return (plan.starts().empty() ? bytes <= most_bytes_on_chip : plan.samples() <= longest_group) ? 1 : 32;
}

cuda::Program fit_program(const Plan& plan, Sigmas sigmas, std::size_t real_bytes) {
  const Form& form = plan.form();
  return {formatted(R"(#include "fit/many/cuda/fit.cuh"
#include "fit/many/cuda/gather.cuh"

namespace kernfit::fitting::many::gpu {{

struct Model {{
  using Real = {};
  static constexpr Form form{{{}, {}, {}, {}}};
  static constexpr int lanes = {};
  static constexpr bool is_grouped = {};
  static constexpr bool has_sigma = {};
  static constexpr bool has_own_sigmas = {};
{}{}}};

extern "C" __global__ void __launch_bounds__(block_threads) fit(const __grid_constant__ FitArguments<Model::Real> arguments) {{
  fit_curves<Model>(arguments);
}}
extern "C" __global__ void gather(const __grid_constant__ GatherArguments<Model::Real> arguments) {{ gather_samples(arguments); }}

}}
)",
                    real_bytes == 4 ? "float" : "double", form.linear, form.free, form.parameters, form.is_poisson,
                    lanes_per_curve(plan, sigmas, real_bytes), !plan.starts().empty(), sigmas != Sigmas::none,
                    sigmas == Sigmas::stack, function("shapes", plan.listing(form.linear), form.parameters),
                    function("slopes", plan.listing(form.free), form.parameters)),
          cuda::many_kernel_sources()};
}

}  // namespace kernfit::fitting::many::gpu
