#include "fit/search/structure.hpp"

#include <algorithm>

#include "formula/syntax/inverse.hpp"

namespace kernfit::fitting {
namespace {

bool is_sum(Op op) { return op == Op::add || op == Op::subtract; }

class StructureFinder {
 public:
  StructureFinder(const Problem& problem, const Space& space, Structure& found)
      : problem_(problem),
        space_(space),
        found_(found),
        nodes_(problem.graph.needed_by(problem.model)),
        by_row_(problem.graph.depends_on([&](std::size_t input) { return input >= problem.parameters; })) {}

  void run() {
    found_.roles.assign(problem_.parameters, Role::scale);
    found_.drawn = drawn_under(problem_.model);
    for (const int parameter : found_.drawn) {
      if (space_.periods[parameter] > 0) found_.roles[parameter] = Role::phase;
    }
    find_anchors();
    find_angles();
    find_terms();
  }

 private:
  bool is_simulated(NodeId root) const {
    return std::ranges::any_of(problem_.graph.inputs_under(root), formula::is_signal);
  }
  std::vector<int> drawn_under(NodeId root) const {
    std::vector<int> inputs = problem_.parameters_under(root);
    std::erase_if(inputs, [&](int at) { return space_.is_linear(at) || space_.low[at] == space_.high[at]; });
    return inputs;
  }

  // What becomes of a node's value, through any sums and plain products above it.
  enum class Use { other, model, singular };
  std::vector<Use> find_uses() const {
    std::vector<Use> uses(problem_.graph.size());
    uses[problem_.model] = Use::model;
    for (auto id = nodes_.rbegin(); id != nodes_.rend(); ++id) {
      const formula::Node& node = problem_.graph[*id];
      const bool is_product = node.op == Op::multiply && node.slots[0] != node.slots[1];
      for (int slot = 0; slot < arity(node.op); ++slot) {
        const bool is_edge = node.op == Op::divide
                                 ? slot == 1
                                 : slot == 0 && (node.op == Op::power || facts_of(node.op).domain.low == 0);
        const bool passes_on = is_sum(node.op) || node.op == Op::negate ||
                               ((is_product || node.op == Op::divide) && uses[*id] == Use::singular);
        if (is_edge || passes_on) uses[node.slots[slot]] = is_edge ? Use::singular : uses[*id];
      }
    }
    return uses;
  }

  void find_anchors() {
    const std::vector<Use> uses = find_uses();
    for (const NodeId id : nodes_) {
      const formula::Node& node = problem_.graph[id];
      const bool meets = is_sum(node.op) || is_comparison(node.op) || node.op == Op::min || node.op == Op::max;
      if (!meets || by_row_[node.slots[0]] == by_row_[node.slots[1]]) continue;
      if ((is_sum(node.op) && uses[id] == Use::model) || is_simulated(id)) continue;
      const NodeId varying = node.slots[by_row_[node.slots[0]] ? 0 : 1];
      const NodeId level = node.slots[by_row_[node.slots[0]] ? 1 : 0];
      const std::vector<int> read = problem_.graph.inputs_under(varying);
      for (const int parameter : drawn_under(level)) {
        const bool is_taken = std::ranges::count(found_.anchors, parameter, &Anchor::parameter) > 0;
        if (is_taken || found_.roles[parameter] == Role::phase || std::ranges::count(read, parameter) > 0) continue;
        const NodeId target = node.op == Op::add ? found_.graph.make(Op::negate, varying) : varying;
        const NodeId value = formula::solve_for(found_.graph, level, target, parameter);
        if (value == formula::no_node) continue;
        const bool is_singular = is_sum(node.op) && uses[id] == Use::singular;
        const int column = std::ranges::max(read) - static_cast<int>(problem_.parameters);
        found_.anchors.push_back({parameter, id, value, column, is_singular});
        if (!is_singular) found_.roles[parameter] = Role::location;
        break;
      }
    }
  }

  void find_angles() {
    for (const NodeId id : nodes_) {
      if (!is_periodic(problem_.graph[id].op) || !by_row_[id] || is_simulated(id)) continue;
      const NodeId angle = problem_.graph[id].slots[0];
      if (std::ranges::count(found_.angles, angle) == 0) found_.angles.push_back(angle);
      for (const int parameter : drawn_under(angle)) {
        if (found_.roles[parameter] == Role::scale) found_.roles[parameter] = Role::frequency;
      }
    }
  }

  // The operands of a chain of sums that change from row to row and hold a drawn parameter.
  std::vector<std::vector<int>> terms_of(NodeId sum) const {
    std::vector<bool> is_added(sum + 1);
    is_added[sum] = true;
    std::vector<std::vector<int>> terms;
    for (NodeId id = sum; id >= 0; --id) {
      const formula::Node& node = problem_.graph[id];
      if (!is_added[id] || !by_row_[id]) continue;
      if (is_sum(node.op) || node.op == Op::negate) {
        for (const NodeId operand : node.operands()) is_added[operand] = true;
      } else if (std::vector<int> own = drawn_under(id); !own.empty() && std::ranges::count(terms, own) == 0) {
        terms.insert(terms.begin(), std::move(own));
      }
    }
    return terms;
  }

  void find_terms() {
    std::vector<bool> is_reached(problem_.graph.size());
    is_reached[problem_.model] = true;
    for (auto id = nodes_.rbegin(); id != nodes_.rend(); ++id) {
      if (!is_reached[*id]) continue;
      const formula::Node& node = problem_.graph[*id];
      const auto terms = is_sum(node.op) ? terms_of(*id) : std::vector<std::vector<int>>();
      if (terms.size() < 2) {
        for (const NodeId operand : node.operands()) is_reached[operand] = true;
        continue;
      }
      for (const std::vector<int>& term : terms) {
        if (std::ranges::count(found_.terms, term) == 0) found_.terms.push_back(term);
      }
    }
  }

  const Problem& problem_;
  const Space& space_;
  Structure& found_;
  std::vector<NodeId> nodes_;
  std::vector<bool> by_row_;
};

}  // namespace

Structure::Structure(const Problem& problem, const Space& space) : graph(problem.graph) {
  StructureFinder(problem, space, *this).run();
}

}  // namespace kernfit::fitting
