#include "fit/model/simulation/program.hpp"

#include <algorithm>

#include "fit/model/simulation/maths/steps.hpp"
#include "fit/model/simulation/partials.hpp"
#include "fit/model/simulation/stage_rates.hpp"
#include "formula/derivative.hpp"
#include "formula/stable.hpp"
#include "formula/tape.hpp"

namespace kernfit::fitting::simulation {

using formula::no_node;

class ProgramMaker {
 public:
  explicit ProgramMaker(Program& made)
      : made_(made), layout_(made.layout), dynamics_(made.dynamics_), graph_(dynamics_.graph) {
    for (const int number : made.unknowns_) {
      const auto place = std::ranges::find(dynamics_.parameters, number) - dynamics_.parameters.begin();
      unknowns_.push_back(input_in(Bank::parameter, static_cast<int>(place)));
    }
  }

  void run() {
    lay_out();
    std::vector<NodeId> first_values = dynamics_.first_values;
    first_values.resize(layout_.variables, graph_.constant(0));
    layout_.first_values = with_slopes(first_values);
    add_rates();
    layout_.doses = with_slopes(dynamics_.after_doses);
    layout_.boundary = with_slopes(dynamics_.boundary);
    layout_.events = lower(dynamics_.events, {});
    add_latches();
    for (const Dynamics::Stage& stage : dynamics_.stages) add_stage(stage);
    layout_.stage_count = static_cast<int>(made_.stages.size());
    add_exports();
    layout_.preparation = add_routine(preparation_);
  }

 private:
  int allocate(int size) { return std::exchange(layout_.size, layout_.size + size); }
  int address_of(int input) const { return banks_.at(input / bank_size) + input % bank_size; }
  Range add_addresses(const std::vector<int>& addresses) {
    made_.addresses.insert(made_.addresses.end(), addresses.begin(), addresses.end());
    return {static_cast<int>(made_.addresses.size() - addresses.size()), static_cast<int>(addresses.size())};
  }
  Range add_entries(const std::vector<Entry>& entries) {
    made_.entries.insert(made_.entries.end(), entries.begin(), entries.end());
    return {static_cast<int>(made_.entries.size() - entries.size()), static_cast<int>(entries.size())};
  }
  int add_routine(const std::vector<Command>& commands) {
    made_.routines.push_back({static_cast<int>(made_.commands.size()), static_cast<int>(commands.size())});
    made_.commands.insert(made_.commands.end(), commands.begin(), commands.end());
    return static_cast<int>(made_.routines.size()) - 1;
  }

  void lay_out() {
    const int width = layout_.width = 1 + divide_up(static_cast<int>(unknowns_.size()), made_.threads_);
    const int states = layout_.states = static_cast<int>(dynamics_.rates.size());
    layout_.variables = dynamics_.count(Bank::variable);
    const auto bank = [&](Bank which, int size) {
      return Range{banks_.at(static_cast<int>(which)) = allocate(size), size};
    };
    layout_.parameters = bank(Bank::parameter, dynamics_.count(Bank::parameter));
    layout_.constants = bank(Bank::constant, dynamics_.count(Bank::constant));
    layout_.time = bank(Bank::time, 1).first;
    layout_.columns = bank(Bank::column, dynamics_.count(Bank::column));
    layout_.latches = bank(Bank::latch, dynamics_.count(Bank::latch));
    layout_.arguments = bank(Bank::variable, layout_.variables).first;
    layout_.direction = bank(Bank::direction, states + 1).first;
    layout_.values = allocate(layout_.variables * width);
    layout_.results = allocate(std::max(layout_.variables, 2) * width);
    layout_.stages = allocate(work_sets * states * width);
    layout_.matrix = allocate(states * states);
    layout_.time_slopes = allocate(states);
    layout_.peaks = allocate(states + width);
    layout_.weights = allocate(states + width);
    layout_.per_unknown = allocate(width - 1);
    layout_.failure = allocate(1);
    layout_.zero = allocate(1);
    std::vector<int> addresses(unknowns_.size());
    std::ranges::transform(unknowns_, addresses.begin(), [&](int input) { return address_of(input); });
    layout_.unknowns = add_addresses(addresses);
  }

