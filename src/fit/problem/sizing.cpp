#include "fit/problem/sizing.hpp"

#include <algorithm>

namespace kernfit::fitting {
namespace {

using formula::no_node;
using formula::Signal;

class Sizer {
 public:
  Sizer(formula::Graph& graph, std::size_t parameters, const formula::Signals& signals,
        const simulation::Timeline& timeline)
      : graph_(graph),
        parameters_(parameters),
        signals_(signals),
        timeline_(timeline),
        stand_ins_(signals.list.size(), no_node) {}

  std::vector<NodeId> run(NodeId model, const std::vector<std::pair<NodeId, NodeId>>& alike) {
    for (int at = 0; at < std::ssize(signals_.list); ++at) add_stand_in(at);
    for (int at = 0; at < std::ssize(signals_.list); ++at) {
      const Signal& state = signals_.list[at];
      if (state.kind != Signal::Kind::state || state.parts.empty()) continue;
      const NodeId elapsed = graph_.make(Op::subtract, signals_.time, graph_.constant(signals_.start_time));
      add_ratio(graph_.make(Op::multiply, at_its_height(state.parts[0]), elapsed), stand_ins_[at]);
      add_ratio(state.parts[1], stand_ins_[at]);
    }
    for (const formula::Dose& dose : signals_.doses) add_ratio(dose.amount, stand_ins_[dose.state]);
    for (const auto& [part, size] : alike) add_ratio(part, size);
    ratios_.insert(ratios_.begin(), plain(model));
    return ratios_;
  }

 private:
  const std::vector<double>& column(int input) const { return timeline_.columns[input - parameters_]; }

  NodeId largest(int input) {
    double most = 0;
    for (const double value : column(input)) most = std::fmax(most, std::abs(value));
    return graph_.constant(most);
  }

  // The fitted rows may have none of a column with gaps, such as one of doses.
  NodeId plain(NodeId root) {
    return graph_.with_inputs(root, [&](int input) {
      if (formula::is_signal(input)) return stand_ins_[input - formula::first_signal];
      const bool is_whole = std::cmp_less(input, parameters_) || timeline_.sources[input - parameters_].is_text ||
                            graph_.input(input) == signals_.time ||
                            std::ranges::none_of(column(input), [](double value) { return std::isnan(value); });
      return is_whole ? no_node : largest(input);
    });
  }

  // A pulse or a measured input is next to 0 on most rows, and those say nothing of what multiplies it.
  NodeId at_its_height(NodeId rate) {
    const auto is_unknown = [&](std::size_t input) { return input < parameters_ || formula::is_signal(input); };
    const std::vector<bool> has_unknown = graph_.depends_on(is_unknown);
    return graph_.copy(graph_, rate, [&](NodeId id) {
      const formula::Node node = graph_[id];
      if (has_unknown[id] || id == signals_.time) return no_node;
      if (node.op == Op::exp) return graph_.constant(1);
      const bool varies =
          node.op == Op::input && timeline_.first_change(node.input - parameters_) < timeline_.rows.size();
      return varies ? largest(node.input) : no_node;
    });
  }

  void add_ratio(NodeId first, NodeId second) { ratios_.push_back(plain(graph_.make(Op::divide, first, second))); }

  void add_stand_in(int at) {
    const std::vector<NodeId>& parts = signals_.list[at].parts;
    if (parts.empty()) return;
    switch (signals_.list[at].kind) {
      case Signal::Kind::state: stand_ins_[at] = graph_.input(formula::first_signal + at); break;
      case Signal::Kind::convolution: stand_ins_[at] = plain(graph_.make(Op::multiply, parts[0], parts[1])); break;
      case Signal::Kind::lookup: add_ratio(parts[0], parts[1]); stand_ins_[at] = largest(graph_[parts[2]].input);
    }
  }

  formula::Graph& graph_;
  std::size_t parameters_;
  const formula::Signals& signals_;
  const simulation::Timeline& timeline_;
  std::vector<NodeId> stand_ins_;
  std::vector<NodeId> ratios_;
};

}  // namespace

std::vector<NodeId> sizing_of(formula::Graph& graph, std::size_t parameters, NodeId model,
                              const std::vector<std::pair<NodeId, NodeId>>& alike, const formula::Signals& signals,
                              const simulation::Timeline& timeline) {
  return Sizer(graph, parameters, signals, timeline).run(model, alike);
}

}  // namespace kernfit::fitting
