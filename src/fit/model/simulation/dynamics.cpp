#include "fit/model/simulation/dynamics.hpp"

#include <algorithm>
#include <set>

#include "core/require.hpp"
#include "fit/model/simulation/numbers.hpp"
#include "fit/model/simulation/program.hpp"
#include "fit/model/simulation/simulation.hpp"
#include "fit/model/simulation/switches.hpp"
#include "fit/solve/maths/task.hpp"
#include "kernfit/error.hpp"

namespace kernfit::fitting::simulation {
namespace {

using formula::no_node;
using formula::Signal;

class DynamicsMaker {
  // What a column means depends on where it stands.
  enum class Place { first_value, rate, dose, argument };

 public:
  DynamicsMaker(Dynamics& made, formula::Graph& source, std::size_t parameters, const formula::Signals& signals,
                const Timeline& timeline, bool is_lenient)
      : made_(made),
        graph_(made.graph),
        source_(source),
        parameters_(static_cast<int>(parameters)),
        signals_(signals),
        timeline_(timeline),
        is_lenient_(is_lenient),
        time_(signals.time == no_node ? -1 : source[signals.time].input - parameters_),
        numbers_(made, timeline, time_),
        switches_(made) {}

  void run(const std::vector<NodeId*>& roots) {
    add_states();
    for (NodeId* root : roots) {
      *root = source_.with_inputs(*root, [&](int input) {
        return formula::is_signal(input) ? exported(signal(input - formula::first_signal, Place::argument)) : no_node;
      });
    }
    numbers_.finish();
    made_.conditions.start_time = signals_.start_time;
    for (Dynamics::Export& own : made_.exports) own.parameters = parameters_behind(own.input);
  }

 private:
  void add_states() {
    std::vector<int> states;
    for (int at = 0; at < std::ssize(signals_.list); ++at) {
      if (signals_.list[at].kind != Signal::Kind::state || signals_.list[at].parts.empty()) continue;
      states.push_back(at);
      on_rows_[at] = in_rates_[at] = made_.input(Bank::variable, made_.allocate(Bank::variable));
    }
    for (const int at : states) {
      made_.rates.push_back(translate(signals_.list[at].parts[0], Place::rate));
      made_.first_values.push_back(translate(signals_.list[at].parts[1], Place::first_value));
      if (signals_.doses.empty()) continue;
      NodeId value = on_rows_[at];
      for (const formula::Dose& dose : signals_.doses) {
        if (dose.state == at) value = graph_.make(Op::add, value, amount_of(dose));
      }
      made_.after_doses.push_back(value);
    }
    switches_.finish();
  }

  // It is 0 on a row that lacks one of its columns.
  NodeId amount_of(const formula::Dose& dose) {
    NodeId amount = translate(dose.amount, Place::dose);
    for (const int input : source_.inputs_under(dose.amount)) {
      if (input < parameters_ || formula::is_signal(input) || timeline_.sources[input - parameters_].is_index) continue;
      const NodeId cell = numbers_.by_row(input - parameters_);
      amount = graph_.make(Op::where, graph_.make(Op::equal, cell, cell), amount, graph_.constant(0));
    }
    return amount;
  }

  NodeId translate(NodeId root, Place place) {
    std::vector<NodeId> copies(root + 1, no_node);
    for (const NodeId id : source_.needed_by(root)) {
      const formula::Node node = source_[id];
      const auto of = [&](int slot) { return slot < arity(node.op) ? copies[node.slots[slot]] : no_node; };
      copies[id] = node.op == Op::constant ? graph_.constant(node.value)
                   : node.op == Op::input  ? meaning(node.input, place)
                   : place == Place::rate  ? switches_.make(node.op, of(0), of(1), of(2))
                                           : graph_.make(node.op, of(0), of(1), of(2));
    }
    return copies[root];
  }

  NodeId meaning(int input, Place place) {
    if (formula::is_signal(input)) return signal(input - formula::first_signal, place);
    if (input >= parameters_) return column(input - parameters_, place);
    const auto number = static_cast<int>(std::ranges::find(made_.parameters, input) - made_.parameters.begin());
    if (number == made_.count(Bank::parameter)) {
      made_.parameters.push_back(input);
      made_.allocate(Bank::parameter);
    }
    return made_.input(Bank::parameter, number);
  }

  NodeId column(int number, Place place) {
    if (timeline_.sources[number].is_index) return numbers_.first_value(number);
    if (place == Place::dose || place == Place::argument) return numbers_.by_row(number);
    if (number == time_)
      return place == Place::rate ? made_.input(Bank::time, 0) : graph_.constant(signals_.start_time);
    if (place == Place::first_value) return numbers_.first_value(number);
    if (inputs_.contains(number)) return inputs_.at(number);
    const std::size_t change = timeline_.first_change(number);
    if (change == timeline_.rows.size()) return inputs_[number] = numbers_.first_value(number);
    if (timeline_.sources[number].is_text) {
      throw InputError(timeline_.place(number, change) +
                       ": the text changes, and a rate needs one throughout a series. If each is a time course of its "
                       "own, name the column with --series.");
    }
    const NodeId time = made_.input(Bank::time, 0);
    return inputs_[number] = on_segment(time, switches_.add_lookup(time, numbers_.knots(time_, number)));
  }

