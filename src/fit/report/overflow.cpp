#include "fit/report/overflow.hpp"

#include <algorithm>

#include "core/random.hpp"
#include "formula/stable.hpp"

namespace kernfit::fitting {
namespace {

// Slopes overflow a little before values do.
constexpr double huge = 1e290;

// A model, as written and in its stable form, with all its intermediate values on a sample of the rows.
class Intermediates {
 public:
  explicit Intermediates(const Problem& problem)
      : sample_(problem.sample(formula::Evaluator::chunk_rows)),
        stable_(formula::stabilise(sample_.graph, sample_.model)),
        nodes_(sample_.graph.needed_by(std::array{sample_.model, stable_})),
        evaluator_(sample_.graph, nodes_, sample_.parameters) {}

  // An operation that overflows on the way to `root`, on a row for which `is_spoilt` holds.
  template <class IsSpoilt>
  std::optional<Op> overflow_at(const Values& values, NodeId root, const IsSpoilt& is_spoilt) {
    const formula::Graph& graph = sample_.graph;
    evaluator_.set_parameters(values);
    evaluator_.run(sample_.columns, 0, sample_.rows());
    const std::vector<NodeId> needed = graph.needed_by(root);
    for (std::size_t row = 0; row < sample_.rows(); ++row) {
      const auto is_modest = [&](NodeId operand) { return size_of(operand, row) < huge && size_of(operand, row) > 0; };
      const auto overflows = [&](NodeId id) {
        return arity(graph[id].op) > 0 && std::isinf(size_of(id, row)) &&
               std::ranges::all_of(graph[id].operands(), is_modest);
      };
      if (!is_spoilt(row)) continue;
      if (const auto found = std::ranges::find_if(needed, overflows); found != needed.end()) return graph[*found].op;
    }
    return std::nullopt;
  }

  double size_of(NodeId id, std::size_t row) const {
    return std::abs(evaluator_.result(std::ranges::lower_bound(nodes_, id) - nodes_.begin())[row]);
  }
  NodeId stable() const { return stable_; }

 private:
  Problem sample_;
  NodeId stable_;
  std::vector<NodeId> nodes_;
  formula::Evaluator evaluator_;
};

}  // namespace

std::optional<Op> overflow_beside(const Problem& problem, const Space& space, const Values& values) {
  constexpr double beside = 0.03;
  Intermediates model(problem);
  const auto is_spoilt = [&](std::size_t row) { return !std::isfinite(model.size_of(model.stable(), row)); };
  for (const int parameter : space.free) {
    if (space.is_linear(parameter)) continue;
    for (const double factor : {1 - beside, 1 + beside}) {
      Values moved = values;
      moved[parameter] = std::clamp(factor * values[parameter], space.low[parameter], space.high[parameter]);
      if (const std::optional<Op> op = model.overflow_at(moved, model.stable(), is_spoilt)) return op;
    }
  }
  return std::nullopt;
}

std::optional<Op> overflow_in(const Problem& problem, const Grid& grid) {
  constexpr u64 points = 128;
  Intermediates model(problem);
  // A point at which the model itself is vast is no loss.
  const auto is_spoilt = [&](std::size_t row) {
    return !std::isfinite(model.size_of(problem.model, row)) && !(model.size_of(model.stable(), row) > huge);
  };
  for (u64 at = 0; at < std::min<u64>(points, grid.size()); ++at) {
    const u64 index = grid.size() <= points ? at : at == 0 ? grid.size() - 1 : random_bits(0, at) % grid.size();
    if (const std::optional<Op> op = model.overflow_at(grid.point(index), problem.model, is_spoilt)) return op;
  }
  return std::nullopt;
}

bool is_near_overflow(const Space& space, const Values& values) {
  return std::ranges::any_of(
      space.linear, [&](int at) { return values[at] != 0 && std::abs(std::log10(std::abs(values[at]))) > 100; });
}

}  // namespace kernfit::fitting
