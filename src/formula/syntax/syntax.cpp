#include "formula/syntax/syntax.hpp"

#include <utility>

namespace kernfit::formula {

std::vector<NodeId> Syntax::all(NodeId Response::* part) const {
  std::vector<NodeId> nodes;
  for (const Response& response : responses) {
    if (response.*part != no_node) nodes.push_back(response.*part);
  }
  return nodes;
}

std::vector<NodeId> Syntax::fitted() const {
  std::vector<NodeId> nodes = all(&Response::model);
  for (const NodeId sigma : all(&Response::sigma)) nodes.push_back(sigma);
  for (const UncertainInput& input : uncertain) nodes.push_back(input.sigma);
  return with_parts(std::move(nodes));
}

std::vector<NodeId> Syntax::with_parts(std::vector<NodeId> roots) const {
  std::vector<bool> is_taken(signals.list.size());
  for (std::size_t seen = 0; seen < roots.size();) {
    const std::vector<int> inputs = graph.inputs_under(std::span(roots).subspan(std::exchange(seen, roots.size())));
    for (const int input : inputs) {
      const int signal = symbols[input].signal;
      if (signal < 0 || is_taken[signal]) continue;
      is_taken[signal] = true;
      roots.insert(roots.end(), signals.list[signal].parts.begin(), signals.list[signal].parts.end());
      if (signals.list[signal].kind == Signal::Kind::state) roots.push_back(signals.time);
      for (const Dose& dose : signals.doses) {
        if (dose.state == signal) roots.push_back(dose.amount);
      }
    }
  }
  return roots;
}

std::vector<Symbol> Syntax::symbols_under(const std::vector<NodeId>& roots) const {
  std::vector<Symbol> found;
  for (const int input : graph.inputs_under(roots)) {
    if (!symbols[input].is_text && symbols[input].signal < 0) found.push_back(symbols[input]);
  }
  return found;
}

}  // namespace kernfit::formula