  NodeId on_segment(NodeId x, int latch) {
    const auto part = [&](Segment which) { return made_.input(Bank::latch, latch + which); };
    return graph_.make(
        Op::add, part(segment_value),
        graph_.make(Op::multiply, part(segment_slope), graph_.make(Op::subtract, x, part(segment_left))));
  }

  NodeId signal(int number, Place place) {
    std::map<int, NodeId>& known = place == Place::rate ? in_rates_ : on_rows_;
    if (known.contains(number)) return known.at(number);
    const std::vector<NodeId>& parts = signals_.list[number].parts;
    if (signals_.list[number].kind == Signal::Kind::convolution) return known[number] = convolution(parts[0], parts[1]);
    const NodeId x = translate(parts[0], place);
    const int knots = numbers_.knots(source_[parts[1]].input - parameters_, source_[parts[2]].input - parameters_);
    if (place == Place::rate) return known[number] = on_segment(x, switches_.add_lookup(x, knots));
    const int latch = made_.allocate(Bank::latch, segment_size);
    made_.stages.push_back({Stage::Kind::lookup, {x}, 0, {x, latch, knots}});
    return known[number] = on_segment(x, latch);
  }

  void check_has_no_gaps(NodeId root) const {
    for (const int input : source_.inputs_under(root)) {
      if (formula::is_signal(input)) {
        const Signal& inner = signals_.list[input - formula::first_signal];
        if (inner.kind == Signal::Kind::lookup) check_has_no_gaps(inner.parts[0]);
      } else if (input >= parameters_ && !timeline_.sources[input - parameters_].is_index) {
        numbers_.check_has_no_gap(input - parameters_);
      }
    }
  }

  NodeId convolution(NodeId first, NodeId second) {
    for (const NodeId operand : {first, second}) check_has_no_gaps(operand);
    const std::array operands{translate(first, Place::argument), translate(second, Place::argument)};
    for (const int side : {0, 1}) {
      const auto terms =
          geometric_terms(graph_, operands.at(side), [&](int input) { return numbers_.as_even(input, is_lenient_); });
      if (terms) return recurrence(*terms, operands.at(1 - side));
    }
    const int variable = made_.allocate(Bank::variable);
    made_.stages.push_back({Stage::Kind::convolution, {operands[0], operands[1]}, variable});
    return made_.input(Bank::variable, variable);
  }

  // The factors stay outside, so that an amplitude is still seen to be linear.
  NodeId recurrence(const std::vector<GeometricTerm>& terms, NodeId other) {
    Dynamics::Stage stage{Stage::Kind::recurrence, {}, made_.count(Bank::variable)};
    NodeId sum = no_node;
    for (const auto& [first, ratio] : terms) {
      const NodeId own = made_.input(Bank::variable, made_.allocate(Bank::variable));
      stage.values.push_back(graph_.make(Op::add, graph_.make(Op::multiply, ratio, own), other));
      const NodeId term = graph_.make(Op::multiply, first, own);
      sum = sum == no_node ? term : graph_.make(Op::add, sum, term);
    }
    made_.stages.push_back(std::move(stage));
    return sum;
  }

  // Back in the source's graph.
  NodeId exported(NodeId root) {
    return source_.copy(graph_, root, [&](NodeId id) {
      const int input = graph_[id].input;
      if (graph_[id].op != Op::input) return no_node;
      if (bank_of(input) == Bank::parameter) return source_.input(made_.parameters[input % bank_size]);
      std::vector<Dynamics::Export>& exports = made_.exports;
      const auto number = std::ranges::find(exports, input, &Dynamics::Export::input) - exports.begin();
      if (number == std::ssize(exports)) exports.push_back({input, {}});
      return source_.input(formula::first_signal + static_cast<int>(number));
    });
  }

  // What sets an input. A latch of the rates matters only to states, which are all taken to depend on each other.
  std::vector<NodeId> sources_of(int input) const {
    const int number = input % bank_size;
    std::vector<NodeId> nodes;
    if (bank_of(input) == Bank::variable && number < std::ssize(made_.rates)) {
      for (const auto* list : {&made_.rates, &made_.first_values, &made_.after_doses, &made_.events})
        nodes.insert(nodes.end(), list->begin(), list->end());
    }
    for (const Dynamics::Stage& stage : made_.stages) {
      const int place = number - (stage.kind == Stage::Kind::lookup ? stage.latch.number : stage.variable);
      if (bank_of(input) != (stage.kind == Stage::Kind::lookup ? Bank::latch : Bank::variable) || place < 0) continue;
      if (stage.kind == Stage::Kind::lookup && place < segment_size) return stage.values;
      if (stage.kind == Stage::Kind::convolution && place == 0) return stage.values;
      if (stage.kind == Stage::Kind::recurrence && place < std::ssize(stage.values)) return {stage.values[place]};
    }
    return nodes;
  }

