#include "fit/infer/posterior/cuda/program.hpp"

#include "core/format.hpp"

namespace kernfit::cuda {
std::span<const SourceFile> sampler_kernel_sources();
}

namespace kernfit::fitting::sampling::gpu {
namespace {

std::span<const cuda::SourceFile> all_sources() {
  static const std::vector<cuda::SourceFile> all = [] {
    std::vector<cuda::SourceFile> files;
    for (const auto some : {cuda::batch_kernel_sources(), cuda::sampler_kernel_sources()})
      files.insert(files.end(), some.begin(), some.end());
    return files;
  }();
  return all;
}

std::string sizes_text(const Sizes& sizes) {
  return formatted(
      "  static constexpr sampling::Sizes sizes() {{ return {{{}, {}, {}, {}, {}, Loss({}), {}, {}, {{{}, {}}}, {}ULL, "
      "{}ULL, {}ULL, {}ULL, {}ULL, {}ULL, {}ULL, {}ULL, {}, {}}}; }}\n",
      sizes.free, sizes.shared, sizes.parameters, sizes.derived, sizes.components, static_cast<int>(sizes.loss),
      sizes.has_scale, sizes.may_underflow, sizes.may_cancel[0], sizes.may_cancel[1], sizes.logarithmic, sizes.has_low,
      sizes.has_high, sizes.soft_low, sizes.soft_high, sizes.open, sizes.epochs, sizes.spread, sizes.is_partly_folded,
      sizes.has_climbs);
}

constexpr std::array kernel_texts{
    R"(extern "C" __global__ void __launch_bounds__(block_threads)
    run(const __grid_constant__ KernelArguments<Real, own::Work<Real, sampling::ChainCall<Real>>> arguments) {
  own::advance_chains<Model>(arguments);
}
extern "C" __global__ void gather(const __grid_constant__ GatherArguments<Real> arguments) { gather_samples(arguments); }
)",
    R"(extern "C" __global__ void __launch_bounds__(block_threads)
    run(const __grid_constant__ KernelArguments<Real, own::Work<Real, sampling::ModeCall>> arguments) {
  own::find_modes<Model>(arguments);
}
)",
    R"(extern "C" __global__ void adapt(const __grid_constant__ own::Work<Real, sampling::AdaptCall> work) {
  own::adapt_mixtures<Model>(work);
}
extern "C" __global__ void summarise(const __grid_constant__ own::Summaries<Real> work) { own::summarise_draws<Model>(work); }
)"};

}  // namespace

batch::gpu::Layout layout_for(const Target& target, batch::Sigmas sigmas, std::size_t real_bytes, Stage stage) {
  return {target.plan(), sigmas, real_bytes, stage == Stage::modes};
}

cuda::Program sampler_program(const Target& target, batch::Sigmas sigmas, std::size_t real_bytes, Stage stage) {
  using batch::gpu::function_text;
  // Loops over more take long to compile, and their numbers would not stay in registers.
  constexpr int most_unrolled = 10;
  const batch::Plan& plan = target.plan();
  const Sizes& sizes = target.sizes();
  batch::gpu::ModelText model{"", formatted("using Real = {};\nstruct Model {{\n{}}};\n",
                                            real_bytes == 4 ? "float" : "double", sizes_text(sizes))};
  if (stage != Stage::draws) {
    model = batch::gpu::model_text(
        plan, sigmas, layout_for(target, sigmas, real_bytes, stage), real_bytes,
        sizes_text(sizes) + function_text("all_slopes", plan.all_slopes()) + function_text("derived", plan.derived()) +
            function_text("prior", target.prior()) + function_text("prior_slopes", target.prior_slopes()) +
            function_text("sorted", target.sorted()));
  }
  if (sizes.free + sizes.shared > most_unrolled) model.macros += "#define KERNFIT_MANY_PARAMETERS\n";
  return {formatted(R"({}#include "fit/infer/posterior/cuda/kernels.cuh"
#include "fit/solve/cuda/gather.cuh"

namespace kernfit::fitting::batch::gpu {{

namespace own = sampling::gpu;

{}
{}
}}
)",
                    model.macros, model.definition, kernel_texts.at(static_cast<std::size_t>(stage))),
          all_sources()};
}

}  // namespace kernfit::fitting::sampling::gpu
