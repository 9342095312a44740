#include "fit/infer/posterior/copy_ranking.hpp"

#include <algorithm>
#include <numbers>
#include <queue>
#include <ranges>
#include <set>

#include "grid/axis.hpp"

namespace kernfit::fitting::sampling {
namespace {

// It is finite, so that the search can tell one parameter out of range from two.
constexpr double impossible = 1e12;

// A value that has no error is at a bound, or is not held by the data.
CurveFit with_all_errors(CurveFit fit) {
  for (std::size_t at = 0; at < fit.values.size(); ++at) {
    const double size = std::abs(fit.values[at]);
    fit.errors[at] = std::max(std::isfinite(fit.errors[at]) ? fit.errors[at] : size, 1e-9 * size + 1e-100);
  }
  return fit;
}

CurveFit mean_of(const std::vector<CurveFit>& curves) {
  CurveFit mean = curves[0];
  for (std::size_t count = 2; count <= curves.size(); ++count) {
    for (const auto part : {&CurveFit::values, &CurveFit::errors}) {
      for (std::size_t at = 0; at < mean.values.size(); ++at)
        (mean.*part)[at] += ((curves[count - 1].*part)[at] - (mean.*part)[at]) / static_cast<double>(count);
    }
  }
  return mean;
}

// Of a standard normal density's mass between these.
double cost_between(double low, double high) {
  if (low + high < 0) std::tie(low, high) = std::pair(-high, -low);
  const double mass = (std::erfc(low / std::numbers::sqrt2) - std::erfc(high / std::numbers::sqrt2)) / 2;
  return mass > 0 ? -2 * std::log(mass) : std::min(low * low + 100, impossible);
}

}  // namespace

// A copy is known by where it takes the mean of the curves.
class CopyRanking::Search {
 public:
  Search(const CopyRanking& ranking, std::span<const CurveFit> curves, double weight)
      : ranking_(ranking), weight_(weight) {
    std::ranges::transform(curves, std::back_inserter(curves_), with_all_errors);
    add({}, mean_of(curves_));
  }

  void run(int patience) {
    constexpr std::size_t most_seen = 20'000;
    double least = INFINITY;
    for (int idle = 0; idle < patience && !open_.empty() && seen_.size() < most_seen; ++idle) {
      const Place from = places_[open_.top().second];
      open_.pop();
      if (from.cost < least - 1e-6) std::tie(least, idle) = std::pair(from.cost, 0);
      for (const Mirror* mirror : ranking_.unfolded_) {
        Move move = from.move;
        move.push_back(mirror);
        add(std::move(move), ranking_.applied({mirror}, from.mean));
      }
    }
  }

  std::vector<Copy> copies() {
    constexpr double far_errors = 6;
    std::ranges::stable_sort(places_, {}, &Place::cost);
    const Place& best = places_[0];
    const auto mass_of = [&](const Place& place) { return std::exp((best.cost - place.cost) / 2); };
    double all = 0;
    for (const Place& place : places_) all += mass_of(place);
    std::vector<Copy> found;
    for (const Place& place : places_) {
      u64 far = 0;
      for (const int at : ranking_.moved_)
        far |= u64{std::abs(place.mean.values[at] - best.mean.values[at]) > far_errors * best.mean.errors[at]} << at;
      found.push_back({place.move, place.cost - best.cost, mass_of(place) / all, far});
    }
    return found;
  }

 private:
  struct Place {
    Move move;
    CurveFit mean;
    double cost;
  };
  using Open = std::pair<double, std::size_t>;

  void add(Move move, CurveFit mean) {
    const Move ordering = ranking_.setting_.folding.ordering(mean.values, ranking_.folded_);
    if (!ordering.empty()) mean = ranking_.applied(ordering, std::move(mean));
    move.insert(move.end(), ordering.begin(), ordering.end());
    // A mirror that scales comes back only to within rounding.
    std::vector<float> name;
    for (const int at : ranking_.moved_) name.push_back(static_cast<float>(mean.values[at]));
    if (!seen_.insert(std::move(name)).second) return;
    const double cost = cost_of(move, mean);
    open_.emplace(cost, places_.size());
    places_.push_back({std::move(move), std::move(mean), cost});
  }

  double cost_of(const Move& move, const CurveFit& mean) {
    std::vector<CurveFit> moved;
    double sum = 0;
    for (const int at : ranking_.moved_) {
      const auto [known, is_new] = costs_.try_emplace({at, mean.values[at], mean.errors[at]}, 0);
      if (is_new && (curves_.size() == 1 || std::ranges::count(ranking_.setting_.shared, at) > 0)) {
        known->second = ranking_.cost_of(at, mean.values[at], mean.errors[at]);
      } else if (is_new) {
        while (moved.size() < curves_.size()) moved.push_back(ranking_.applied(move, curves_[moved.size()]));
        for (const CurveFit& own : moved)
          known->second += weight_ * ranking_.cost_of(at, own.values[at], own.errors[at]);
      }
      sum += known->second;
    }
    return sum;
  }

