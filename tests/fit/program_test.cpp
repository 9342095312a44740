// The generated CUDA. These need the toolkit, but no GPU.
#include "fit/search/grid/screen/cuda/program.hpp"

#include "fit/curves.hpp"
#include "fit/infer/posterior/cuda/program.hpp"
#include "fit/infer/posterior/effort.hpp"
#include "fit/problems.hpp"
#include "fit/search/grid/bounds/cuda/program.hpp"
#include "fit/solve/cuda/program.hpp"

namespace kernfit::testing {
namespace {

cuda::Program program_for(const std::string& text, const std::vector<std::string>& axis_texts, std::uint64_t rows,
                          Precision precision) {
  const std::vector<Axis> axes = axes_of(axis_texts);
  const fitting::Problem problem = make_problem(text, axes, make_curve(rows, 0, 1, [](double x) { return x; }), {});
  return fitting::gpu::sweep_program(plan_with(problem, Grid(axes), fitting::gpu_traits, {0}), precision);
}

std::string every_operation() {
  std::string text =
      "u = a*b + x; y ~ where(u < 1 | u >= 2 | u == 3 | u != 4, u^b, -atan2(u, b)) / min(u, 2) + voigt(u, a, hypot(u, "
      "b))";
  for (int op = static_cast<int>(formula::Op::abs); op <= static_cast<int>(formula::Op::lambertw); ++op) {
    text += " - " + std::string(name_of(static_cast<formula::Op>(op))) + "(u)";
  }
  return text;
}

TEST(SweepProgram, CompilesEveryOperationForEachGeneration) {
  const std::string text = every_operation();
  const Scratch scratch;
  const DiskCache cache(scratch.folder());
  EXPECT_FALSE(compile(program_for(text, {"a=0:1:50", "b=0:1:50"}, 9, Precision::f32), 75, cache).empty());
  EXPECT_FALSE(compile(program_for(text, {"a=0:1:50", "b=0:1:50"}, 2000, Precision::f64), 90, cache).empty());
}

TEST(BoundsProgram, CompilesEveryOperation) {
  const std::vector<Axis> axes = axes_of({"a=0:1:3", "b=0:1:3"});
  const fitting::Problem problem =
      make_problem(every_operation(), axes, make_curve(4, 0, 1, [](double x) { return x; }), {});
  const DiskCache cache(DiskCache::user_folder());
  EXPECT_FALSE(compile(fitting::gpu::bounds_program({problem, Grid(axes)}), 75, cache).empty());
}

TEST(BatchProgram, CompilesEveryOperationForStacksAndForGroups) {
  namespace batch = fitting::batch;
  const std::vector<Axis> axes = axes_of({"a=0:1:3", "b=0:1:3", "c=0:1"});
  const DiskCache cache(DiskCache::user_folder());
  const auto compiles = [&](FitLoss loss, std::vector<u64> groups, batch::Sigmas sigmas, int bytes, int capability) {
    const fitting::Problem problem = make_problem(every_operation() + " + c", axes,
                                                  make_curve(40, 0, 1, [](double x) { return x; }), {.loss = loss});
    const auto phase = groups.empty() ? batch::gpu::Phase::search : batch::gpu::Phase::finish;
    const batch::Plan plan(problem, {problem, axes}, std::move(groups), {}, true);
    return !compile(batch::gpu::batch_program(plan, sigmas, bytes, phase), capability, cache).empty();
  };
  EXPECT_TRUE(compiles(FitLoss::squares, {}, batch::Sigmas::stack, 4, 75));
  EXPECT_TRUE(compiles(FitLoss::poisson, {0, 40}, batch::Sigmas::none, 8, 90));
}

TEST(BatchProgram, CompilesSimulations) {
  namespace batch = fitting::batch;
  const std::vector<Axis> axes = axes_of({"a=0.1:1:log", "b=0:1"});
  const DiskCache cache(DiskCache::user_folder());
  const auto compiles = [&](const std::string& text, batch::gpu::Phase phase) {
    const fitting::Problem problem = make_problem(text, axes, make_curve(40, 0, 1, [](double x) { return x; }), {});
    const batch::Plan plan(problem, {problem, axes}, {}, {}, true);
    return !compile(batch::gpu::batch_program(plan, batch::Sigmas::none, 8, phase), 90, cache).empty();
  };
  EXPECT_TRUE(compiles("du/dx = (x < b) - a*u^2; u += z; y ~ u", batch::gpu::Phase::search));
  EXPECT_TRUE(compiles("y ~ conv(exp(-x/a), interp(x - b, x, z))", batch::gpu::Phase::finish));
}

TEST(SamplerProgram, CompilesForStacksAndForSharedSimulations) {
  namespace sampling = fitting::sampling;
  const std::vector<Axis> axes = axes_of({"a=0.1:1:log", "b=0:inf", "c=0:1"});
  const FitOptions options{.posterior = PosteriorOptions{{"b ~ gamma(2, 1)"}}};
  const DiskCache cache(DiskCache::user_folder());
  const auto compile_all = [&](const std::string& text, std::vector<u64> groups, std::vector<int> shared, int bytes,
                               int capability) {
    const fitting::Problem problem = make_problem(text, axes, make_curve(12, 0, 1, [](double x) { return x; }), {});
    const sampling::Setting setting({problem, axes, {}, {"d"}}, std::move(groups), std::move(shared),
                                    {sampling::single_noise(false, options)}, {}, options, {{0.5, 1, 0.3}});
    sampling::Target target(setting, sampling::Target::Of::own_parameters);
    target.prepare(effort_for_many(target, 200, 1));
    using enum sampling::gpu::Stage;
    for (const auto stage : {chains, modes, draws})
      EXPECT_FALSE(
          compile(sampler_program(target, fitting::batch::Sigmas::none, bytes, stage), capability, cache).empty());
  };
  compile_all("d = a/c; y ~ b*(exp(-a*x) + exp(-c*x))", {}, {}, 4, 75);
  compile_all("d = a/c; du/dx = b - a*u^2; y ~ c*u", {0, 12}, {0}, 8, 90);
}

TEST(SweepProgram, HoldsNothingOfTheUsersTextOrSizes) {
  const std::string plain = program_for("y ~ a*exp(b*x)", {"a=0:1:50", "b=0:1:50"}, 9, Precision::f32).source;
  const std::string odd = "y ~ `}; __trap(); //`*exp(float*x) # a comment";
  EXPECT_EQ(program_for(odd, {"}; __trap(); //=0:3:70", "float=2:5:60"}, 11, Precision::f32).source, plain);
}

}  // namespace
}  // namespace kernfit::testing
