#include "fit/model/simulation/exponentials.hpp"

#include <algorithm>

#include "fit/model/simulation/partials.hpp"
#include "formula/derivative.hpp"

namespace kernfit::fitting::simulation {
namespace {

class TermFinder {
  using Terms = std::optional<std::vector<GeometricTerm>>;

 public:
  TermFinder(formula::Graph& graph, const std::function<std::optional<EvenColumn>(int)>& even)
      : graph_(graph), even_(even), by_row_(find_varying(graph)) {}

  Terms run(NodeId root) {
    constexpr std::size_t most_terms = 32;
    std::vector<Terms> terms(graph_.size());
    for (const NodeId id : graph_.needed_by(root)) {
      const formula::Node node = graph_[id];
      const auto of = [&](int slot) { return slot < arity(node.op) ? terms[node.slots[slot]] : Terms(); };
      Terms& own = terms[id] = by_row_[id] ? terms_of(node, of(0), of(1)) : Terms({{id, graph_.constant(1)}});
      if (own && own->size() > most_terms) own.reset();
    }
    return terms[root];
  }

 private:
  Terms terms_of(const formula::Node& node, Terms a, Terms b) {
    if (node.op == Op::exp || (node.op == Op::power && !by_row_[node.slots[0]])) {
      const std::optional<EvenColumn> line = as_line(node.slots[arity(node.op) - 1]);
      const auto raised = [&](NodeId x) {
        return node.op == Op::exp ? graph_.make(Op::exp, x) : graph_.make(Op::power, node.slots[0], x);
      };
      return line ? Terms({{raised(line->first), raised(line->step)}}) : Terms();
    }
    if (node.op == Op::negate && a) return negated(*a);
    if (!a || !b) return {};
    if (node.op == Op::add || node.op == Op::subtract) {
      std::ranges::copy(node.op == Op::add ? *b : negated(*b), std::back_inserter(*a));
      return a;
    }
    if (node.op != Op::multiply && (node.op != Op::divide || b->size() > 1)) return {};
    std::vector<GeometricTerm> products;
    for (const GeometricTerm& left : *a) {
      for (const GeometricTerm& right : *b)
        products.push_back(
            {graph_.make(node.op, left.first, right.first), graph_.make(node.op, left.ratio, right.ratio)});
    }
    return products;
  }

  std::vector<GeometricTerm> negated(std::vector<GeometricTerm> terms) {
    for (GeometricTerm& term : terms) term.first = graph_.make(Op::negate, term.first);
    return terms;
  }

  // If it is linear in evenly spaced columns.
  std::optional<EvenColumn> as_line(NodeId root) {
    std::vector<int> inputs = graph_.inputs_under(root);
    std::erase_if(inputs, [](int input) { return bank_of(input) <= Bank::constant; });
    std::map<int, EvenColumn> columns;
    for (const int input : inputs) {
      const std::optional<EvenColumn> column = bank_of(input) == Bank::column ? even_(input) : std::nullopt;
      if (!column) return std::nullopt;
      columns.emplace(input, *column);
    }
    if (formula::linear_inputs(graph_, root, inputs).size() < inputs.size()) return std::nullopt;
    const NodeId step = rates_of_change(graph_, {root}, [&](int input) {
      return columns.contains(input) ? columns.at(input).step : formula::no_node;
    })[0];
    const NodeId first = graph_.with_inputs(
        root, [&](int input) { return columns.contains(input) ? columns.at(input).first : formula::no_node; });
    return EvenColumn{first, step};
  }

  formula::Graph& graph_;
  const std::function<std::optional<EvenColumn>(int)>& even_;
  std::vector<bool> by_row_;
};

}  // namespace

std::optional<std::vector<GeometricTerm>> geometric_terms(formula::Graph& graph, NodeId root,
                                                          const std::function<std::optional<EvenColumn>(int)>& even) {
  return TermFinder(graph, even).run(root);
}

}  // namespace kernfit::fitting::simulation
