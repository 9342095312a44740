#include "fit/search/grid/screen/cuda/program.hpp"

#include "core/format.hpp"
#include "formula/run/emitter.hpp"

namespace kernfit::cuda {
std::span<const SourceFile> sweep_kernel_sources();
}

namespace kernfit::fitting::gpu {
namespace {

// Where a stage's values are kept.
constexpr std::array<const char*, stage_count> holders{"line", "hoisted", "point", "own"};

std::string table_read(const TableShape& shape, int number) {
  const char* row = shape.by_row ? ", row" : "";
  if (shape.axis == TableShape::no_axis) return formatted("tables.by_row({}, row)", number);
  if (shape.axis == TableShape::inner_axes) return formatted("tables.by_position({}, position{})", number, row);
  return formatted("tables.by_axis({}, {}{})", number, shape.axis, row);
}

// A long tile spreads the hoisted values' cost. Where a point's own work outweighs that, a short one saves registers
// and compile time, and leaves sooner.
int tile_size(const Plan& plan, Precision precision) {
  double own = 0;
  for (const Instruction& instruction : plan.program) {
    if (instruction.stage >= Stage::point) own += effort(instruction.node.op);
  }
  if (precision == Precision::f64) own *= 2;
  return own <= 8 ? 16 : own <= 32 ? 8 : 4;
}

}  // namespace

cuda::Program sweep_program(const Plan& plan, Precision precision) {
  std::array<std::string, stage_count> bodies;
  std::array<int, stage_count> counts{};
  std::vector<std::string> names;
  for (const auto& [node, stage, is_exact] : plan.program) {
    if (node.op == Op::constant) {
      names.push_back(formatted("Real({})", formula::constant_text(node.value)));
      continue;
    }
    std::vector<std::string> operands;
    for (const int operand : node.operands()) operands.push_back(names[operand]);
    const auto at = static_cast<std::size_t>(stage);
    names.push_back(formatted("{}.at[{}]", holders[at], counts[at]++));
    bodies[at] += formatted("    {} = {};\n", names.back(),
                            node.op == Op::input ? table_read(plan.tables[node.input], node.input)
                                                 : formula::call_text("formula::gpu::apply", node.op, operands));
  }
  return {formatted(R"(#include "fit/search/grid/screen/cuda/screen.cuh"

namespace kernfit::fitting::gpu {{

struct Shape {{
  using Real = {};
  static constexpr int outer_axes = {};
  static constexpr int tile_size = {};
  static constexpr bool across_rows = {};
  static constexpr bool squares = {};
}};

struct Model : Shape {{
  using Source = Tables<Shape>;
  using Line = Values<Real, {}>;
  using LineRow = Values<Real, {}>;
  using Point = Values<Real, {}>;

  static __forceinline__ Line prepare_line(const Source& tables) {{
    Line line{{}};
{}    return line;
  }}
  static __forceinline__ LineRow prepare_row(const Source& tables, const Line& line, u32 row) {{
    LineRow hoisted{{}};
{}    return hoisted;
  }}
  static __forceinline__ Point prepare_point(const Source& tables, const Line& line, Position position) {{
    Point point{{}};
{}    return point;
  }}
  static __forceinline__ Real result(const Source& tables, const Line& line, const LineRow& hoisted, const Point& point,
                                     Position position, u32 row) {{
    Values<Real, {}> own{{}};
{}    return {};
  }}
}};

extern "C" __global__ void __launch_bounds__(block_threads)
    sweep(const __grid_constant__ Arguments<Model::Real> arguments) {{
  screen<Model>(arguments);
}}

}}
)",
                    precision == Precision::f32 ? "float" : "double", plan.outer.size(), tile_size(plan, precision),
                    plan.across_rows, plan.squares, counts[0], counts[1], counts[2], bodies[0], bodies[1], bodies[2],
                    counts[3], bodies[3], names.back()),
          cuda::sweep_kernel_sources()};
}

}  // namespace kernfit::fitting::gpu
