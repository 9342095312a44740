#include "fit/problem/problem.hpp"

#include <algorithm>
#include <utility>

#include "core/random.hpp"
#include "runtime/long_vector.hpp"

namespace kernfit::fitting {
namespace {

using formula::Graph;

// 2 (f - y - y log(f/y)), which is 2f where y is 0, and NaN where f is negative.
NodeId deviance(Graph& graph, NodeId model, NodeId count) {
  const NodeId is_zero = graph.make(Op::equal, count, graph.constant(0));
  const NodeId ratio = graph.make(Op::divide, model, graph.make(Op::add, count, is_zero));
  const NodeId logarithm = graph.make(Op::log, graph.make(Op::add, ratio, is_zero));
  const NodeId half =
      graph.make(Op::subtract, graph.make(Op::subtract, model, count), graph.make(Op::multiply, count, logarithm));
  const NodeId domain = graph.make(Op::multiply, graph.constant(0), graph.make(Op::sqrt, model));
  return graph.make(Op::add, graph.make(Op::multiply, graph.constant(2), graph.make(Op::abs, half)), domain);
}

NodeId huber(Graph& graph, NodeId residual, double delta) {
  const NodeId size = graph.make(Op::abs, residual);
  const NodeId capped = graph.make(Op::min, size, graph.constant(delta));
  return graph.make(Op::multiply, capped,
                    graph.make(Op::subtract, graph.make(Op::multiply, graph.constant(2), size), capped));
}

NodeId binomial_deviance(Graph& graph, NodeId model, NodeId successes, NodeId root_of_trials) {
  const NodeId square = graph.make(Op::multiply, root_of_trials, root_of_trials);
  const NodeId trials = graph.make(Op::floor, graph.make(Op::add, square, graph.constant(0.5)));
  const NodeId failures =
      deviance(graph, graph.make(Op::subtract, trials, model), graph.make(Op::subtract, trials, successes));
  return graph.make(Op::add, deviance(graph, model, successes), failures);
}

NodeId cauchy(Graph& graph, NodeId residual, double delta) {
  const NodeId ratio = graph.make(Op::divide, residual, graph.constant(delta));
  return graph.make(Op::multiply, graph.constant(delta * delta),
                    graph.make(Op::log1p, graph.make(Op::multiply, ratio, ratio)));
}

}  // namespace

Problem::Problem(const Source& source, const formula::Columns& inputs, std::vector<double> responses,
                 const std::vector<double>& sigmas, FitLoss cost_loss, double delta, int threads)
    : parameters(source.parameters),
      loss(cost_loss),
      huber_delta(delta),
      has_sigma(!sigmas.empty()),
      dynamics(source.dynamics) {
  const auto add_column = [&](std::vector<double> values) {
    columns.push_back(std::move(values));
    return graph.input(static_cast<int>(parameters + columns.size() - 1));
  };
  const NodeId measured = add_column(std::move(responses));
  const NodeId given_sigma = add_column(sigmas.empty() ? long_vector(rows(), threads, 1.0) : sigmas);
  const auto in_sigmas = [&](NodeId value) {
    return sigmas.empty() ? value : graph.make(Op::divide, value, given_sigma);
  };

  std::vector<NodeId> tabulated(source.graph.size(), formula::no_node);
  const auto column_for = [&](NodeId id) {
    if (tabulated[id] == formula::no_node)
      tabulated[id] = add_column(formula::Evaluator(source.graph, id, parameters).on_all_rows(inputs, rows(), threads));
    return tabulated[id];
  };
  // An uncertain column moves, so what depends on it cannot be worked out once.
  const std::vector<bool> varies = source.graph.depends_on([&](std::size_t input) {
    return input < parameters || formula::is_signal(input) ||
           std::ranges::count(source.uncertain, input, &std::pair<std::size_t, NodeId>::first) > 0;
  });
  std::vector<NodeId> moving(parameters + inputs.size(), formula::no_node);
  for (const auto& [input, sigma] : source.uncertain) {
    moving[input] = add_column(inputs[input - parameters]);
    add_column(formula::Evaluator(source.graph, sigma, parameters).on_all_rows(inputs, rows(), threads));
    uncertain.push_back({columns.size() - 2, columns.size() - 1});
  }
  if (!uncertain.empty()) response_sigma_column = graph[add_column(sigmas)].input - parameters;
  const auto copy = [&](NodeId root) {
    return graph.copy(source.graph, root, [&](NodeId id) {
      const formula::Node& node = source.graph[id];
      if (varies[id] && node.op == Op::input)
        return formula::is_signal(node.input) ? formula::no_node : moving[node.input];
      return varies[id] || node.op == Op::constant ? formula::no_node : column_for(id);
    });
  };
  model = copy(source.model);
  if (source.failures != formula::no_node) failures = copy(source.failures);
  for (const NodeId value : source.derived) derived.push_back(copy(value));
  if (source.spread != formula::no_node) {
    spread = copy(source.spread);
    least_sigma = 1e-30 * std::ranges::min(sigmas);
  }
  for (const NodeId value : source.sizing) sizing.push_back(copy(value));
  if (dynamics) column_for(source.points);

  const NodeId residual = in_sigmas(graph.make(Op::subtract, model, measured));
  switch (loss) {
    case FitLoss::squares: term = graph.make(Op::multiply, residual, residual); break;
    case FitLoss::absolute: term = graph.make(Op::abs, residual); break;
    case FitLoss::huber: term = huber(graph, residual, huber_delta); break;
    case FitLoss::poisson: term = deviance(graph, model, measured); break;
    case FitLoss::binomial: term = binomial_deviance(graph, model, measured, given_sigma); break;
    case FitLoss::cauchy: term = cauchy(graph, residual, huber_delta); break;
  }
  // Dividing each side lets sigma join the model's own factors, outside the innermost loop.
  const NodeId scaled_model = in_sigmas(model);
  screened = loss == FitLoss::squares ? graph.make(Op::subtract, scaled_model, in_sigmas(measured)) : term;
}

std::vector<std::size_t> Problem::spread_rows(std::size_t most_rows) const {
  const std::size_t count = std::min(most_rows, rows());
  std::vector<std::size_t> kept;
  for (std::size_t part = 0; part < count; ++part) {
    const std::size_t first = rows() * part / count;
    kept.push_back(first + random_bits(0, part) % (rows() * (part + 1) / count - first));
  }
  return kept;
}

Problem::Problem(const Problem& other, Rowless)
    : parameters(other.parameters),
      loss(other.loss),
      huber_delta(other.huber_delta),
      has_sigma(other.has_sigma),
      graph(other.graph),
      model(other.model),
      failures(other.failures),
      term(other.term),
      screened(other.screened),
      derived(other.derived),
      dynamics(other.dynamics),
      tolerance(other.tolerance),
      sizing(other.sizing) {}

std::vector<int> Problem::parameters_under(NodeId root) const {
  std::vector<int> found;
  for (const int input : graph.inputs_under(root)) {
    const std::vector<int> own = formula::is_signal(input) ? dynamics->exports[input - formula::first_signal].parameters
                                 : std::cmp_less(input, parameters) ? std::vector{input}
                                                                    : std::vector<int>();
    std::ranges::copy_if(own, std::back_inserter(found), [&](int at) { return std::ranges::count(found, at) == 0; });
  }
  return found;
}

bool Problem::subtracts_a_state(NodeId root) const {
  if (!is_integrated()) return false;
  const std::vector<bool> is_simulated = graph.depends_on(formula::is_signal);
  return std::ranges::any_of(graph.needed_by(root),
                             [&](NodeId id) { return graph[id].op == Op::subtract && is_simulated[id]; });
}

Problem Problem::pointwise() const {
  Problem plain(*this, Rowless());
  plain.columns = columns;
  return plain;
}

Problem Problem::sample_with_steps(std::size_t most_rows) const {
  std::vector<std::size_t> kept = spread_rows(most_rows);
  for (std::size_t row = 0; row < 16 && most_rows < rows(); ++row) kept.push_back(row);
  return with_rows(kept);
}

Problem Problem::with_rows(const std::vector<std::size_t>& kept) const {
  Problem part(*this, Rowless());
  for (const std::vector<double>& column : columns) {
    std::ranges::transform(kept, part.columns.emplace_back(kept.size()).begin(),
                           [&](std::size_t row) { return column[row]; });
  }
  return part;
}

double Problem::response_squares(int threads) const {
  return sum_of_rows(threads, rows(), [&](std::size_t row) { return std::pow(response()[row] / sigma()[row], 2); });
}

double Problem::effort() const {
  double sum = 0;
  for (const NodeId id : graph.needed_by(term)) sum += formula::effort(graph[id].op);
  return sum * static_cast<double>(rows());
}

double Scorer::cost(std::span<const double> values) {
  terms_.set_parameters(values);
  double sum = 0;
  for (std::size_t first = 0; first < problem_.rows(); first += terms_.chunk_rows) {
    const std::size_t count = std::min(terms_.chunk_rows, problem_.rows() - first);
    terms_.run(problem_.columns, first, count);
    for (const double term : std::span(terms_.result(), count)) sum += term;
    if (!std::isfinite(sum)) return INFINITY;
  }
  return sum;
}

}  // namespace kernfit::fitting
