#include "fit/infer/posterior/folding.hpp"

#include <algorithm>
#include <numbers>

#include "fit/model/model.hpp"
#include "fit/search/noise.hpp"
#include "fit/search/symmetry.hpp"
#include "formula/derivative.hpp"

namespace kernfit::fitting::sampling {

class FoldFinder {
  using Image = Folding::Image;
  using Mirror = Folding::Mirror;

 public:
  FoldFinder(const Problem& problem, const std::vector<Axis>& axes, const Priors& priors,
             const std::vector<Values>& answers, Folding& found)
      : problem_(problem),
        axes_(axes),
        priors_(priors),
        answers_(answers),
        found_(found),
        sample_(problem.sample_with_steps(1000)),
        space_(sample_, without_sigma_parameters(problem, axes)) {}

  void run() {
    const Space whole(sample_, axes_);
    found_.low_ = whole.low;
    found_.high_ = whole.high;
    found_.periods_.resize(axes_.size());
    for (const int at : space_.free) set_period(at, space_.periods[at]);
    const Symmetries symmetries(sample_, space_, Structure(sample_, space_), {answers_[0], answers_.back()});
    test_point_ = symmetries.test_point();
    for (const Symmetries::Cycle& cycle : symmetries.cycles()) add(cycle);
    for (const Symmetries::Flip& flip : symmetries.flips()) add(flip);
    for (const Symmetries::Exchange& exchange : symmetries.exchanges()) add(exchange);
    for (const auto& alias : symmetries.aliases()) {
      if (!alias.is_exact || prior_of(alias.frequency) != nullptr) continue;
      found_.bands_.push_back(alias.is_period ? Folding::Band{alias.frequency, 2 / alias.step, INFINITY}
                                              : Folding::Band{alias.frequency, 0, alias.step / 2});
    }
    std::vector<int> of_sigmas = whole.free;
    std::erase_if(of_sigmas, [&](int at) { return std::ranges::count(space_.free, at) > 0; });
    if (!of_sigmas.empty()) add_signs(of_sigmas);
  }

 private:
  const Distribution* prior_of(int parameter) const { return priors_.of(axes_[parameter].name); }

  void set_period(int parameter, double period) const {
    if (period > 0 && space_.high[parameter] - space_.low[parameter] > 0.99 * period && prior_of(parameter) == nullptr)
      found_.periods_[parameter] = period;
  }

  bool keeps_prior(const Image& image) const {
    const Distribution* const to = prior_of(image.parameter);
    const Distribution* const from = prior_of(image.source);
    if (axes_[image.parameter].log != axes_[image.source].log) return false;
    if (to == nullptr || from == nullptr) return to == from;
    return std::ranges::all_of(std::array{0.37, 0.71, 0.93}, [&](double part) {
      const double value = part * (from->typical_value() == 0 ? 1 : from->typical_value());
      const double before = from->cost(value);
      return std::abs(to->cost(image.factor * value + image.shift) - before) <= 1e-9 * (1 + std::abs(before));
    });
  }

  void add(Mirror mirror) const {
    if (std::ranges::all_of(mirror.images, [&](const Image& image) { return keeps_prior(image); }))
      found_.mirrors_.push_back(std::move(mirror));
  }

  bool keeps_curve(const Mirror& mirror) const {
    Values moved = test_point_;
    for (const auto& [parameter, source, factor, shift] : mirror.images)
      moved[parameter] = factor * test_point_[source] + shift;
    const Model model(sample_);
    const std::vector<double> before = model.curve(test_point_);
    const auto [least, most] = std::ranges::minmax(before);
    const double tolerance = std::max(1e-7, 100 * sample_.noise()) * std::max(-least, most);
    return std::ranges::equal(before, model.curve(moved),
                              [&](double a, double b) { return std::abs(a - b) <= tolerance; });
  }

  // A symmetry may hold only once the linear parameters, or a `follower`, have changed by more than their signs. Then
  // none of them may have a prior, or be shared.
  void add_with_followers(Mirror mirror, int follower = -1) const {
    if (keeps_curve(mirror)) return add(std::move(mirror));
    std::vector<int> followers = space_.linear;
    if (follower >= 0) followers.push_back(follower);
    if (std::ranges::any_of(followers, [&](int at) { return prior_of(at) != nullptr; })) return;
    for (const int at : followers) mirror.images.push_back({at, at});
    add(std::move(mirror));
  }

  // The shortest that any answer has.
  void add(const Symmetries::Cycle& cycle) const {
    double length = INFINITY;
    for (const Values& answer : answers_) {
      const double size = cycle.frequency < 0 ? 1 : std::abs(answer[cycle.frequency]);
      length = std::min(length, cycle.is_period ? cycle.length * size : cycle.length / size);
    }
    set_period(cycle.parameter, length);
    if (cycle.amplitude >= 0 && found_.periods_[cycle.parameter] > 0)
      add(Mirror{cycle.amplitude, -1, {{cycle.amplitude, cycle.amplitude, -1}, {cycle.parameter, cycle.parameter}}});
  }

  void add(const Symmetries::Flip& flip) const {
    Mirror mirror{flip.key};
    for (const auto& [parameter, factor, shift] : flip.changes)
      mirror.images.push_back({parameter, parameter, factor, shift});
    for (const int parameter : flip.linear) mirror.images.push_back({parameter, parameter, -1});
    add_with_followers(std::move(mirror));
  }

