#include "fit/solve/cuda/program.hpp"

#include "core/format.hpp"
#include "fit/solve/cuda/arguments.hpp"
#include "fit/solve/cuda/machine.hpp"
#include "formula/run/emitter.hpp"

namespace kernfit::fitting::batch::gpu {
namespace {

constexpr int warp = 32;

template <class Value>
std::string member_text(std::string_view name, Value value) {
  return formatted("  static constexpr auto {} = {};\n", name, value);
}

std::string form_text(const Form& form) {
  return formatted(
      "  static constexpr Form form() {{ return {{{}, {}, {}, {}, {}ULL, Loss({}), {}, {}, {}, {}ULL}}; }}\n",
      form.baseline, form.linear, form.free, form.parameters, form.scaling, static_cast<int>(form.loss), form.shared,
      form.derived, form.is_integrated, form.logarithmic);
}

// How many values and slopes each thread keeps of a simulation's variables.
int numbers_each(const simulation::Program& program, int lanes) {
  return program.layout.variables * (1 + divide_up(program.layout.unknowns.count, lanes));
}

// A step works on nine sets of them, and a thread has room for 127 doubles.
constexpr int most_numbers_in_registers = 12;

// A few curves wait on the latency of their slowest start, so each start gets a warp. Many need only enough threads to
// keep their numbers in registers.
int simulation_lanes(const Plan& plan) {
  constexpr std::size_t few_curves = 512;
  if (!plan.groups().empty() && plan.groups().size() <= few_curves) return warp;
  if (plan.problem().dynamics->has_plain_convolution()) return warp;
  const simulation::Program& widest = *plan.programs().back();
  int lanes = 1;
  while (numbers_each(widest, lanes) > most_numbers_in_registers &&
         lanes < std::min(widest.layout.unknowns.count, warp))
    lanes *= 2;
  return lanes;
}

// The lanes share either the sums of plain convolutions, or the slopes and the draws.
int sharing_lanes(const Plan& plan, const Layout& layout) {
  return plan.problem().dynamics && !plan.problem().dynamics->has_plain_convolution() ? layout.lanes : 1;
}

// For the shapes, the slopes and all the slopes. Where a thread can hold the first alone, each tries its own draws.
std::vector<simulation::Program> shared_programs(const Plan& plan, int lanes) {
  std::vector<simulation::Program> programs;
  for (const simulation::Program* program : plan.programs()) {
    const bool is_alone =
        programs.empty() &&
        numbers_each(*program, 1) <= std::max(numbers_each(*plan.programs()[1], lanes), most_numbers_in_registers);
    programs.push_back(program->shared_by(is_alone ? 1 : lanes));
  }
  return programs;
}

// The machines, and the Model's members that name them.
std::pair<std::string, std::string> simulation_text(const Plan& plan,
                                                    const std::vector<simulation::Program>& programs) {
  if (programs.empty()) return {"", member_text("is_simulated", false)};
  std::string machines = "template <int Tape>\nstruct MachineOf;\n";
  for (int tape = 0; const simulation::Program& program : programs) {
    machines += machine_text(formatted("Machine{}", tape), program, plan.simulated_slots());
    machines += formatted("template <>\nstruct MachineOf<{0}> : Machine{0} {{}};\n\n", tape++);
  }
  return {machines, member_text("is_simulated", true) +
                        member_text("columns", static_cast<int>(plan.problem().columns.size())) +
                        member_text("follows_series", !plan.form().is_integrated && plan.follows_series()) +
                        "  template <int Tape>\n  using Machine = MachineOf<Tape>;\n"};
}

// A step of a few states waits on itself, so it gains from more warps, and can spare them the registers.
std::string bounds_text(const Plan& plan, int sharers, Phase phase) {
  const bool is_small = phase == Phase::search && sharers == warp && plan.programs()[1]->layout.states > 0 &&
                        numbers_each(*plan.programs()[1], warp) <= most_numbers_in_registers / 3;
  return is_small ? "block_threads, 6" : "block_threads";
}

// Loops that are too long to unroll.
std::string macros_text(const Form& form, const std::vector<simulation::Program>& programs) {
  constexpr int most_parameters_unrolled = 16;
  constexpr int most_numbers_unrolled = 32;
  const auto is_large = [](const simulation::Program& program) {
    return numbers_each(program, program.threads()) > most_numbers_unrolled;
  };
  return std::string(form.free + form.shared > most_parameters_unrolled ? "#define KERNFIT_MANY_PARAMETERS\n" : "") +
         (std::ranges::any_of(programs, is_large) ? "#define KERNFIT_MANY_STATES\n" : "");
}

}  // namespace

// The compiler lifts what does not depend on the row out of the loop over the samples.
std::string function_text(std::string_view name, const formula::Tape& tape) {
  const auto [once, per_row] =
      formula::emit_cuda(tape, {.type = "Real",
                                .constant = "Real({})",
                                .parameter = "values[{}]",
                                .column = "row({})",
                                .call = [&](int at, const std::vector<std::string>& operands) {
                                  return formula::call_text("formula::gpu::apply", tape.instructions[at].op, operands);
                                }});
  std::string text = formatted(
      "  template <class Row>\n  static __forceinline__ void {}(const Real* values, const Row& row, Real* out) "
      "{{\n{}{}",
      name, once, per_row);
  for (std::size_t at = 0; at < tape.results.size(); ++at)
    text += formatted("    out[{}] = v{};\n", at, tape.results[at]);
  return text + "  }\n";
}

Layout::Layout(const Plan& plan, Sigmas sigmas, std::size_t real_bytes, bool has_slopes) {
  // With more of shared memory for each thread, too few would fit a multiprocessor.
  constexpr double most_bytes_per_thread = 416;
  // Groups are read from global memory, and are seldom enough to fill the chip with a thread each.
  constexpr double group_samples_per_thread = 16;
  const std::size_t sample_bytes = real_bytes * (sigmas == Sigmas::stack ? 2 : 1);
  const bool is_stack = plan.groups().empty();
  const double threads = is_stack ? plan.mean_samples() * static_cast<double>(sample_bytes) / most_bytes_per_thread
                                  : plan.mean_samples() / group_samples_per_thread;
  if (const auto& dynamics = plan.problem().dynamics; dynamics && (has_slopes || dynamics->has_plain_convolution()))
    lanes = simulation_lanes(plan);
  const int most_lanes = plan.problem().dynamics ? lanes : warp;
  while (lanes < threads && lanes < most_lanes) lanes *= 2;
  if (is_stack && threads <= most_lanes)
    shared_bytes = static_cast<int>(block_threads / lanes * shared_pitch(plan.problem().rows(), lanes) * sample_bytes);
}

ModelText model_text(const Plan& plan, Sigmas sigmas, const Layout& layout, std::size_t real_bytes,
                     const std::string& more) {
  const Form& form = plan.form();
  const int sharers = sharing_lanes(plan, layout);
  const std::vector<simulation::Program> programs = shared_programs(plan, sharers);
  const auto [machines, simulated] = simulation_text(plan, programs);
  const std::string members =
      form_text(form) + member_text("lanes", layout.lanes) +
      member_text("drawing_lanes", programs.empty() ? 1 : sharers / programs[0].threads()) +
      member_text("is_grouped", !plan.groups().empty()) + member_text("is_on_chip", layout.shared_bytes > 0) +
      member_text("has_sigma", sigmas != Sigmas::none) + member_text("has_own_sigmas", sigmas == Sigmas::stack) +
      simulated + function_text("shapes", plan.shapes()) + more;
  return {macros_text(form, programs),
          formatted("using Real = {};\n\n{}struct Model {{\n  using Real = gpu::Real;\n{}}};\n",
                    real_bytes == 4 ? "float" : "double", machines, members)};
}

cuda::Program batch_program(const Plan& plan, Sigmas sigmas, std::size_t real_bytes, Phase phase) {
  const Layout layout(plan, sigmas, real_bytes);
  const bool searches = phase == Phase::search;
  std::string functions = function_text("slopes", plan.slopes());
  if (!searches) functions += function_text("all_slopes", plan.all_slopes()) + function_text("derived", plan.derived());
  const ModelText model = model_text(plan, sigmas, layout, real_bytes, functions);
  return {formatted(R"({0}#include "fit/solve/cuda/gather.cuh"
#include "fit/solve/cuda/kernels.cuh"

namespace kernfit::fitting::batch::gpu {{

{1}
extern "C" __global__ void __launch_bounds__({4})
    {2}(const __grid_constant__ KernelArguments<Real, {3}<Real>> arguments) {{
  {2}_curves<Model>(arguments);
}}
extern "C" __global__ void gather(const __grid_constant__ GatherArguments<Real> arguments) {{ gather_samples(arguments); }}
extern "C" __global__ void scatter(const __grid_constant__ ScatterArguments<Real> arguments) {{ scatter_results(arguments); }}

}}
)",
                    model.macros, model.definition, searches ? "search" : "finish",
                    searches ? "SearchCall" : "FinishCall", bounds_text(plan, sharing_lanes(plan, layout), phase)),
          cuda::batch_kernel_sources()};
}

}  // namespace kernfit::fitting::batch::gpu