  std::vector<NodeId> prepared(std::vector<NodeId> values) {
    for (NodeId& value : values) value = with_factors_gathered(graph_, formula::stabilise(graph_, value));
    return values;
  }

  Function with_slopes(const std::vector<NodeId>& given) {
    const std::vector<NodeId> values = prepared(given);
    return lower(values, unknowns_.empty() ? Partials() : partials_of(graph_, values, layout_.variables, unknowns_));
  }

  void add_rates() {
    const std::vector<NodeId> rates = prepared(dynamics_.rates);
    const Partials partials = partials_of(graph_, rates, layout_.variables, unknowns_);
    layout_.rates = lower(rates, unknowns_.empty() ? Partials() : partials);
    layout_.curvature = lower({}, unknowns_.empty() ? Partials() : changes_of(graph_, partials, layout_.states));
    std::vector<NodeId> in_time = rates_of_change(
        graph_, rates, [&](int input) { return bank_of(input) == Bank::time ? graph_.constant(1) : no_node; });
    for (NodeId& node : in_time) node = finite_or_zero(graph_, node);
    layout_.jacobian = lower(in_time, {partials.by_variable, {}});
    add_factors(partials.by_variable);
  }

  // Elimination fills in entries that the Jacobian lacks.
  void add_factors(const std::vector<Partial>& jacobian) {
    const int side = layout_.states;
    std::vector<std::vector<bool>> is_filled(side, std::vector<bool>(side));
    for (const Partial& partial : jacobian) is_filled[partial.row][partial.column] = true;
    std::vector<Entry> lower;
    std::vector<Entry> upper;
    for (int row = 0; row < side; ++row) {
      for (int column = 0; column < row; ++column) {
        if (!is_filled[row][column]) continue;
        lower.push_back({row, column, 0, 0});
        for (int k = column + 1; k < side; ++k) is_filled[row][k] = is_filled[row][k] || is_filled[column][k];
      }
    }
    for (int row = side - 1; row >= 0; --row) {
      for (int column = side - 1; column >= row; --column) {
        if (is_filled[row][column] || column == row) upper.push_back({row, column, 0, 0});
      }
    }
    layout_.lower = add_entries(lower);
    layout_.upper = add_entries(upper);
  }

  Latch latch_of(const Dynamics::Latch& latch, int argument) const {
    return {argument, address_of(input_in(Bank::latch, latch.number)),
            latch.knots < 0 ? -1 : address_of(input_in(Bank::constant, latch.knots))};
  }

  void add_latches() {
    std::vector<NodeId> arguments(dynamics_.latches.size());
    std::ranges::transform(dynamics_.latches, arguments.begin(), &Dynamics::Latch::argument);
    layout_.latch_arguments = lower(arguments, {});
    for (std::size_t at = 0; at < arguments.size(); ++at)
      made_.latches.push_back(
          latch_of(dynamics_.latches[at], made_.addresses[layout_.latch_arguments.values.first + at]));
    layout_.latch_count = static_cast<int>(arguments.size());
    layout_.latch_depth = dynamics_.latch_depth;
  }

  void add_stage(const Dynamics::Stage& stage) {
    const Function function = stage.kind == Stage::Kind::lookup ? lower(stage.values, {}) : with_slopes(stage.values);
    made_.stages.push_back(
        {stage.kind, function, stage.variable, latch_of(stage.latch, made_.addresses[function.values.first]), {}});
    for (std::size_t side = 0; side < 2 && stage.kind == Stage::Kind::convolution; ++side) {
      const std::vector<int> inputs = graph_.inputs_under(stage.values[side]);
      for (std::size_t j = 0; j < unknowns_.size(); ++j) {
        const bool varies =
            dynamics_.reads(stage.values[side], Bank::variable) || std::ranges::count(inputs, unknowns_[j]) > 0;
        made_.stages.back().varying[side] |= u64{varies} << j;
      }
    }
  }