  std::vector<int> parameters_behind(int input) const {
    std::set<int> seen{input};
    std::vector<int> found;
    for (std::vector<int> open{input}; !open.empty();) {
      const std::vector<NodeId> nodes = sources_of(open.back());
      open.pop_back();
      for (const int other : graph_.inputs_under(nodes)) {
        if (!seen.insert(other).second) continue;
        bank_of(other) == Bank::parameter ? found.push_back(made_.parameters[other % bank_size])
                                          : open.push_back(other);
      }
    }
    return found;
  }

  Dynamics& made_;
  formula::Graph& graph_;
  formula::Graph& source_;
  int parameters_;
  const formula::Signals& signals_;
  const Timeline& timeline_;
  bool is_lenient_;
  // A column, or -1.
  int time_;
  Numbers numbers_;
  Switches switches_;
  // By signal, and for measured inputs by column.
  std::map<int, NodeId> in_rates_;
  std::map<int, NodeId> on_rows_;
  std::map<int, NodeId> inputs_;
};

}  // namespace

bool Dynamics::reads(NodeId node, Bank bank) const {
  return std::ranges::count(graph.inputs_under(node), bank, bank_of) > 0;
}

bool Dynamics::depends_on(int parameter) const {
  return std::ranges::any_of(exports,
                             [&](const Export& own) { return std::ranges::count(own.parameters, parameter) > 0; });
}

int Dynamics::rates_with(int parameter) const {
  const int input =
      input_in(Bank::parameter, static_cast<int>(std::ranges::find(parameters, parameter) - parameters.begin()));
  return static_cast<int>(std::ranges::count_if(
      rates, [&](NodeId rate) { return std::ranges::count(graph.inputs_under(rate), input) > 0; }));
}

std::vector<std::vector<int>> Dynamics::parameters_by_state() const {
  std::vector<std::vector<int>> all(rates.size());
  for (int number = 0; number < std::ssize(parameters); ++number) {
    const auto reads_it = [&](NodeId root) {
      return std::ranges::count(graph.inputs_under(root), input_in(Bank::parameter, number)) > 0;
    };
    std::vector<std::size_t> readers;
    for (std::size_t state = 0; state < rates.size(); ++state) {
      if (reads_it(rates[state]) || reads_it(first_values[state]) ||
          (!after_doses.empty() && reads_it(after_doses[state])))
        readers.push_back(state);
    }
    if (readers.size() == 1) all[readers[0]].push_back(parameters[number]);
  }
  return all;
}

bool Dynamics::has_plain_convolution() const {
  return std::ranges::count(stages, simulation::Stage::Kind::convolution, &Stage::kind) > 0;
}

Conditions Dynamics::conditions_at(double tolerance, double most_steps) const {
  Conditions own = conditions;
  own.numbers = numbers.data();
  own.tolerance = tolerance;
  own.most_steps = most_steps;
  own.is_deep = spans_decades || tolerance <= final_tolerance;
  // Each decade takes some steps, so hidden states and the search are spared.
  for (const Export& read : exports) {
    const bool is_state = bank_of(read.input) == Bank::variable && read.input % bank_size < std::ssize(rates);
    if (is_state && spans_decades && tolerance < search_tolerance) own.deepest |= u64{1} << read.input % bank_size;
  }
  return own;
}

bool Dynamics::begins_series(std::span<const double> some_points) const {
  if (some_points.empty()) return true;
  const auto series_of = [&](double point) {
    return numbers[static_cast<std::size_t>(point) * (point_columns + count(Bank::column)) + point_series];
  };
  const auto is_gap = [](double point, double next) { return next != point + 1; };
  const double first = some_points.front();
  return std::ranges::adjacent_find(some_points, is_gap) == some_points.end() &&
         series_of(first) == series_of(some_points.back()) && (first == 0 || series_of(first - 1) != series_of(first));
}

const Program& Dynamics::program_for(std::vector<int> unknowns) const {
  std::erase_if(unknowns, [&](int at) { return !depends_on(at); });
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<const Program>& program = programs_[unknowns];
  if (!program) program = std::make_shared<const Program>(*this, unknowns);
  return *program;
}

std::shared_ptr<Dynamics> make_dynamics(formula::Graph& graph, std::size_t parameters, const formula::Signals& signals,
                                        const Timeline& timeline, const std::vector<NodeId*>& roots, bool is_lenient) {
  require<OptionError>(parameters <= batch::most_parameters,
                       "a model with a state, conv or interp may have at most {} parameters, fixed ones included.",
                       batch::most_parameters);
  auto dynamics = std::make_shared<Dynamics>();
  DynamicsMaker(*dynamics, graph, parameters, signals, timeline, is_lenient).run(roots);
  return dynamics;
}

}  // namespace kernfit::fitting::simulation
