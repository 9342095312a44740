#include "fit/infer/posterior/folding.hpp"

#include <algorithm>
#include <numbers>

#include "fit/model/model.hpp"
#include "fit/search/noise.hpp"
#include "fit/search/symmetry.hpp"

namespace kernfit::fitting::sampling {
namespace {

bool are_among(const std::vector<int>& some, const std::vector<int>& all) {
  return std::ranges::all_of(some, [&](int at) { return std::ranges::count(all, at) > 0; });
}

}  // namespace

class FoldFinder {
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
    for (const Axis& axis : axes_) found_.is_logarithmic_.push_back(axis.log);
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

  bool keeps_prior(const Mirror::Image& image) const {
    const bool is_logarithmic = axes_[image.parameter].log;
    const auto is_alike = [&](const Mirror::Term& term) { return axes_[term.source].log == is_logarithmic; };
    if (!std::ranges::all_of(image.terms, is_alike) ||
        (is_logarithmic && (image.terms.size() != 1 || image.shift != 0)))
      return false;
    const Distribution* const to = prior_of(image.parameter);
    if (!image.is_plain())
      return to == nullptr && std::ranges::none_of(image.terms, [&](const auto& own) { return prior_of(own.source); });
    const Distribution* const from = prior_of(image.terms[0].source);
    if (to == nullptr || from == nullptr) return to == from;
    return std::ranges::all_of(std::array{0.37, 0.71, 0.93}, [&](double part) {
      const double value = part * (from->typical_value() == 0 ? 1 : from->typical_value());
      const double before = from->cost(value);
      return std::abs(to->cost(image.terms[0].factor * value + image.shift) - before) <= 1e-9 * (1 + std::abs(before));
    });
  }

  void add(Mirror mirror) const {
    const bool folds = std::ranges::all_of(mirror.images, [&](const auto& image) { return keeps_prior(image); });
    (folds ? found_.mirrors_ : found_.unfolded_).push_back(std::move(mirror));
  }

  bool keeps_curve(const Mirror& mirror) const {
    const Model model(sample_);
    const std::vector<double> before = model.curve(test_point_);
    const auto [least, most] = std::ranges::minmax(before);
    const double tolerance = std::max(1e-7, 100 * sample_.noise()) * std::max(-least, most);
    return std::ranges::equal(before, model.curve(mirror.applied_to(test_point_)),
                              [&](double a, double b) { return std::abs(a - b) <= tolerance; });
  }

  // If it is not known how the linear parameters follow, the copy stays a mode of its own.
  void add_with_linear(const Mirror& mirror, int follower = -1) const {
    if (keeps_curve(mirror)) return add(mirror);
    const std::optional<Mirror> whole = with_linear_images(mirror, sample_, space_, test_point_, follower);
    whole&& keeps_curve(*whole) ? add(*whole) : found_.unfolded_.push_back(mirror);
  }

  // The shortest that any answer has.
  void add(const Symmetries::Cycle& cycle) const {
    double length = INFINITY;
    for (const Values& answer : answers_) {
      const double size = cycle.frequency < 0 ? 1 : std::abs(answer[cycle.frequency]);
      length = std::min(length, cycle.is_period ? cycle.length * size : cycle.length / size);
    }
    set_period(cycle.parameter, length);
    if (cycle.frequency >= 0 && found_.periods_[cycle.parameter] > 0) {
      const double size = cycle.is_period ? length / cycle.length : cycle.length / length;
      found_.epochs_[cycle.parameter] = {cycle.frequency, cycle.is_period, size};
    }
    if (cycle.amplitude < 0 || found_.periods_[cycle.parameter] == 0) return;
    Mirror mirror{cycle.amplitude};
    mirror.add(cycle.amplitude, cycle.amplitude, -1);
    mirror.add(cycle.parameter, cycle.parameter);
    add(std::move(mirror));
  }

  void add(const Symmetries::Flip& flip) const {
    Mirror mirror{flip.key};
    for (const auto& [parameter, factor, shift] : flip.changes) mirror.add(parameter, parameter, factor, shift);
    add_with_linear(mirror);
  }