  // The signals, the failure, then each variable's slopes.
  void add_exports() {
    std::vector<int> values;
    std::vector<int> slopes;
    std::vector<int> ranks(dynamics_.exports.size() + 1, -1);
    for (const Dynamics::Export& own : dynamics_.exports) {
      const bool is_variable = bank_of(own.input) == Bank::variable;
      values.push_back(is_variable ? layout_.values + own.input % bank_size * layout_.width : address_of(own.input));
      for (int j = 0; is_variable && j < layout_.unknowns.count; ++j) {
        slopes.push_back(values.back() + 1 + j / made_.threads_);
        ranks.push_back(j % made_.threads_);
      }
    }
    values.push_back(layout_.failure);
    values.insert(values.end(), slopes.begin(), slopes.end());
    layout_.exports = add_addresses(values);
    layout_.export_ranks = add_addresses(ranks).first;
  }

  // The product of the chain rule takes twice as long as a plain one, and finite factors do not need it.
  static std::vector<bool> find_polynomials(const formula::Tape& tape) {
    std::vector<bool> is_polynomial;
    for (const formula::Instruction& step : tape.instructions) {
      const bool is_plain = step.op == Op::add || step.op == Op::subtract || step.op == Op::multiply ||
                            step.op == Op::chain || step.op == Op::negate || step.op == Op::fma;
      is_polynomial.push_back(
          arity(step.op) == 0 ? step.op == Op::constant || bank_of(step.input) != Bank::column
          : is_plain          ? std::ranges::all_of(step.operands, [&](int at) -> bool { return is_polynomial[at]; })
                              : is_comparison(step.op));
    }
    return is_polynomial;
  }

  Function lower(std::vector<NodeId> roots, const Partials& partials) {
    const std::size_t values = roots.size();
    const std::array lists{&partials.by_variable, &partials.by_unknown};
    for (const std::vector<Partial>* list : lists) {
      for (const Partial& partial : *list) roots.insert(roots.end(), {partial.node, partial.factor});
    }
    fuse_products(graph_, roots);
    const formula::Tape tape(graph_, roots, input_in(Bank::time, 0));
    const std::vector<bool> is_polynomial = find_polynomials(tape);
    const int slots = allocate(tape.slots);
    std::vector<int> places;
    std::vector<Command> commands;
    for (const formula::Instruction& step : tape.instructions) {
      const Op op = step.op == Op::chain && is_polynomial[places.size()] ? Op::multiply : step.op;
      const int to = places.emplace_back(op == Op::input ? address_of(step.input)
                                         : step.by_row   ? slots + step.slot
                                                         : allocate(1));
      if (op == Op::constant) {
        preparation_.push_back({op, to, static_cast<int>(made_.constants.size()), 0, 0});
        made_.constants.push_back(step.constant);
      } else if (op != Op::input) {
        const auto [a, b, c] = step.operands;
        (step.by_row ? commands : preparation_).push_back({op, to, places[a], places[b], places[c]});
      }
    }
    std::vector<int> results(tape.results.size());
    std::ranges::transform(tape.results, results.begin(), [&](int at) { return places[at]; });
    std::array<std::vector<Entry>, 2> entries;
    for (std::size_t kind = 0, at = values; kind < 2; ++kind) {
      for (const Partial& partial : *lists.at(kind)) {
        entries.at(kind).push_back({partial.row, partial.column, results[at], results[at + 1]});
        at += 2;
      }
    }
    results.resize(values);
    return {add_routine(commands), add_addresses(results), add_entries(entries[0]), add_entries(entries[1])};
  }

