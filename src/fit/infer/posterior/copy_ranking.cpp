#include "fit/infer/posterior/copy_ranking.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>
#include <queue>
#include <ranges>
#include <set>

#include "core/random.hpp"
#include "grid/axis.hpp"

namespace kernfit::fitting::sampling {
namespace {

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

Values drawn_near(const CurveFit& fit, const std::vector<int>& free, u64 draw) {
  Values point = fit.values;
  for (const int at : free) {
    const u64 bits = random_bits(draw, at);
    const double radius = std::sqrt(-2 * std::log1p(-random_fraction(bits, 0)));
    point[at] += fit.errors[at] * radius * std::cos(2 * std::numbers::pi * random_fraction(bits, 1));
  }
  return point;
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

  void split(int draws) {
    const Values shares = shares_of_places();
    const std::vector<Place> whole = std::exchange(places_, {});
    for (std::size_t at = 0; at < whole.size(); ++at) add_parts(whole[at], static_cast<int>(draws * shares[at]));
  }

  std::vector<Copy> copies() {
    constexpr double far_errors = 6;
    std::ranges::stable_sort(places_, {}, &Place::cost);
    const Place& best = places_[0];
    const Values shares = shares_of_places();
    std::vector<Copy> found;
    for (const Place& place : places_) {
      u64 far = 0;
      for (const int at : ranking_.moved_)
        far |= u64{std::abs(place.mean.values[at] - best.mean.values[at]) > far_errors * best.mean.errors[at]} << at;
      found.push_back({place.move, place.start, place.cost - best.cost, shares[found.size()], far});
    }
    return found;
  }

 private:
  struct Place {
    Move move;
    CurveFit mean;
    double cost;
    Values start;
  };
  using Open = std::pair<double, std::size_t>;

  Values shares_of_places() const {
    const double least = std::ranges::min_element(places_, {}, &Place::cost)->cost;
    Values shares;
    for (const Place& place : places_) shares.push_back(std::exp((least - place.cost) / 2));
    for (const double all = std::reduce(shares.begin(), shares.end()); double& share : shares) share /= all;
    return shares;
  }

  // The draws that have the same canonical order are a part.
  void add_parts(const Place& whole, int draws) {
    if (draws == 0 || !ranking_.folding_cost_ || !ranking_.may_change_order(whole.mean))
      return places_.push_back(whole);
    const formula::Tape& folding_cost = *ranking_.folding_cost_;
    std::map<Move, std::size_t> numbers;
    std::vector<Place> parts;
    Values masses;
    Values memory;
    for (int draw = 0; draw < draws; ++draw) {
      Values point = drawn_near(whole.mean, ranking_.free_, draw);
      const std::optional<Move> move = ranking_.canonicalise.move_of(point);
      if (!move) continue;
      point = ranking_.setting_.folding.applied(*move, std::move(point));
      folding_cost.evaluate(point.data(), memory);
      const double mass = std::exp(-memory[folding_cost.results[0]] / 2);
      if (!(mass > 0)) continue;
      if (numbers.try_emplace(*move, parts.size()).second) {
        parts.push_back({whole.move, ranking_.applied(*move, whole.mean), whole.cost, point});
        std::ranges::copy(*move, std::back_inserter(parts.back().move));
        masses.push_back(0);
      }
      masses[numbers[*move]] += mass;
    }
    const double all = std::reduce(masses.begin(), masses.end());
    for (std::size_t at = 0; at < parts.size(); ++at) parts[at].cost -= 2 * std::log(masses[at] / all);
    if (parts.empty()) parts.push_back(whole);
    std::ranges::move(parts, std::back_inserter(places_));
  }

  void add(Move move, CurveFit mean) {
    const Move ordering = ranking_.canonicalise.move_of(mean.values).value_or(Move());
    if (!ordering.empty()) mean = ranking_.applied(ordering, std::move(mean));
    move.insert(move.end(), ordering.begin(), ordering.end());
    // A mirror that scales comes back only to within rounding.
    std::vector<float> name;
    name.reserve(ranking_.moved_.size());
    for (const int at : ranking_.moved_) name.push_back(static_cast<float>(mean.values[at]));
    if (!seen_.insert(std::move(name)).second) return;
    const double cost = ranking_.unfolded_.empty() ? 0 : cost_of(move, mean);
    open_.emplace(cost, places_.size());
    places_.push_back({std::move(move), mean, cost, mean.values});
  }

  double cost_of(const Move& move, const CurveFit& mean) {
    std::vector<CurveFit> moved;
    double sum = 0;
    for (const int at : ranking_.moved_) {
      const auto [known, is_new] = costs_.try_emplace({at, mean.values[at], mean.errors[at]}, 0);
      if (is_new && (curves_.size() == 1 || std::ranges::count(ranking_.setting_.shared, at) > 0)) {
        known->second = ranking_.priors_.at(at).cost(mean.values[at], mean.errors[at]);
      } else if (is_new) {
        while (moved.size() < curves_.size()) moved.push_back(ranking_.applied(move, curves_[moved.size()]));
        for (const CurveFit& own : moved)
          known->second += weight_ * ranking_.priors_.at(at).cost(own.values[at], own.errors[at]);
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
    : canonicalise(setting.folding, free, shared),
      setting_(setting),
      unfolded_(setting.folding.unfolded_of(free, shared)),
      partial_moves_(setting.folding.partial_moves(free, shared)) {
  const auto moves = [](const Move& mirrors, int at) {
    return std::ranges::any_of(mirrors, [&](const Mirror* mirror) { return mirror->image_of(at); });
  };
  const std::vector<const Mirror*> folded = setting.folding.mirrors_of(free, shared);
  for (int at = 0; at < std::ssize(setting.axes); ++at) {
    const Axis& axis = setting.axes[at];
    if (setting.folding.period_of(at) > 0 || (!moves(unfolded_, at) && !moves(folded, at))) continue;
    moved_.push_back(at);
    priors_.try_emplace(at, axis, setting.priors.of(axis.name));
    if (std::ranges::count(free, at) == 0) continue;
    free_.push_back(at);
    const bool is_cut = std::ranges::any_of(partial_moves_, [&](const Move& move) { return moves(move, at); });
    if (is_cut) ends_.insert(ends_.end(), {grid::least(axis), grid::most(axis)});
    if (std::ranges::count(setting.spread, at) > 0 && (is_cut || moves(unfolded_, at))) telling_ |= u64{1} << at;
  }
  if (!ends_.empty()) {
    formula::Graph graph;
    folding_cost_.emplace(graph, std::array{setting.folding.cost(graph, free, shared)}, setting.axes.size());
  }
  CurveFit any{Values(setting.axes.size()), Values(setting.axes.size())};
  for (int number = 0; double& value : any.values) value = std::sqrt(++number);
  if (partial_moves_.size() > few || rank({&any, 1}, quick).size() > few) telling_ = ~u64{0};
}

bool CopyRanking::may_change_order(const CurveFit& fit) const {
  constexpr double errors = 4;
  return std::ranges::any_of(free_, [&](int at) {
    return std::ranges::any_of(ends_,
                               [&](double end) { return std::abs(fit.values[at] - end) < errors * fit.errors[at]; });
  });
}

std::vector<CopyRanking::Copy> CopyRanking::rank(std::span<const CurveFit> curves, Depth depth, double weight) const {
  Search search(*this, curves, weight);
  search.run(depth.patience);
  search.split(depth.draws);
  return search.copies();
}

std::vector<Values> CopyRanking::starts(CurveFit fit, std::size_t most) const {
  std::vector<Values> images;
  for (const Copy& copy : rank({&fit, 1}, thorough) | std::views::take(most)) {
    if (!copy.move.empty()) images.push_back(copy.start);
  }
  canonicalise(fit.values);
  for (const Move& move : partial_moves_) images.push_back(setting_.folding.applied(move, fit.values));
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

}  // namespace kernfit::fitting::sampling