  static Mirror::Image image_of(const Symmetries::Follower& follower, int first, int second) {
    using enum Symmetries::Follower::Rule;
    if (follower.is_reversed) std::swap(first, second);
    const int own = follower.parameter;
    switch (follower.rule) {
      case complement: return {own, {{own, -1}}, 1};
      case reciprocal: return {own, {{own, 1, -1, {own, own}}}};
      case ratio: return {own, {{own, 1, second, {first}}}};
      case difference: return {own, {{own}, {second}, {first, -1}}};
      case right_angle: break;
    }
    return {own, {{own}}, std::numbers::pi / 2};
  }

  void add(const Symmetries::Exchange& exchange) const {
    const auto& [terms, follower] = exchange;
    for (auto first = terms.begin(); first != terms.end(); ++first) {
      for (auto second = first + 1; second != terms.end(); ++second) {
        Mirror mirror{second->front(), first->front()};
        for (std::size_t at = 0; at < first->size(); ++at) {
          mirror.add((*first)[at], (*second)[at]);
          mirror.add((*second)[at], (*first)[at]);
        }
        if (follower.parameter >= 0) mirror.images.push_back(image_of(follower, mirror.lesser, mirror.key));
        add_with_linear(mirror, follower.parameter);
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
        mirror.add(at, at, -1);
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
  for (const Mirror::Image& image : mirror.images) {
    const double low = low_[image.parameter];
    const double high = high_[image.parameter];
    if (periods_[image.parameter] > 0) continue;
    std::pair<double, double> ends{-INFINITY, INFINITY};
    if (image.is_plain()) {
      const Mirror::Term& term = image.terms[0];
      ends =
          std::minmax({term.factor * low_[term.source] + image.shift, term.factor * high_[term.source] + image.shift});
    }
    if (ends.first >= high || ends.second <= low) return graph.constant(0);
    if (!are_among(image.inputs(), free)) continue;
    const NodeId value = image.value(graph);
    if (ends.first < low) all = graph.make(Op::min, all, graph.make(Op::less, graph.constant(low), value));
    if (ends.second > high) all = graph.make(Op::min, all, graph.make(Op::less, value, graph.constant(high)));
  }
  return all;
}

// Over the point's own, which is how far the mirror stretches the priors. Where it stretches those of many curves, that
// would swamp the data, so the image is left out.
NodeId Folding::image_weight(formula::Graph& graph, const Mirror& mirror, const std::vector<int>& free) const {
  NodeId weight = graph.constant(1);
  for (const Mirror::Image& image : mirror.images) {
    if (image.terms.size() != 1 || !image.terms[0].is_scaled() || is_logarithmic_[image.parameter]) continue;
    if (!are_among(image.inputs(), free)) return graph.constant(0);
    weight = graph.make(Op::multiply, weight, graph.make(Op::abs, image.terms[0].scale(graph)));
  }
  return weight;
}

std::vector<Values> Folding::copies_of(const Values& values) const {
  std::vector<Values> copies;
  for (const Mirror& mirror : unfolded_) {
    Values copy = mirror.applied_to(values);
    const auto is_inside = [&](int at) { return periods_[at] > 0 || (copy[at] >= low_[at] && copy[at] <= high_[at]); };
    if (is_inside(mirror.key) && (mirror.lesser < 0 || is_inside(mirror.lesser))) copies.push_back(std::move(copy));
  }
  return copies;
}

NodeId Folding::cost(formula::Graph& graph, const std::vector<int>& free, const std::vector<int>& shared) const {
  const auto is_free = [&](int at) { return std::ranges::count(free, at) > 0; };
  const auto is_shared = [&](const Mirror::Image& image) { return std::ranges::count(shared, image.parameter) > 0; };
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
    const NodeId gain = graph.make(Op::log1p, image_weight(graph, mirror, free));
    const NodeId own = graph.make(Op::where, is_canonical, graph.make(Op::multiply, graph.constant(-2), gain), barred);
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
