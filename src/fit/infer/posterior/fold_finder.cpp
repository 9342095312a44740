// Turning the search's symmetries into mirrors, and telling which of them the priors keep.
#include <algorithm>
#include <numbers>

#include "fit/infer/posterior/folding.hpp"
#include "fit/model/model.hpp"
#include "fit/search/noise.hpp"
#include "fit/search/symmetry.hpp"

namespace kernfit::fitting::sampling {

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
    for (std::size_t at = 0; at < axes_.size(); ++at)
      found_.ranges_.push_back({whole.low[at], whole.high[at], axes_[at].log});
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
    if (!(period > 0) || prior_of(parameter) != nullptr) return;
    Range& range = found_.ranges_[parameter];
    if (range.high - range.low > 0.99 * period) found_.cycles_[parameter] = {-INFINITY, INFINITY, period};
    range.is_cyclic = found_.period_of(parameter) > 0;
    range.turn = range.is_cyclic ? 0 : space_.periods[parameter];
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
    // One epoch may be sampled as a phase and another as a time.
    const auto keeps_kind = [&](const Mirror::Image& image) {
      const auto goes_round = [&](int at) { return found_.ranges_[at].is_cyclic || found_.ranges_[at].turn > 0; };
      return !image.is_plain() || goes_round(image.parameter) == goes_round(image.terms[0].source);
    };
    const bool folds = std::ranges::all_of(mirror.images, [&](const auto& image) { return keeps_prior(image); }) &&
                       (found_.keeps_ranges(mirror) || std::ranges::all_of(mirror.images, keeps_kind));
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
    if (whole && keeps_curve(*whole)) return add(*whole);
    found_.unfolded_.push_back(mirror);
  }

  // The shortest that any answer has.
  void add(const Symmetries::Cycle& cycle) const {
    double length = INFINITY;
    for (const Values& answer : answers_) {
      const double size = cycle.frequency < 0 ? 1 : std::abs(answer[cycle.frequency]);
      length = std::min(length, cycle.is_period ? cycle.length * size : cycle.length / size);
    }
    set_period(cycle.parameter, length);
    if (found_.period_of(cycle.parameter) == 0) return;
    if (cycle.frequency >= 0) {
      const double pace = cycle.is_period ? length / cycle.length : cycle.length / length;
      found_.cycles_[cycle.parameter] = {-INFINITY, INFINITY, length, cycle.frequency, cycle.is_period, pace};
    }
    if (cycle.amplitude < 0) return;
    Mirror mirror{cycle.amplitude};
    mirror.add(cycle.amplitude, cycle.amplitude, -1);
    mirror.images.push_back({.parameter = cycle.parameter, .terms = {{cycle.parameter}}, .is_half_on = true});
    add(std::move(mirror));
  }

  void add(const Symmetries::Flip& flip) const {
    Mirror mirror{flip.key};
    for (const auto& [parameter, factor, shift] : flip.changes) mirror.add(parameter, parameter, factor, shift);
    add_with_linear(mirror);
  }

  static Mirror::Image image_of(int own, const Symmetries::Follower& follower, int first, int second) {
    using enum Symmetries::Follower::Rule;
    if (follower.is_reversed) std::swap(first, second);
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
        for (const int own : follower.parameters)
          mirror.images.push_back(image_of(own, follower, mirror.lesser, mirror.key));
        add_with_linear(mirror, follower.parameters.empty() ? -1 : follower.parameters[0]);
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

}  // namespace kernfit::fitting::sampling