  // The linear parameters whose curves hold `key`, and not `other`.
  std::vector<int> amplitudes_of(int key, int other) const {
    Problem slopes = sample_;
    std::vector<int> amplitudes = space_.linear;
    std::erase_if(amplitudes, [&](int at) {
      const std::vector<int> held = slopes.parameters_under(differentiate(slopes.graph, slopes.model, {at})[0]);
      return std::ranges::count(held, key) == 0 || std::ranges::count(held, other) > 0;
    });
    return amplitudes;
  }

  void add(const Symmetries::Exchange& exchange) const {
    const auto& [terms, follower] = exchange;
    const bool is_complement = follower.rule == Symmetries::Follower::Rule::complement;
    for (auto first = terms.begin(); first != terms.end(); ++first) {
      for (auto second = first + 1; second != terms.end(); ++second) {
        Mirror mirror{second->front(), first->front()};
        const auto swap = [&](const std::vector<int>& left, const std::vector<int>& right) {
          for (std::size_t at = 0; at < left.size() && left.size() == right.size(); ++at)
            mirror.images.insert(mirror.images.end(), {{left[at], right[at]}, {right[at], left[at]}});
        };
        swap(*first, *second);
        swap(amplitudes_of(mirror.lesser, mirror.key), amplitudes_of(mirror.key, mirror.lesser));
        if (follower.parameter >= 0 && is_complement)
          mirror.images.push_back({follower.parameter, follower.parameter, -1, 1});
        add_with_followers(std::move(mirror), follower.parameter);
      }
    }
  }

  // A sigma's sign makes no difference. Its parameters may turn round one by one, or only together.
  void add_signs(const std::vector<int>& parameters) const {
    const Model model(problem_);
    const std::vector<double> sigmas = model.sigmas(answers_[0]);
    const auto try_turning = [&](const std::vector<int>& some) {
      Values values = answers_[0];
      Mirror mirror{some[0]};
      for (const int at : some) {
        values[at] = -values[at];
        mirror.images.push_back({at, at, -1});
      }
      const bool holds = values[some[0]] != 0 && model.sigmas(values) == sigmas;
      if (holds) add(std::move(mirror));
      return holds;
    };
    std::vector<int> rest = parameters;
    std::erase_if(rest, [&](int at) { return try_turning({at}); });
    if (rest.size() > 1) try_turning(rest);
  }

  const Problem& problem_;
  const std::vector<Axis>& axes_;
  const Priors& priors_;
  const std::vector<Values>& answers_;
  Folding& found_;
  Problem sample_;
  Space space_;
  Values test_point_;
};

Folding::Folding(const Problem& problem, const std::vector<Axis>& axes, const Priors& priors,
                 const std::vector<Values>& answers) {
  FoldFinder(problem, axes, priors, answers, *this).run();
}

// Whether the image lies within the ranges.
NodeId Folding::has_image(formula::Graph& graph, const Mirror& mirror, const std::vector<int>& free) const {
  NodeId all = graph.constant(1);
  for (const auto& [parameter, source, factor, shift] : mirror.images) {
    if (periods_[parameter] > 0) continue;
    const auto [least, most] = std::minmax({factor * low_[source] + shift, factor * high_[source] + shift});
    if (least >= high_[parameter] || most <= low_[parameter]) return graph.constant(0);
    if (std::ranges::count(free, source) == 0) continue;
    const NodeId image = graph.make(Op::add, graph.make(Op::multiply, graph.constant(factor), graph.input(source)),
                                    graph.constant(shift));
    if (least < low_[parameter])
      all = graph.make(Op::min, all, graph.make(Op::less, graph.constant(low_[parameter]), image));
    if (most > high_[parameter])
      all = graph.make(Op::min, all, graph.make(Op::less, image, graph.constant(high_[parameter])));
  }
  return all;
}

NodeId Folding::cost(formula::Graph& graph, const std::vector<int>& free, const std::vector<int>& shared) const {
  const auto is_free = [&](int at) { return std::ranges::count(free, at) > 0; };
  const auto is_shared = [&](const Image& image) { return std::ranges::count(shared, image.parameter) > 0; };
  const NodeId zero = graph.constant(0);
  const NodeId barred = graph.constant(INFINITY);
  NodeId sum = zero;
  for (const Mirror& mirror : mirrors_) {
    if (!is_free(mirror.key) || (mirror.lesser >= 0 && !is_free(mirror.lesser)) ||
        std::ranges::any_of(mirror.images, is_shared))
      continue;
    const NodeId is_doubled = has_image(graph, mirror, free);
    if (graph.is_constant(is_doubled, 0)) continue;
    // A canonical point has its image's mass too.
    const NodeId is_canonical =
        graph.make(Op::less_equal, mirror.lesser < 0 ? zero : graph.input(mirror.lesser), graph.input(mirror.key));
    const NodeId own = graph.make(Op::where, is_canonical, graph.constant(-2 * std::numbers::ln2), barred);
    sum = graph.make(Op::add, sum, graph.make(Op::where, is_doubled, own, zero));
  }
  for (const auto& [parameter, least, most] : bands_) {
    if (!is_free(parameter)) continue;
    const NodeId size = graph.make(Op::abs, graph.input(parameter));
    const NodeId is_outside = graph.make(Op::max, graph.make(Op::less, size, graph.constant(least)),
                                         graph.make(Op::less, graph.constant(most), size));
    sum = graph.make(Op::add, sum, graph.make(Op::where, is_outside, barred, zero));
  }
  return sum;
}

}  // namespace kernfit::fitting::sampling
