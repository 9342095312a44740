#include "mlp/engine/cuda/programs.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/format.hpp"

namespace kernfit::cuda {
std::span<const SourceFile> mlp_kernel_sources();
}

namespace kernfit::mlp::gpu {
namespace {

const char* type_name(int bytes) { return bytes == 2 ? "Half" : bytes == 4 ? "float" : "double"; }

template <class Value>
std::string constant(std::string_view name, const Value& value) {
  return formatted("  static constexpr auto {} = {};\n", name, value);
}

template <class Enum>
std::string constant(std::string_view name, std::string_view type, Enum value) {
  return constant(name, formatted("{}({})", type, static_cast<int>(value)));
}

std::string kernel(std::string_view name, std::string_view bounds, std::string_view arguments, std::string_view call) {
  return formatted(
      "extern \"C\" __global__ void __launch_bounds__({}) {}(\n"
      "    const __grid_constant__ LaunchArguments<{}<Config::Real>> launch) {{\n"
      "  const auto& arguments = own_arguments(launch);\n"
      "  {};\n}}\n",
      bounds, name, arguments, call);
}

cuda::Program program(const Architecture& net, const Plan& plan, std::string_view header, const std::string& constants,
                      const std::string& kernels) {
  std::string source = formatted(
      "#define KERNFIT_CAPABILITY {}\n#include \"mlp/engine/cuda/kernels/{}.cuh\"\n"
      "using namespace kernfit;\nusing namespace kernfit::mlp;\nusing namespace kernfit::mlp::gpu;\n"
      "struct Config {{\n  using Real = {};\n  using Operand = {};\n",
      plan.capability, header, type_name(plan.real_bytes), type_name(plan.operand_bytes));
  source += constant("activation", "Activation", net.activation) +
            constant("output_activation", "Activation", net.output_activation) +
            constant("objective", "Objective", net.objective) + constant("outputs", net.outputs());
  return {source + constants + "};\n" + kernels, cuda::mlp_kernel_sources()};
}

std::string shape_constants(const Architecture& net) {
  return constant("layers", net.layers()) +
         formatted("  static constexpr int sizes[] = {{{}}};\n", joined(net.sizes, ", "));
}

bool has_tiles(const LayerTable& table, cuda::TileSize size) {
  return std::any_of(table.entries, table.entries + table.count, [&](const LayerEntry& entry) {
    return entry.forward_tile == size || entry.backward_tile == size || entry.gradient_tile == size;
  });
}

// Two blocks a multiprocessor leave each thread 128 registers, which is too few for f64.
std::string product_bounds(const Plan& plan) {
  return formatted("{}, {}", cuda::product_threads, plan.real_bytes == 4 ? 2 : 1);
}

OnChipLayout on_chip_layout(const Architecture& net, const PredictionPlan& plan) {
  return {{net.sizes.data(), net.layers()}, plan.operand_bytes, plan.real_bytes, plan.warp_rows};
}

}  // namespace

cuda::Program training_program(const Method& method, const Plan& plan) {
  const Architecture& net = method.net;
  const auto build = [&](std::string_view header, const std::string& constants, std::string_view bounds,
                         std::string_view call) {
    return program(net, plan, header,
                   constant("has_dropout", plan.has_dropout) + constant("rule", "Rule", method.rule) +
                       constant("reports_objective", method.run.reports_objective) + constants,
                   kernel("train", bounds, "TrainArguments", call));
  };
  if (const auto* fused = std::get_if<FusedPlan>(&plan.kind)) {
    return build("fused_plan",
                 shape_constants(net) + constant("team", "Team", fused->team) + constant("blocks", fused->blocks) +
                     constant("copies", fused->copies) + constant("threads", fused->threads) +
                     constant("chunk_rows", fused->chunk_rows) + constant("chunks_per_step", fused->chunks_per_step),
                 "Config::threads, 1", "train_fused<Config>(arguments)");
  }
  if (const auto* chained = std::get_if<ChainedPlan>(&plan.kind)) {
    return build("chained_plan",
                 shape_constants(net) + constant("threads", chained->threads) + constant("strips", chained->strips) +
                     constant("chunk_rows", chained->chunk_rows) +
                     constant("chunks_per_step", chained->chunks_per_step) +
                     constant("has_state_on_chip", chained->has_state_on_chip),
                 formatted("Config::threads, {}", chained->residents), "train_chained<Config>(arguments)");
  }
  if (const auto* streamed = std::get_if<StreamedPlan>(&plan.kind)) {
    const LayerTable table = layer_table(method, *streamed, plan.real_bytes);
    return build("streamed_plan",
                 constant("parts", streamed->parts) +
                     constant("has_large_tiles", has_tiles(table, cuda::TileSize::large)) +
                     constant("has_tiny_tiles", has_tiles(table, cuda::TileSize::tiny)),
                 product_bounds(plan), "StreamedTrainer<Config>(arguments, launch.layers).run()");
  }
  if (const auto* teams = std::get_if<WarpgroupPlan>(&plan.kind)) {
    const std::string numbers = formatted("WarpgroupPlan{{{}, {}, {}, {}, {}, {}, {}, {}, {}}}", teams->blocks,
                                          teams->teams, teams->team_size, teams->tile_rows, teams->tiles,
                                          teams->keeps_gradient, teams->parts, teams->weight_slots, teams->planes);
    cuda::Program made = build("warpgroup_plan", shape_constants(net) + constant("plan", numbers),
                               formatted("{}, 1", teams->warpgroups() * cuda::warpgroup_size),
                               formatted("train_with_warpgroups<Config, {}Gradient<Config>>(arguments)",
                                         teams->keeps_gradient ? "Register" : "Square"));
    made.is_for_one_generation = true;
    return made;
  }
  return build("warp_plan", shape_constants(net) + constant("batch", method.run.batch), "warp_size, 1",
               "WarpTrainer<Config>(arguments).run()");
}

cuda::Launch training_launch(const Method& method, const Plan& plan) {
  if (const auto* fused = std::get_if<FusedPlan>(&plan.kind)) {
    return {.blocks = fused->blocks * fused->copies,
            .threads = fused->threads,
            .shared_bytes = fused_layout(method.net, plan, fused->chunk_rows).bytes(),
            .cluster_blocks = fused->team == Team::cluster ? fused->blocks : 1,
            .cooperative = fused->team == Team::grid};
  }
  if (const auto* streamed = std::get_if<StreamedPlan>(&plan.kind)) {
    return {.blocks = streamed->blocks,
            .threads = cuda::product_threads,
            .shared_bytes = cuda::product_shared_bytes,
            .cooperative = streamed->blocks > 1};
  }
  if (const auto* chained = std::get_if<ChainedPlan>(&plan.kind)) {
    return {.threads = chained->threads, .shared_bytes = chained_layout(method, *chained).bytes()};
  }
  if (const auto* teams = std::get_if<WarpgroupPlan>(&plan.kind)) {
    return {.blocks = teams->blocks,
            .threads = teams->warpgroups() * cuda::warpgroup_size,
            .shared_bytes = warpgroup_layout(method.net, *teams).bytes(),
            .cooperative = teams->blocks > 1};
  }
  return {.threads = 32};
}

cuda::Program support_program(const Architecture& net, const Plan& plan) {
  return program(
      net, plan, "support", constant("has_dropout", false),
      kernel("copy", "product_threads", "CopyArguments", "copy_weights<Config>(arguments, launch.layers)") +
          kernel("load", "product_threads", "TrainArguments", "load_steps<Config>(arguments, launch.layers)") +
          kernel("evaluate_rows", product_bounds(plan), "EvaluateArguments",
                 "evaluate<Config>(arguments, launch.layers)"));
}

void choose_warps(PredictionPlan& plan, const Architecture& net, const GpuInfo& gpu) {
  // The kernel's code grows with the layers.
  constexpr int most_layers = 16;
  plan.warps = plan.warp_rows = 0;
  if (net.layers() > most_layers || net.parameters() > gpu.shared_memory_per_block) return;
  // Taller tiles read the weights less often, and more warps hide the wait for the rows.
  for (const auto& [warps, rows] : {std::pair(12, 32), {8, 32}, {12, 16}, {8, 16}, {4, 16}}) {
    plan.warp_rows = rows;
    if (std::cmp_greater(on_chip_layout(net, plan).bytes(warps), gpu.shared_memory_per_block)) continue;
    plan.warps = warps;
    return;
  }
}

cuda::Program prediction_program(const Architecture& net, const PredictionPlan& plan) {
  const auto entry = [&](std::string_view name, const std::string& bounds, std::string_view call) {
    return formatted(
        "extern \"C\" __global__ void __launch_bounds__({}) {}(const __grid_constant__ PredictArguments arguments) {{\n"
        "  {}(arguments);\n}}\n",
        bounds, name, call);
  };
  constexpr std::array sample_types{"signed char",    "short", "int", "long long", "unsigned char",
                                    "unsigned short", "u32",   "u64", "float",     "double"};
  const Plan types{.capability = plan.capability, .real_bytes = plan.real_bytes, .operand_bytes = plan.operand_bytes};
  const std::string constants =
      formatted("  using Sample = {};\n  using Result = {};\n",
                sample_types.at(static_cast<std::size_t>(plan.sample_type)), type_name(plan.result_bytes)) +
      shape_constants(net) + constant("has_dropout", false) + constant("has_rules", plan.has_rules) +
      constant("has_scales", plan.has_scales) + constant("is_raw", plan.is_raw) +
      constant("gives_both_classes", plan.gives_both_classes);
  if (plan.warps > 0) {
    return program(net, types, "predict_on_chip",
                   constants + constant("warps", plan.warps) + constant("warp_rows", plan.warp_rows),
                   entry("predict", formatted("{}, 1", 32 * plan.warps), "OnChipPredictor<Config>::run"));
  }
  return program(net, types, "predict_tiled", constants,
                 entry("predict", product_bounds(types), "TiledPredictor<Config>::run") +
                     entry("round_weights", "product_threads", "TiledPredictor<Config>::round_weights"));
}

cuda::Launch prediction_launch(const Architecture& net, const PredictionPlan& plan) {
  if (plan.warps == 0) return {.threads = cuda::product_threads, .shared_bytes = cuda::product_shared_bytes};
  return {.threads = 32 * plan.warps, .shared_bytes = on_chip_layout(net, plan).bytes(plan.warps)};
}

}  // namespace kernfit::mlp::gpu
