#include "plot/terms.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "formula/syntax/binding.hpp"

namespace kernfit::plot {
namespace {

using formula::NodeId;
using formula::Op;

constexpr std::size_t most_terms = 24;

class Splitter {
 public:
  Splitter(formula::Syntax& syntax, const std::string& x_name)
      : syntax_(syntax), x_name_(x_name), varies_(syntax.graph.depends_on([&](int input) {
          const formula::Symbol& symbol = syntax.symbols[input];
          return (symbol.signal >= 0 && !symbol.is_first_value) || (!symbol.is_text && symbol.name == x_name);
        })) {}

  std::vector<TermNode> run(NodeId model) {
    const Parts parts = split(model);
    if (!has_several_varying(parts) || parts.size() > most_terms) return {};
    std::vector<TermNode> terms;
    for (const Part& part : parts) terms.push_back({part.whole, name_of(part, parts), !varies_[part.core]});
    return terms;
  }

 private:
  struct Part {
    // As it is written, and with its sign and common factors.
    NodeId core;
    NodeId whole;
  };
  using Parts = std::vector<Part>;

  bool has_several_varying(const Parts& parts) const {
    return std::ranges::count_if(parts, [&](const Part& part) { return varies_[part.core]; }) > 1;
  }

  const formula::Definition* definition_of(NodeId id) const {
    const auto found = std::ranges::find_if(
        syntax_.definitions, [&](const formula::Definition& own) { return own.value.is_real() && own.value.re == id; });
    return found == syntax_.definitions.end() ? nullptr : &*found;
  }

  Parts with(Op op, Parts parts, NodeId operand = formula::no_node) {
    for (Part& part : parts) part.whole = syntax_.graph.make(op, part.whole, operand);
    return parts;
  }

  Parts split(NodeId id) {
    // Definitions can share their parts, and so double the work at each step.
    constexpr int most_visits = 500;
    const formula::Node node = syntax_.graph[id];
    const auto [left, right, unused] = node.slots;
    Parts parts;
    if (!varies_[id] || ++visits_ > most_visits) return {{id, id}};
    if (node.op == Op::add || node.op == Op::subtract) {
      parts = split(left);
      for (const Part& part : node.op == Op::add ? split(right) : with(Op::negate, split(right))) parts.push_back(part);
      if (definition_of(id) == nullptr) return parts;
    } else if (node.op == Op::negate) {
      parts = with(Op::negate, split(left));
    } else if ((node.op == Op::multiply || node.op == Op::divide) && !varies_[right]) {
      parts = with(node.op, split(left), right);
    } else if (node.op == Op::multiply && !varies_[left]) {
      parts = with(node.op, split(right), left);
    }
    return has_several_varying(parts) ? parts : Parts{{id, id}};
  }

  std::string name_of(const Part& part, const Parts& parts) const {
    if (const formula::Definition* definition = definition_of(part.core)) return definition->name;
    std::vector<NodeId> others;
    for (const Part& other : parts) {
      if (&other != &part) others.push_back(other.core);
    }
    const std::vector<int> elsewhere = syntax_.graph.inputs_under(others);
    std::vector<std::string> all;
    std::vector<std::string> own;
    for (const int input : syntax_.graph.inputs_under(part.core)) {
      const formula::Symbol& symbol = syntax_.symbols[input];
      if (symbol.is_text || symbol.name == x_name_ || formula::is_pi(symbol)) continue;
      all.push_back(symbol.name);
      if (std::ranges::count(elsewhere, input) == 0) own.push_back(symbol.name);
    }
    return all.empty() ? formatted("term {}", &part - parts.data() + 1) : joined(own.empty() ? all : own, ", ");
  }

  formula::Syntax& syntax_;
  const std::string& x_name_;
  std::vector<bool> varies_;
  int visits_ = 0;
};

}  // namespace

std::vector<TermNode> split_into_terms(formula::Syntax& syntax, std::size_t response, const std::string& x_name) {
  return Splitter(syntax, x_name).run(syntax.responses[response].model);
}

}  // namespace kernfit::plot
