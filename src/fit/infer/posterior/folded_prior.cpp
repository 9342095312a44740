#include "fit/infer/posterior/folded_prior.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/require.hpp"

namespace kernfit::fitting::sampling {
namespace {

using Factor = FoldedPrior::Factor;
using Point = Copies::Point;

NodeId is_out_of_order(formula::Graph& graph, const Move& move) {
  const int lesser = move.back()->lesser;
  return graph.make(Op::less, graph.input(move.front()->key), lesser < 0 ? graph.constant(0) : graph.input(lesser));
}

// The sum of the prior over a point's copies. For terms that change places, that is a matrix's permanent: the orders
// that have the same terms still to place share the rest of their sum.
class CopySum {
 public:
  CopySum(const Copies& copies, const Choices& group)
      : copies_(copies), graph_(copies.graph()), group_(group), choices_(group.size()) {
    for (int choice = 0; choice < std::ssize(group); ++choice) {
      for (const Move& move : group[choice]) {
        for (const Mirror::Image& image : move.front()->images) {
          last_choices_[image.parameter] = choice;
          needs(choice, image.inputs());
        }
      }
    }
  }

  // Returns false if the factor is the same for all the copies.
  bool take(const Factor& factor) {
    const std::vector<int> inputs = graph_.inputs_under(std::array{factor.is_allowed, factor.weight});
    int last = -1;
    for (const int input : inputs) last = last_choices_.contains(input) ? std::max(last, last_choices_[input]) : last;
    if (last < 0) return false;
    choices_[last].factors.push_back(factor);
    needs(last, inputs);
    return true;
  }

  // Over all the moves of this choice and the later ones.
  Factor from(int choice, const Point& point) {
    // Enough for twelve terms that can all take each other's places.
    constexpr int most_sums = 4096;
    if (choice == std::ssize(group_)) return {graph_.constant(1), graph_.constant(1)};
    Choice& own = choices_[choice];
    std::vector<std::pair<NodeId, int>> state;
    state.reserve(own.inputs.size());
    for (const int input : own.inputs) state.emplace_back(point[input].node, point[input].source);
    if (own.sums.contains(state)) return own.sums[state];
    Factor sum = after({}, choice, point);
    for (const Move& move : group_[choice]) {
      const Factor more = after(move, choice, point);
      if (is_nothing(more)) continue;
      sum = is_nothing(sum) ? more
                            : Factor{graph_.make(Op::max, sum.is_allowed, more.is_allowed),
                                     graph_.make(Op::add, sum.weight, more.weight)};
    }
    require<OptionError>(is_nothing(sum) || ++sums_ <= most_sums,
                         "--posterior cannot weigh the orders of so many exchangeable terms whose ranges overlap but "
                         "differ. Give them the same ranges, or ranges that overlap less.");
    return own.sums[state] = sum;
  }

  // Over this move, and all those of the later choices.
  Factor after(const Move& move, int choice, Point point) {
    const Factor nothing{graph_.constant(0), graph_.constant(0)};
    Factor own{graph_.constant(1), graph_.constant(1)};
    for (const Mirror* mirror : move) {
      own.weight = graph_.make(Op::multiply, own.weight, copies_.stretch(*mirror, point));
      point = copies_.image(*mirror, point);
    }
    for (const auto& [parameter, last] : last_choices_) {
      if (last == choice)
        own.is_allowed = copies_.both(own.is_allowed, copies_.is_in_range(parameter, point[parameter]));
    }
    if (is_nothing(own)) return nothing;
    for (const Factor& factor : choices_[choice].factors) {
      own = {copies_.both(own.is_allowed, copies_.at(point, factor.is_allowed)),
             graph_.make(Op::multiply, own.weight, copies_.at(point, factor.weight))};
    }
    const Factor rest = from(choice + 1, point);
    if (is_nothing(rest)) return nothing;
    return {copies_.both(own.is_allowed, rest.is_allowed),
            graph_.make(Op::where, own.is_allowed, graph_.make(Op::multiply, own.weight, rest.weight), nothing.weight)};
  }

 private:
  struct Choice {
    // Those that no later choice changes.
    std::vector<Factor> factors;
    // The parameters on which the sum from here depends, and that sum for each of their values.
    std::set<int> inputs;
    std::map<std::vector<std::pair<NodeId, int>>, Factor> sums;
  };

  bool is_nothing(const Factor& factor) const { return graph_.is_constant(factor.is_allowed, 0); }
  void needs(int last_choice, const std::vector<int>& inputs) {
    for (int choice = 0; choice <= last_choice; ++choice) choices_[choice].inputs.insert(inputs.begin(), inputs.end());
  }

  const Copies& copies_;
  formula::Graph& graph_;
  const Choices& group_;
  std::vector<Choice> choices_;
  // For each parameter that moves, the last choice that can move it.
  std::map<int, int> last_choices_;
  int sums_ = 0;
};

}  // namespace

void FoldedPrior::bar(NodeId condition) {
  factors_.push_back({graph_.make(Op::subtract, graph_.constant(1), condition), graph_.constant(1)});
}

void FoldedPrior::keep_order(const Move& move) { bar(is_out_of_order(graph_, move)); }

void FoldedPrior::fold(const Choices& group) {
  CopySum sum(copies_, group);
  for (Factor& factor : factors_) {
    if (sum.take(factor)) factor.weight = graph_.constant(1);
  }
  weigh(sum.from(0, copies_.original()).weight);
  for (int choice = 0; choice < std::ssize(group); ++choice) {
    for (const Move& move : group[choice])
      bar(copies_.both(is_out_of_order(graph_, move), sum.after(move, choice, copies_.original()).is_allowed));
  }
}

NodeId FoldedPrior::cost() const {
  NodeId is_allowed = graph_.constant(1);
  NodeId weight = graph_.constant(1);
  for (const Factor& factor : factors_) {
    is_allowed = copies_.both(is_allowed, factor.is_allowed);
    weight = graph_.make(Op::multiply, weight, factor.weight);
  }
  const NodeId cost = graph_.make(Op::multiply, graph_.constant(-2), graph_.make(Op::log, weight));
  return graph_.make(Op::where, is_allowed, cost, graph_.constant(INFINITY));
}

}  // namespace kernfit::fitting::sampling
