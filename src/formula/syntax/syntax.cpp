#include "formula/syntax/syntax.hpp"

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
  return nodes;
}

std::vector<Symbol> Syntax::symbols_under(const std::vector<NodeId>& roots) const {
  std::vector<Symbol> found;
  for (const int input : graph.inputs_under(roots)) {
    if (!symbols[input].is_text) found.push_back(symbols[input]);
  }
  return found;
}

}  // namespace kernfit::formula
