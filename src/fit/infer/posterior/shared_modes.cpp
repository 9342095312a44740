#include "fit/infer/posterior/shared_modes.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <utility>

#include "fit/infer/posterior/starts.hpp"
#include "fit/search/places.hpp"
#include "grid/axis.hpp"

namespace kernfit::fitting::sampling {
namespace {

// Of a scan's mass. The tails that the draws do not reach hold a few parts in a thousand.
constexpr double most_unseen = 0.01;

bool has_any_between(const std::vector<double>& sorted, double low, double high) {
  const auto first = std::ranges::lower_bound(sorted, low);
  return first != sorted.end() && *first <= high;
}

// Draws leave gaps of about this size where there is mass.
double usual_gap(const std::vector<double>& sorted) {
  std::vector<double> spans;
  const std::size_t stride = sorted.size() / 16;
  for (std::size_t at = stride; at < sorted.size(); at += stride) spans.push_back(sorted[at] - sorted[at - stride]);
  std::ranges::sort(spans);
  return spans[spans.size() / 2];
}

Values shared_part(const Setting& setting, const Values& all) {
  Values part;
  for (const int at : setting.shared) part.push_back(all[at]);
  return part;
}

// However many the curves are.
std::size_t least_points(const Setting& setting, int at) {
  constexpr std::size_t for_smooth = 32;
  if (even_places(setting, at, 1).empty()) return for_smooth;
  const Problem curve = setting.one_curve();
  return places_to_resolve(curve, Space(curve, setting.axes), at);
}

// Across the range, or for an open one as the search would draw them, and at all sizes near the fit's.
std::vector<double> places_along(const Setting& setting, int at, double fitted, std::size_t count) {
  constexpr double decades = 3;
  const Axis& axis = setting.axes[at];
  const double low = grid::least(axis);
  const double high = grid::most(axis);
  const bool is_bounded = std::isfinite(high - low) && (!axis.log || low * high > 0);
  std::vector<double> places{fitted};
  if (const Distribution* prior = setting.priors.of(axis.name)) places.push_back(prior->typical_value());
  // The more curves gain volume toward an end, the closer to it their mass lies.
  for (const double end : {low, high}) {
    if (std::isfinite(end)) places.push_back(std::lerp(end, fitted, 1e-4));
  }
  if (!is_bounded) std::ranges::copy(even_places(setting, at, count), std::back_inserter(places));
  const auto part = [](std::size_t number, std::size_t of) {
    return (static_cast<double>(number) + 0.5) / static_cast<double>(of);
  };
  for (std::size_t number = 0; is_bounded && number < count; ++number)
    places.push_back(grid::value_along(axis, part(number, count)));
  const std::size_t sizes = is_bounded && axis.log ? 0 : std::clamp<std::size_t>(count / 2, 32, 128);
  for (std::size_t number = 0; number < sizes; ++number) {
    const double size = fitted * std::pow(10, decades * (2 * part(number, sizes) - 1));
    places.insert(places.end(), {size, -size});
  }
  std::erase_if(places, [&](double place) { return place != fitted && !(place > low && place < high); });
  std::ranges::sort(places);
  places.erase(std::ranges::unique(places).begin(), places.end());
  return places;
}

}  // namespace

Box::Box(const SharedDraws& draws) {
  for (const std::vector<double>& own : draws) ends.emplace_back(std::ranges::min(own), std::ranges::max(own));
}

bool Box::holds(const double* values) const {
  for (std::size_t at = 0; at < ends.size(); ++at) {
    if (values[at] < ends[at].first || values[at] > ends[at].second) return false;
  }
  return true;
}

SharedModes::SharedModes(const Setting& setting, const Values& of_one_curve, std::size_t points,
                         const RoughMassAt& mass_at)
    : setting_(setting),
      of_one_curve_(of_one_curve),
      fitted_(shared_part(setting, of_one_curve)),
      points_(points),
      scans_(fitted_.size()) {
  const auto is_sigma = [&](int at) { return std::ranges::count(setting.sigmas, at) > 0; };
  points_ /= std::max<std::size_t>(setting.shared.size() - std::ranges::count_if(setting.shared, is_sigma), 1);
  const SharedProfile profile(setting, fitted_, mass_at);
  for (int own = 0; own < std::ssize(fitted_); ++own) {
    if (!is_sigma(setting.shared[own])) scans_[own] = scan(own, profile);
  }
  for (const SharedRival& rival : setting.shared_rivals) {
    Start& start = rivals_.emplace_back(Start{fitted_, 0});
    for (int own = 0; own < std::ssize(fitted_); ++own) {
      const std::string& name = setting.axes[setting.shared[own]].name;
      if (rival.values.contains(name)) start.values[own] = rival.values.at(name);
      if (name == rival.name) start.parting = own;
    }
  }
}

// If the fit's image is barred or out of range, what lies just past the draws may still have one that is not.
void SharedModes::add_images(const std::vector<CopyRanking::Copy>& copies, const SharedDraws& draws,
                             const Allows& allows, const RoughMassAt& mass_at) {
  constexpr double beyond = 1.1;
  const Folding& folding = setting_.folding;
  Values means;
  for (const std::vector<double>& own : draws)
    means.push_back(std::reduce(own.begin(), own.end()) / static_cast<double>(own.size()));
  std::vector<Values> points{of_one_curve_};
  for (const std::vector<double>& own : draws) {
    for (const auto end : {std::ranges::min_element(own), std::ranges::max_element(own)}) {
      Values& point = points.emplace_back(of_one_curve_);
      for (std::size_t at = 0; at < draws.size(); ++at)
        point[setting_.shared[at]] = std::lerp(means[at], draws[at][end - own.begin()], beyond);
    }
  }
  const auto add = [&](const Move& move, std::vector<Values> images) {
    const Values moved = shared_part(setting_, folding.applied(move, of_one_curve_));
    const auto parting = std::ranges::mismatch(moved, fitted_).in1;
    for (const Values& point : points) images.push_back(folding.applied(move, point));
    const auto found = std::ranges::find_if(images, [&](const Values& image) {
      return folding.is_in_range(image, setting_.shared) && allows(shared_part(setting_, image));
    });
    if (parting != moved.end() && found != images.end())
      rivals_.push_back({shared_part(setting_, *found), static_cast<int>(parting - moved.begin()), -1, move});
  };
  for (const CopyRanking::Copy& copy : hopeful_among(copies, mass_at)) add(copy.move, {copy.start});
  for (const Move& move : folding.partial_moves(setting_.shared, {})) add(move, {});
}

// The ranking takes the fit's errors to be normal, and a curve's rough mass may be that of a poor mode. So a copy is
// passed over only if both put it far behind.
std::vector<CopyRanking::Copy> SharedModes::hopeful_among(const std::vector<CopyRanking::Copy>& copies,
                                                          const RoughMassAt& mass_at) const {
  constexpr double hopeless = 25;
  if (copies.size() == 1) return copies;
  std::vector<RoughMass> masses;
  for (const CopyRanking::Copy& copy : copies | std::views::take(CopyRanking::many))
    masses.push_back(mass_at(shared_part(setting_, copy.start)));
  const double least = std::ranges::min(masses, {}, &RoughMass::cost).cost;
  std::vector<CopyRanking::Copy> hopeful;
  for (std::size_t at = 0; at < masses.size(); ++at) {
    if (copies[at].cost < hopeless || masses[at].cost - masses[at].doubt < least + hopeless)
      hopeful.push_back(copies[at]);
  }
  return hopeful;
}

void SharedModes::add_combinations(const Canonicaliser& canonicaliser, const Allows& allows,
                                   const RoughMassAt& mass_at) {
  // More than can have runs, so that too many are seen to be so.
  constexpr std::size_t most = 64;
  constexpr double slight = 16;
  const auto is_spread = [&](int axis) { return !even_places(setting_, axis, 1).empty(); };
  if (std::ranges::count_if(setting_.shared, is_spread) < 2) return;
  const auto start_at = [&](const Values& shared, int parting) {
    Values all = of_one_curve_;
    for (std::size_t at = 0; at < shared.size(); ++at) all[setting_.shared[at]] = shared[at];
    Move move = canonicaliser.move_of(all).value_or(Move());
    return Start{shared_part(setting_, setting_.folding.applied(move, all)), parting, -1, move};
  };
  struct Combination {
    Values values;
    double cost;
    int parting;
  };
  const SharedProfile profile(setting_, fitted_, mass_at);
  const double fitted_cost = profile.at_fit().cost;
  if (!std::isfinite(fitted_cost)) return;
  std::vector<Combination> all{{fitted_, 0, -1}};
  for (int own = 0; own < std::ssize(fitted_); ++own) {
    if (!is_spread(setting_.shared[own])) continue;
    const Scan points = scan(own, profile);
    const double error = 1 / std::sqrt(profile.at_fit().information[entry(own, own)]);
    const std::vector<Combination> before = all;
    for (const Point* minimum : other_minima(points, fitted_[own], error)) {
      if (minimum->start.escaped >= 0 || !allows(start_at(minimum->start.values, own).values)) continue;
      for (Combination more : before) {
        for (std::size_t at = 0; at < fitted_.size(); ++at) more.values[at] += minimum->start.values[at] - fitted_[at];
        all.push_back({std::move(more.values), more.cost + minimum->cost - fitted_cost, own});
      }
    }
    std::ranges::stable_sort(all, {}, &Combination::cost);
    all.resize(std::min(all.size(), most));
  }
  for (const auto& [values, cost, parting] : all) {
    Start start = start_at(values, parting);
    const auto is_in_range = [&](int own) {
      return setting_.folding.is_in_range(start.values[own], setting_.shared[own]);
    };
    if (parting >= 0 && cost < all[0].cost + slight && allows(start.values) &&
        std::ranges::all_of(std::views::iota(0, static_cast<int>(values.size())), is_in_range))
      rivals_.push_back(std::move(start));
  }
}

// The more curves, the narrower their modes, so the points close in on each minimum that could count.
SharedModes::Scan SharedModes::scan(int parameter, const SharedProfile& profile) const {
  constexpr int most_halvings = 16;
  const int axis = setting_.shared[parameter];
  Values places = places_along(setting_, axis, fitted_[parameter], std::max(points_, least_points(setting_, axis)));
  const std::size_t most_points = 2 * places.size() + 64;
  Scan scan;
  for (int halving = 0; !places.empty() && halving <= most_halvings && scan.size() < most_points; ++halving) {
    for (const double place : places) {
      RoughMass best = profile.at(parameter, place);
      const bool is_excluded = best.escaped >= 0 && best.density_cost > profile.at_fit().density_cost + excluding_cost;
      scan.push_back({place, best.cost, best.doubt, is_excluded, {std::move(best.values), parameter, best.escaped}});
    }
    std::ranges::sort(scan, {}, &Point::value);
    places = places_near_minima(scan, profile.at_fit().cost);
  }
  drop_excluded_minima(scan);
  weigh(scan, setting_.axes[axis].log);
  return scan;
}

// Those that a ridge parts from the fit, and from any lower one.
std::vector<const SharedModes::Point*> SharedModes::other_minima(const Scan& scan, double fitted, double error) {
  constexpr double ridge = 6;
  constexpr double far_errors = 6;
  std::vector<const Point*> minima;
  for (auto at = scan.begin(); at != scan.end(); ++at) {
    const auto is_parted = [&](auto from, const auto& end) {
      from = std::find_if(from, end, [&](const Point& point) {
        return point.value == fitted || point.cost < at->cost || point.cost > at->cost + ridge;
      });
      return from == end || from->cost > at->cost + ridge;
    };
    if (std::isfinite(at->cost) && is_parted(at, scan.end()) && is_parted(std::reverse_iterator(at), scan.rend()))
      minima.push_back(&*at);
  }
  // A curve whose descent stalls at one point makes a ridge where there is none.
  std::ranges::stable_sort(minima, {}, &Point::cost);
  Values kept{fitted};
  std::vector<const Point*> apart;
  for (const Point* minimum : minima) {
    const auto is_near = [&](double value) { return std::abs(minimum->value - value) < far_errors * error; };
    if (std::isfinite(error) && std::ranges::any_of(kept, is_near)) continue;
    kept.push_back(minimum->value);
    apart.push_back(minimum);
  }
  return apart;
}

void SharedModes::weigh(Scan& scan, bool is_logarithmic) {
  const double least = std::ranges::min(scan, {}, &Point::cost).cost;
  if (!std::isfinite(least)) return;
  const auto mass_of = [&](std::size_t at, double allowance) {
    const double low = scan[at - (at > 0 ? 1 : 0)].value;
    const double high = scan[std::min(at + 1, scan.size() - 1)].value;
    const double width = is_logarithmic ? std::abs(std::log(high / low)) : high - low;
    return width * std::exp(std::min(least - scan[at].cost + allowance, 0.0) / 2);
  };
  for (std::size_t at = 0; at < scan.size(); ++at) {
    Point& point = scan[at];
    point.mass = point.most_mass = mass_of(at, 0);
    const auto rises_to = [&](std::size_t from, std::size_t to) { return scan[to].cost > scan[from].cost; };
    if ((at > 0 && !rises_to(at, at - 1)) || (at + 1 < scan.size() && !rises_to(at, at + 1))) continue;
    point.most_mass = mass_of(at, point.doubt);
    for (std::size_t low = at; low > 0 && rises_to(low, low - 1); --low)
      point.most_mass += mass_of(low - 1, point.doubt) - mass_of(low - 1, 0);
    for (std::size_t high = at; high + 1 < scan.size() && rises_to(high, high + 1); ++high)
      point.most_mass += mass_of(high + 1, point.doubt) - mass_of(high + 1, 0);
  }
}

// With the slopes that lead down to them.
void SharedModes::drop_excluded_minima(Scan& scan) {
  const auto spread = [](auto&& points) {
    for (auto at = points.begin(); at + 1 < points.end(); ++at)
      at[1].is_excluded = at[1].is_excluded || (at->is_excluded && at[1].cost >= at->cost && std::isfinite(at->cost));
  };
  spread(scan);
  spread(scan | std::views::reverse);
  for (Point& point : scan) point.cost = point.is_excluded ? INFINITY : point.cost;
}

std::vector<double> SharedModes::places_near_minima(const Scan& scan, double fitted_cost) {
  // Two standard errors, squared.
  constexpr double resolved = 4;
  constexpr double hopeless = 40;
  std::vector<double> places;
  for (std::size_t at = 1; at + 1 < scan.size(); ++at) {
    const Point& middle = scan[at];
    const std::array rises{scan[at - 1].cost - middle.cost, scan[at + 1].cost - middle.cost};
    const std::array gaps{middle.value - scan[at - 1].value, scan[at + 1].value - middle.value};
    // A convex cost falls no faster on one side than it rises on the other.
    const double fall = std::max(rises[0] * gaps[1] / gaps[0], rises[1] * gaps[0] / gaps[1]);
    if (!(rises[0] > 0 && rises[1] >= 0) || middle.is_excluded ||
        middle.cost - fall > fitted_cost + hopeless + middle.doubt)
      continue;
    if (rises[0] > resolved || rises[1] * gaps[0] / gaps[1] > resolved) places.push_back(middle.value - gaps[0] / 2);
    if (rises[1] > resolved || rises[0] * gaps[1] / gaps[0] > resolved) places.push_back(middle.value + gaps[1] / 2);
  }
  return places;
}

void SharedModes::add_run(SharedDraws draws) {
  const Box box(draws);
  for (int own = 0; own < std::ssize(draws); ++own) {
    std::vector<double>& sorted = draws[own];
    std::ranges::sort(sorted);
    const double gap = usual_gap(sorted);
    Scan& scan = scans_[own];
    // A run that is far from the fit in another parameter says nothing of this scan.
    const bool is_on_scan = !last_ || last_->parting == own;
    for (std::size_t at = 0; is_on_scan && at < scan.size(); ++at) {
      const double low = std::min(scan[at - (at > 0 ? 1 : 0)].value, scan[at].value - gap);
      const double high = std::max(scan[std::min(at + 1, scan.size() - 1)].value, scan[at].value + gap);
      scan[at].is_seen = scan[at].is_seen || has_any_between(sorted, low, high);
    }
    std::erase_if(rivals_, [&](const Start& rival) {
      return rival.parting == own && box.holds(rival.values.data()) &&
             has_any_between(sorted, rival.values[own] - gap, rival.values[own] + gap);
    });
  }
  if (last_) pass_over_slopes(*last_);
}

// If the chains left their start for good, the scan was wrong about it, and about the slopes that lead up to it.
void SharedModes::pass_over_slopes(const Start& start) {
  Scan& scan = scans_[start.parting];
  const auto found = std::ranges::find(scan, start.values[start.parting], &Point::value);
  if (found == scan.end() || std::exchange(found->is_seen, true)) return;
  for (auto at = found; at + 1 != scan.end() && at[1].mass <= at->mass; ++at) at[1].is_seen = true;
  for (auto at = found; at != scan.begin() && at[-1].mass <= at->mass; --at) at[-1].is_seen = true;
}

std::optional<SharedModes::Start> SharedModes::next_start() {
  if (!rivals_.empty()) {
    last_ = rivals_.front();
    rivals_.erase(rivals_.begin());
    return last_;
  }
  const auto unseen_mass = [](const Point& point) { return point.is_seen ? 0 : point.most_mass; };
  for (int own = 0; own < std::ssize(scans_); ++own) {
    double all = 0;
    double unseen = 0;
    for (const Point& point : scans_[own]) {
      all += point.mass;
      unseen += unseen_mass(point);
    }
    if (!(unseen > most_unseen * all)) continue;
    last_ = std::ranges::max(scans_[own], {}, unseen_mass).start;
    return last_;
  }
  return std::nullopt;
}

}  // namespace kernfit::fitting::sampling
