#include "fit/solve/plan.hpp"

#include <numeric>

#include "formula/derivative.hpp"
#include "formula/stable.hpp"

namespace kernfit::fitting::batch {

Plan::Plan(Problem problem, Space space, std::vector<u64> groups, const Values& start, bool polishes,
           const std::vector<int>& shared)
    : problem_(std::move(problem)),
      space_(std::move(space)),
      groups_(std::move(groups)),
      polishes_(polishes),
      form_(arrange(start.empty() && polishes, shared)),
      start_(start.empty() ? 0 : order_.size()),
      programs_(find_programs()),
      shapes_(lower_model(0, form_.linear, form_.scaling != 0)),
      slopes_(lower_model(1, form_.free, false)),
      all_slopes_(form_.shared == 0 ? slopes_ : lower_model(2, form_.free + form_.shared, false)),
      derived_(lower(std::span(problem_.derived).first(form_.derived), form_.free + form_.shared, false)) {
  if (!start.empty()) to_slots(start, start_.data());
  if (problem_.dynamics && problem_.rows() > 0) {
    const auto [first, last] = std::ranges::minmax(
        std::span(problem_.columns.back()).first(groups_.size() > 2 ? std::max<u64>(groups_[1], 1) : problem_.rows()));
    timeline_share_ = (last - first + 1) / static_cast<double>(problem_.dynamics->points);
  }
}

Form Plan::arrange(bool solves, const std::vector<int>& shared) {
  const auto append = [&](const std::vector<int>& axes) {
    for (const int axis : axes) {
      if (std::ranges::count(order_, axis) == 0 && std::ssize(order_) < most_parameters) order_.push_back(axis);
    }
    return static_cast<int>(order_.size());
  };
  std::vector<int> listed;
  std::vector<int> fixed;
  for (int axis = 0; axis < std::ssize(space_.axes); ++axis)
    (space_.low[axis] < space_.high[axis] ? listed : fixed).push_back(axis);
  Form form{.loss = static_cast<Loss>(problem_.loss)};
  if (solves) {
    form.baseline = append(baseline_of(problem_, space_));
    form.linear = append(space_.linear);
  }
  // As the formula has them, so that terms of one form have their parameters in one pattern.
  for (const NodeId id : problem_.graph.needed_by(problem_.model)) {
    const formula::Node& node = problem_.graph[id];
    if (solves && node.op == Op::input && std::ranges::count(space_.free, node.input) > 0) append({node.input});
  }
  form.free = append(space_.free);
  form.shared = append(shared) - form.free;
  form.derived = std::min<int>(std::ssize(problem_.derived), most_derived);
  append(listed);
  form.parameters = append(fixed);
  if (solves && form.linear == 0) form.scaling = mask_of(scaling_of(problem_, space_));
  form.is_integrated = problem_.is_integrated();
  for (int slot = form.linear; slot < form.free && form.is_integrated; ++slot)
    form.logarithmic |= u64{space_.axes[order_[slot]].log} << slot;
  return form;
}

std::vector<const simulation::Program*> Plan::find_programs() const {
  std::vector<const simulation::Program*> programs;
  for (const int unknowns : {form_.linear, form_.free, form_.free + form_.shared}) {
    if (problem_.dynamics)
      programs.push_back(&problem_.dynamics->program_for({order_.begin(), order_.begin() + unknowns}));
  }
  return programs;
}

std::vector<int> Plan::simulated_slots() const {
  std::vector<int> slots = problem_.dynamics->parameters;
  for (int& slot : slots) slot = static_cast<int>(std::ranges::find(order_, slot) - order_.begin());
  return slots;
}

bool Plan::follows_series() const {
  const std::span points(problem_.columns.back());
  if (groups_.empty()) return problem_.dynamics->begins_series(points);
  for (std::size_t end = 1; end < groups_.size(); ++end) {
    if (!problem_.dynamics->begins_series(points.subspan(groups_[end - 1], groups_[end] - groups_[end - 1])))
      return false;
  }
  return true;
}

NodeId Plan::copy_in_order(NodeId value, formula::Graph& graph) const {
  formula::Graph source = problem_.graph;
  const NodeId stable = formula::stabilise(source, value);
  const auto parameters = static_cast<int>(problem_.parameters);
  const std::vector<bool> by_row = source.depends_on([&](int input) { return input >= parameters; });

  std::vector<NodeId> copies(source.size(), formula::no_node);
  for (const NodeId id : source.needed_by(stable)) {
    const formula::Node& node = source[id];
    const auto operand = [&](int slot) { return slot < arity(node.op) ? copies[node.slots[slot]] : formula::no_node; };
    const auto slot = static_cast<int>(std::ranges::find(order_, node.input) - order_.begin());
    if (node.op == Op::constant) {
      copies[id] = graph.constant(node.value);
    } else if (node.op == Op::input && formula::is_signal(node.input)) {
      copies[id] = graph.input(node.input);
    } else if (node.op == Op::input) {
      copies[id] = by_row[id]                ? graph.input(node.input - parameters + form_.parameters)
                   : slot < form_.parameters ? graph.input(slot)
                                             : graph.constant(space_.low[node.input]);
    } else if (node.op == Op::divide && by_row[id] && !by_row[node.slots[1]]) {
      // One division then serves all the rows.
      copies[id] = graph.make(Op::multiply, operand(0), graph.make(Op::divide, graph.constant(1), operand(1)));
    } else {
      copies[id] = graph.make(node.op, operand(0), operand(1), operand(2));
    }
  }
  return copies[stable];
}

formula::Tape Plan::lower_model(std::size_t which, int unknowns, bool is_scale) const {
  std::vector<NodeId> values = problem_.beside_model;
  values.insert(values.begin(), problem_.model);
  if (programs_.empty()) return lower(values, unknowns, is_scale);
  std::vector<int> inputs(unknowns);
  std::iota(inputs.begin(), inputs.end(), 0);
  formula::Graph graph;
  std::vector<NodeId> roots;
  for (const NodeId value : values) {
    const NodeId own = copy_in_order(value, graph);
    std::ranges::copy(programs_[which]->with_slopes(graph, own, inputs, order_,
                                                    static_cast<int>(order_.size() + problem_.columns.size())),
                      std::back_inserter(roots));
  }
  return {graph, roots, order_.size()};
}

formula::Tape Plan::lower(std::span<const NodeId> values, int unknowns, bool is_scale) const {
  std::vector<int> inputs(unknowns);
  for (int slot = 0; slot < unknowns; ++slot) inputs[slot] = slot;
  formula::Graph graph;
  std::vector<NodeId> roots;
  for (const NodeId value : values) {
    roots.push_back(copy_in_order(value, graph));
    std::ranges::copy(differentiate(graph, roots.back(), inputs), std::back_inserter(roots));
  }
  // At a scale of 0 the model is 0, and its slope in the scale is the model.
  if (is_scale) roots.insert(roots.begin(), graph.constant(0));
  return {graph, roots, order_.size()};
}

u64 Plan::mask_of(const std::vector<int>& axes) const {
  u64 mask = 0;
  for (std::size_t slot = 0; slot < order_.size(); ++slot)
    mask |= u64{std::ranges::count(axes, order_[slot]) > 0} << slot;
  return mask;
}

void Plan::to_slots(const Values& values, double* slots) const {
  for (std::size_t slot = 0; slot < order_.size(); ++slot) slots[slot] = values[order_[slot]];
}

void Plan::to_axes(const double* slots, Values& values) const {
  if (values.size() != space_.low.size()) values = space_.low;
  for (std::size_t slot = 0; slot < order_.size(); ++slot) values[order_[slot]] = slots[slot];
}

template <class Real>
Task<Real> Plan::task() const {
  Task<Real> made{.delta = static_cast<Real>(problem_.huber_delta),
                  .rows = problem_.rows(),
                  .subtracts_a_state = problem_.subtracts_a_state(problem_.model)};
  if (problem_.dynamics)
    made.conditions = problem_.dynamics->conditions_at(problem_.tolerance, simulation::steps_at(problem_.tolerance));
  for (int slot = 0; slot < form_.free; ++slot) {
    const int axis = order_[slot];
    const bool is_relative = space_.axes[axis].log || !space_.is_bounded(axis);
    const double span = space_.span_at(axis, 1);
    made.bounds[slot] =
        narrowed<Real>({space_.low[axis], space_.high[axis], is_relative ? 0 : span, is_relative ? span : 0});
  }
  return made;
}

template <class Real>
std::vector<Real> Plan::columns() const {
  std::vector<Real> all;
  for (const std::vector<double>& column : problem_.columns) all.insert(all.end(), column.begin(), column.end());
  return all;
}

double Plan::mean_samples() const {
  return static_cast<double>(problem_.rows()) / static_cast<double>(groups_.empty() ? 1 : groups_.size() - 1);
}

std::size_t Plan::longest_curve() const {
  std::size_t longest = groups_.empty() ? problem_.rows() : 0;
  for (std::size_t end = 1; end < groups_.size(); ++end)
    longest = std::max<std::size_t>(longest, groups_[end] - groups_[end - 1]);
  return longest;
}

double Plan::cost_effort() const { return effort_of(std::array{Round{.draws = 1}}) - effort_of(std::array{Round{}}); }

double Plan::descent_effort() const { return effort_of(std::array{Round{.steps = 8}}); }

double Plan::effort_of(std::span<const Round> rounds) const {
  constexpr int usual_steps = 10;
  const auto pass = [&](const formula::Tape& tape, double unknowns) {
    const double sums = (unknowns + 3) * (unknowns + 4) / 2 + (form_.loss == Loss::squares ? 0 : 16);
    return mean_samples() * (tape.effort() + sums) + 100 + 40 * unknowns + unknowns * unknowns * unknowns / 3;
  };
  const auto simulation = [&](std::size_t which) {
    return programs_.empty() ? 0 : programs_[which]->effort(timeline_share_, mean_samples());
  };
  const double draw = pass(shapes_, form_.solved()) + simulation(0);
  const double step = pass(slopes_, form_.free) + simulation(1) + (form_.linear > 0 ? draw : 0);
  double sum = 0;
  for (const Round& round : rounds) sum += round.draws * draw + (1 + std::min(round.steps, usual_steps)) * step;
  return sum;
}

template Task<float> Plan::task() const;
template Task<double> Plan::task() const;
template std::vector<float> Plan::columns() const;
template std::vector<double> Plan::columns() const;

}  // namespace kernfit::fitting::batch
