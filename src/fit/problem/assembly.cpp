#include "fit/problem/assembly.hpp"

#include <algorithm>
#include <numeric>

#include "core/require.hpp"
#include "core/text.hpp"
#include "fit/problem/fit_options.hpp"
#include "fit/problem/sizing.hpp"
#include "fit/problem/whitening.hpp"
#include "runtime/long_vector.hpp"

namespace kernfit::fitting {
namespace {

class Assembler {
 public:
  Assembler(Dataset& data, const std::vector<Axis>& axes, const FitOptions& options, const std::vector<Axis>& labelled)
      : data_(data), given_(axes), labelled_(labelled), options_(options), index_of_(axes.size()) {
    for (const Index& index : data.indices) {
      for (const int slot : index.slots) index_of_[slot] = &index;
    }
    for (std::size_t slot = 0; slot < axes.size(); ++slot) add_axes(slot);
  }

  Assembly run() {
    if (axes_.size() > given_.size() || !labelled_.empty()) check_axes_with(axes_, {.start = options_.start});
    Problem::Source source{.parameters = axes_.size()};
    source.model = copy(data_.stacked(models()));
    if (options_.loss == FitLoss::binomial) source.failures = copy(data_.stacked(failures()));
    if (data_.has_fitted_sigmas()) source.spread = copy(data_.stacked(spreads()));
    for (const auto& [input, sigma] : data_.binding.uncertain)
      source.uncertain.push_back({input - std::ssize(given_) + std::ssize(axes_), copy(sigma)});
    for (const formula::Derived& derived : data_.binding.derived) add_derived(derived, source);
    if (data_.timeline) add_dynamics(*data_.timeline, source);
    source.graph = std::move(graph_);

    // For the length of the call, the codes of the indices are columns too, and so are the rows' points.
    const std::size_t own_columns = data_.columns.size();
    for (const Index& index : data_.indices) data_.columns.emplace_back(index.codes.begin(), index.codes.end());
    if (const auto& timeline = data_.timeline)
      data_.columns.push_back(
          tabulate(data_.rows.size(), 1, [&](std::size_t at) { return timeline->points[data_.rows[at]]; }));
    Problem problem(source, data_.columns, std::move(data_.response), data_.sigma, options_.loss, options_.huber_delta,
                    thread_count(options_.compute.threads));
    data_.columns.resize(own_columns);
    if (data_.is_for_many_curves) problem.tolerance = simulation::final_tolerance;
    if (data_.has_blocks) problem.blocks = make_blocks();
    if (!options_.covariance.empty()) problem.whitening = std::make_shared<Whitening>(options_.covariance, data_.rows);
    Values start = options_.start.empty() ? Values() : start_values(axes_, options_.start);
    return {std::move(problem), std::move(axes_), std::move(start), std::move(derived_names_)};
  }

 private:
  bool makes_blocks(const Index* index) const { return data_.has_blocks && index == data_.indices.data(); }
  bool is_in_graph(const Index* index) const { return index != nullptr && !makes_blocks(index); }

  void add_axes(std::size_t slot) {
    firsts_.push_back(static_cast<int>(axes_.size()));
    const Index* index = index_of_[slot];
    for (std::size_t label = 0; label < (is_in_graph(index) ? index->labels.size() : 1); ++label) {
      Axis& axis = axes_.emplace_back(given_[slot]);
      if (is_in_graph(index)) axis.name = indexed_name(axis.name, index->labels[label]);
      if (const auto own = std::ranges::find(labelled_, axis.name, &Axis::name); own != labelled_.end()) axis = *own;
      is_local_.push_back(makes_blocks(index));
    }
  }

  NodeId in_units(NodeId node, std::size_t response) {
    formula::Graph& graph = data_.binding.graph;
    return graph.make(Op::multiply, node, graph.constant(1 / data_.responses[response].unit));
  }

  // For successes, the model is their expected count.
  std::vector<NodeId> models() {
    std::vector<NodeId> nodes;
    nodes.reserve(data_.binding.responses.size());
    for (const formula::Response& response : data_.binding.responses) {
      nodes.push_back(options_.loss == FitLoss::binomial
                          ? data_.binding.graph.make(Op::multiply, response.model, response.sigma)
                          : in_units(response.model, nodes.size()));
    }
    return nodes;
  }

  std::vector<NodeId> failures() {
    std::vector<NodeId> nodes = models();
    for (std::size_t at = 0; at < nodes.size(); ++at)
      nodes[at] = data_.binding.graph.make(Op::subtract, data_.binding.responses[at].sigma, nodes[at]);
    return nodes;
  }

  // A negative number leaves a row with the sigma in its column.
  std::vector<NodeId> spreads() {
    formula::Graph& graph = data_.binding.graph;
    std::vector<NodeId> nodes;
    for (const formula::Response& response : data_.binding.responses) {
      const bool is_fitted = data_.responses[nodes.size()].has_fitted_sigma;
      nodes.push_back(is_fitted ? in_units(graph.make(Op::abs, response.sigma), nodes.size()) : graph.constant(-1));
    }
    return nodes;
  }