  const CopyRanking& ranking_;
  double weight_;
  std::vector<CurveFit> curves_;
  std::vector<Place> places_;
  std::set<std::vector<float>> seen_;
  std::priority_queue<Open, std::vector<Open>, std::greater<>> open_;
  // By parameter, value and error.
  std::map<std::tuple<int, float, float>, double> costs_;
};

CopyRanking::CopyRanking(const Setting& setting, const std::vector<int>& free, const std::vector<int>& shared)
    : setting_(setting),
      free_(free),
      shared_(shared),
      folded_(setting.folding.mirrors_of(free, shared)),
      unfolded_(setting.folding.unfolded_of(free, shared)) {
  for (int at = 0; at < std::ssize(setting.axes); ++at) {
    const auto moves_it = [&](const Mirror* mirror) { return mirror->image_of(at) != nullptr; };
    if (setting.folding.period_of(at) > 0 ||
        (std::ranges::none_of(unfolded_, moves_it) && std::ranges::none_of(folded_, moves_it)))
      continue;
    moved_.push_back(at);
    const Distribution* const prior = setting.priors.of(setting.axes[at].name);
    if (prior == nullptr) continue;
    formula::Graph graph;
    const NodeId cost = prior->cost(graph, graph.input(0));
    const NodeId curvature = prior->curvature(graph, graph.constant(prior->typical_value()));
    priors_.emplace(at, Prior{{graph, std::array{cost}, 1}, prior->typical_value(), graph[curvature].value});
  }

  CurveFit any{Values(setting.axes.size()), Values(setting.axes.size(), 1)};
  for (int number = 0; double& value : any.values) value = std::sqrt(++number);
  if (rank({&any, 1}, quick).size() > few) telling_ = ~u64{0};
  for (const int at : setting.spread) {
    if (std::ranges::any_of(unfolded_, [&](const Mirror* own) { return own->image_of(at); })) telling_ |= u64{1} << at;
  }
}

std::vector<CopyRanking::Copy> CopyRanking::rank(std::span<const CurveFit> curves, int patience, double weight) const {
  if (unfolded_.empty()) return {{{}, 0, 1, 0}};
  Search search(*this, curves, weight);
  search.run(patience);
  return search.copies();
}

std::vector<Values> CopyRanking::starts(CurveFit fit, std::size_t most) const {
  const Folding& folding = setting_.folding;
  const auto canonicalise = folding.canonicaliser(free_, shared_);
  std::vector<Values> images;
  for (const Copy& copy : rank({&fit, 1}, thorough) | std::views::take(most)) {
    if (!copy.move.empty()) canonicalise(images.emplace_back(folding.applied(copy.move, fit.values)));
  }
  canonicalise(fit.values);
  for (const Move& move : folding.partial_moves(free_, shared_)) images.push_back(folding.applied(move, fit.values));
  return images;
}

double CopyRanking::share_past(const std::vector<Copy>& copies, std::size_t best) const {
  double sum = 0;
  for (const Copy& copy : copies | std::views::drop(best)) sum += (copy.far & telling_) != 0 ? copy.share : 0;
  return sum;
}

CurveFit CopyRanking::nearest_in_range(const Move& move, const CurveFit& fit) const {
  CurveFit image = applied(move, fit);
  for (const int at : moved_)
    image.values[at] = std::clamp(image.values[at], grid::least(setting_.axes[at]), grid::most(setting_.axes[at]));
  return image;
}

CurveFit CopyRanking::applied(const Move& move, CurveFit fit) const {
  for (const Mirror* mirror : move) {
    fit.errors = mirror->errors_of_image(fit.values, fit.errors);
    fit.values = setting_.folding.applied({mirror}, std::move(fit.values));
  }
  return fit;
}

// By the trapezoid rule, on points about the value and about where a normal prior would draw it.
double CopyRanking::cost_of(int parameter, double value, double error) const {
  constexpr int steps = 5;
  constexpr double step = 0.8;
  if (!std::isfinite(value) || !(error > 0) || !std::isfinite(error)) return impossible;
  const Axis& axis = setting_.axes[parameter];
  const double low = grid::least(axis);
  const double high = grid::most(axis);
  const double of_scale = axis.log ? 2 * std::log(std::abs(std::clamp(value, low, high)) + 1e-100) : 0;
  const auto found = priors_.find(parameter);
  if (found == priors_.end()) return of_scale + cost_between((low - value) / error, (high - value) / error);

  const auto& [tape, typical, curvature] = found->second;
  const double pull = 1 / (1 + 1 / (curvature * error * error));
  const double width = 1 / std::sqrt(curvature + 1 / (error * error));
  std::vector<double> points;
  for (const auto& [centre, scale] : {std::pair(value, error), {std::lerp(value, typical, pull), width}}) {
    for (int at = -steps; at <= steps; ++at)
      points.push_back(std::clamp(std::clamp(centre, low, high) + at * step * scale, low, high));
  }
  std::ranges::sort(points);
  std::vector<double> memory;
  std::vector<double> costs;
  for (std::size_t at = 1; at < points.size(); ++at) {
    const double middle = std::midpoint(points[at - 1], points[at]);
    const double span = std::min(points[at] - points[at - 1], step * error);
    tape.evaluate(&middle, memory);
    const double cost = memory[tape.results[0]] + std::pow((middle - value) / error, 2) - 2 * std::log(span / error);
    if (std::isfinite(cost)) costs.push_back(cost);
  }
  if (costs.empty()) return impossible;
  const double least = std::ranges::min(costs);
  double sum = 0;
  for (const double cost : costs) sum += std::exp((least - cost) / 2);
  return std::min(of_scale + least - 2 * std::log(sum), impossible);
}

}  // namespace kernfit::fitting::sampling