  Program& made_;
  Layout& layout_;
  const Dynamics& dynamics_;
  formula::Graph graph_;
  // As inputs of that.
  std::vector<int> unknowns_;
  // Each one's first address.
  std::array<int, bank_count> banks_{};
  std::vector<Command> preparation_;
};

Program::Program(const Dynamics& dynamics, std::vector<int> unknowns, int threads)
    : dynamics_(dynamics), unknowns_(std::move(unknowns)), threads_(threads) {
  ProgramMaker(*this).run();
  stage_rates_ = stage_rates_of(*this);
}

Code Program::code() const {
  const std::size_t kept = dynamics_.has_plain_convolution() ? 2 * stages.size() * layout.width : 0;
  return {layout,
          addresses.data(),
          entries.data(),
          latches.data(),
          stages.data(),
          routines.data(),
          commands.data(),
          stage_rates_.data(),
          stage_rates_.size() / (most_stages - 1),
          constants.data(),
          dynamics_.parameters.data(),
          dynamics_.longest_series,
          kept * dynamics_.longest_series};
}

std::vector<NodeId> Program::with_slopes(formula::Graph& graph, NodeId value, const std::vector<int>& inputs,
                                         const std::vector<int>& numbers, int first) const {
  const auto signals = static_cast<int>(dynamics_.exports.size());
  value = graph.with_inputs(value, [&](int input) {
    return formula::is_signal(input) ? graph.input(first + input - formula::first_signal) : no_node;
  });
  std::vector<int> all = inputs;
  for (int at = 0; at < signals; ++at) {
    if (bank_of(dynamics_.exports[at].input) == Bank::variable) all.push_back(first + at);
  }
  const std::vector<NodeId> partials = differentiate(graph, value, all);
  // A comparison would hide a state that has no value.
  std::vector<NodeId> results{dynamics_.has_states() ? graph.make(Op::add, value, graph.input(first + signals))
                                                     : value};
  for (std::size_t at = 0; at < inputs.size(); ++at) {
    NodeId slope = partials[at];
    const auto unknown = static_cast<int>(std::ranges::find(unknowns_, numbers[at]) - unknowns_.begin());
    for (std::size_t variable = inputs.size(); variable < all.size() && unknown < layout.unknowns.count; ++variable) {
      if (graph.is_constant(partials[variable], 0) ||
          std::ranges::count(dynamics_.exports[all[variable] - first].parameters, numbers[at]) == 0)
        continue;
      const NodeId own = graph.input(first + signals + 1 +
                                     static_cast<int>(variable - inputs.size()) * layout.unknowns.count + unknown);
      const NodeId term =
          graph.make(graph[partials[variable]].op == Op::constant ? Op::multiply : Op::chain, partials[variable], own);
      slope = graph.is_constant(slope, 0) ? term : graph.make(Op::add, slope, term);
    }
    results.push_back(slope);
  }
  return results;
}

double Program::effort_of(Function function) const {
  const Range own = routines[function.routine];
  double sum = (function.values.count + function.by_variable.count) * layout.width + function.by_unknown.count;
  for (const Command& command : std::span(commands).subspan(own.first, own.count))
    sum += 2 + formula::effort(command.op);
  return sum;
}

double Program::effort(double share, double rows) const {
  // For a series whose rows are far apart.
  constexpr double usual_steps = 40;
  const double stops = std::max(share * dynamics_.stop_share * static_cast<double>(dynamics_.points), rows);
  double at_stop = 60 + layout.exports.count;
  for (const Stage& stage : stages) {
    at_stop += 60 + effort_of(stage.function);
    if (stage.kind == Stage::Kind::convolution) at_stop += static_cast<double>(dynamics_.longest_series) * layout.width;
  }
  const double steps = layout.states == 0 ? 0 : stops + usual_steps * share * static_cast<double>(dynamics_.series);
  return stops * at_stop + steps * step_effort();
}

double Program::step_effort() const {
  return 300 + most_stages * (effort_of(layout.rates) + 8 * layout.states * layout.width);
}

}  // namespace kernfit::fitting::simulation