  // The parameter of this label, or without one, of each row's label.
  NodeId parameter(int slot, std::optional<int> label) {
    const Index* index = index_of_[slot];
    if (!is_in_graph(index)) return graph_.input(firsts_[slot]);
    NodeId chosen = graph_.input(firsts_[slot] + label.value_or(0));
    const std::size_t column = data_.columns.size() + (index - data_.indices.data());
    for (int code = 1; !label && code < std::ssize(index->labels); ++code) {
      const NodeId codes = graph_.input(static_cast<int>(axes_.size() + column));
      chosen = graph_.make(Op::where, graph_.make(Op::equal, codes, graph_.constant(code)),
                           graph_.input(firsts_[slot] + code), chosen);
    }
    return chosen;
  }

  NodeId copy(NodeId root, std::optional<int> label = {}) {
    const formula::Graph& source = data_.binding.graph;
    std::vector<NodeId> inputs(source.size(), formula::no_node);
    for (const NodeId id : source.needed_by(root)) {
      const int input = source[id].input;
      if (source[id].op != Op::input || formula::is_signal(input)) continue;
      inputs[id] = input < std::ssize(given_) ? parameter(input, label)
                                              : graph_.input(static_cast<int>(input - given_.size() + axes_.size()));
    }
    return graph_.copy(source, root, [&](NodeId id) { return inputs[id]; });
  }

  void add_derived(const formula::Derived& derived, Problem::Source& source) {
    const Index* index = nullptr;
    for (const int slot : data_.binding.graph.inputs_under(derived.node)) {
      if (index != nullptr && index_of_[slot] != nullptr && index_of_[slot] != index)
        return data_.notes.push_back(in_quotes(derived.name) + " is not reported: it has two indices.");
      if (index_of_[slot] != nullptr) index = index_of_[slot];
    }
    for (int label = 0; label < (is_in_graph(index) ? std::ssize(index->labels) : 1); ++label) {
      source.derived.push_back(copy(derived.node, label));
      derived_names_.push_back(is_in_graph(index) ? indexed_name(derived.name, index->labels[label]) : derived.name);
    }
  }

  void add_dynamics(const simulation::Timeline& timeline, Problem::Source& source) {
    formula::Signals signals = data_.binding.signals;
    signals.for_each_node([&](NodeId& node) { node = copy(node); });
    // As in log(y) ~ log(C), where the model's own size says nothing.
    std::vector<std::pair<NodeId, NodeId>> alike;
    for (const formula::Response& response : data_.binding.responses) {
      const formula::Node model = data_.binding.graph[response.model];
      const formula::Node measured = data_.binding.graph[response.measured];
      if (arity(model.op) == 1 && model.op == measured.op)
        alike.emplace_back(copy(model.slots[0]), copy(measured.slots[0]));
    }
    source.sizing = sizing_of(graph_, axes_.size(), source.model, alike, signals, timeline);
    std::vector<NodeId*> roots{&source.model};
    if (source.failures != formula::no_node) roots.push_back(&source.failures);
    if (source.spread != formula::no_node) roots.push_back(&source.spread);
    const auto dynamics = make_dynamics(graph_, axes_.size(), signals, timeline, roots, data_.is_for_many_curves);
    dynamics->spans_decades = spans_decades(source);
    source.dynamics = dynamics;
    source.points = graph_.input(static_cast<int>(axes_.size() + data_.columns.size() + data_.indices.size()));
  }

  bool spans_decades(const Problem::Source& source) const {
    const std::vector<bool> is_simulated = graph_.depends_on(formula::is_signal);
    const auto is_logarithm = [&](NodeId id) {
      return graph_[id].op >= Op::log && graph_[id].op <= Op::log10 && is_simulated[id];
    };
    return source.spread != formula::no_node || std::ranges::any_of(graph_.needed_by(source.model), is_logarithm) ||
           (!data_.sigma.empty() && std::ranges::min(data_.sigma) < 1e-3 * std::ranges::max(data_.sigma));
  }

  Blocks make_blocks() const {
    std::vector<u64> starts(data_.indices[0].labels.size() + 1);
    for (const int code : data_.indices[0].codes) ++starts[code + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    return {std::move(starts), is_local_};
  }

  Dataset& data_;
  const std::vector<Axis>& given_;
  const std::vector<Axis>& labelled_;
  const FitOptions& options_;
  // For each given axis: its index or null, and its first among `axes_`.
  std::vector<const Index*> index_of_;
  std::vector<int> firsts_;
  std::vector<Axis> axes_;
  std::vector<bool> is_local_;
  std::vector<std::string> derived_names_;
  formula::Graph graph_;
};

}  // namespace

Assembly assemble(Dataset& data, const std::vector<Axis>& axes, const FitOptions& options,
                  const std::vector<Axis>& labelled) {
  return Assembler(data, axes, options, labelled).run();
}

std::string indexed_name(const std::string& name, const std::string& label) { return name + '[' + label + ']'; }

}  // namespace kernfit::fitting
