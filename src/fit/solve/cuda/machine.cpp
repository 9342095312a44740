#include "fit/solve/cuda/machine.hpp"

#include <bit>

#include "core/format.hpp"
#include "formula/run/emitter.hpp"

namespace kernfit::fitting::batch::gpu {
namespace {

using simulation::Command;

// For a struct that holds only ints.
template <class Item>
std::string ints_text(const Item& item) {
  std::string text;
  constexpr std::size_t bytes = sizeof(Item);
  for (const int number : std::bit_cast<std::array<int, bytes / sizeof(int)>>(item)) text += formatted("{}, ", number);
  return text;
}

std::string stage_text(const simulation::Stage& stage) {
  return formatted("simulation::Stage::Kind({}), {}{}, {}{}ULL, {}ULL, ", static_cast<int>(stage.kind),
                   ints_text(stage.function), stage.variable, ints_text(stage.latch), stage.varying[0],
                   stage.varying[1]);
}

// With one more, as an array may not be empty.
template <class Item, class Text>
std::string table_text(const std::string& declaration, const std::vector<Item>& items, const Text& text_of) {
  std::string text;
  for (const Item& item : items) text += text_of(item);
  return formatted("__device__ const {}[{}] = {{{}}};\n", declaration, items.size() + 1, text);
}

// Plain operators may be fused.
std::string value_text(const simulation::Program& program, const Command& command) {
  if (command.op == Op::constant) return formula::constant_text(program.constants[command.a]);
  std::vector<std::string> operands;
  for (const int address : {command.a, command.b, command.c}) operands.push_back(formatted("m[{}]", address));
  operands.resize(arity(command.op));
  const char* sign = command.op == Op::add        ? " + "
                     : command.op == Op::subtract ? " - "
                     : command.op == Op::multiply ? " * "
                                                  : nullptr;
  return sign != nullptr ? operands[0] + sign + operands[1]
                         : formula::call_text("formula::gpu::apply", command.op, operands);
}

}  // namespace

std::string machine_text(const std::string& name, const simulation::Program& program, const std::vector<int>& sources) {
  std::string routines;
  for (int number = 0; const auto [first, count] : program.routines) {
    routines += formatted("      case {}:\n", number++);
    for (const Command& command : std::span(program.commands).subspan(first, count))
      routines += formatted("        m[{}] = {};\n", command.to, value_text(program, command));
    routines += "        break;\n";
  }
  return table_text(formatted("int {}_sources", name), sources, ints_text<int>) +
         table_text(formatted("int {}_addresses", name), program.addresses, ints_text<int>) +
         table_text(formatted("simulation::Entry {}_entries", name), program.entries, ints_text<simulation::Entry>) +
         table_text(formatted("simulation::Latch {}_latches", name), program.latches, ints_text<simulation::Latch>) +
         table_text(formatted("simulation::Stage {}_stages", name), program.stages, stage_text) +
         formatted(R"(struct {0} {{
  using Value = double;
  using Group = LaneGroup<{4}>;
  double m[{1}];
  History history;

  static constexpr simulation::Layout layout() {{ return {{{2}}}; }}
  static __forceinline__ int source(int number) {{ return {0}_sources[number]; }}
  static __forceinline__ int address(int number) {{ return {0}_addresses[number]; }}
  static __forceinline__ simulation::Entry entry(int number) {{ return {0}_entries[number]; }}
  static __forceinline__ simulation::Latch latch(int number) {{ return {0}_latches[number]; }}
  static __forceinline__ simulation::Stage stage(int number) {{ return {0}_stages[number]; }}
  __forceinline__ double& operator[](int address) {{ return m[address]; }}
  __forceinline__ void convolve(int stage, bool, double place) {{ convolve_in_warp(*this, history, stage, place); }}
  KERNFIT_STEP void run(int routine) {{
    switch (routine) {{
{3}    }}
  }}
}};

)",
                   name, program.layout.size, ints_text(program.layout), routines, program.threads());
}

}  // namespace kernfit::fitting::batch::gpu
