#include "fit/many/misfits.hpp"

#include <algorithm>
#include <set>

#include "fit/many/maps.hpp"
#include "fit/many/sample_fitter.hpp"
#include "linalg/views.hpp"

namespace kernfit::fitting::many {
namespace {

using Trial = SampleFitter::Trial;

class CostMap {
 public:
  explicit CostMap(const FitMaps& maps)
      : view_(maps.cost.gpu == on_host ? maps.cost : copy_.emplace(maps.cost).view()) {}

  std::size_t size() const { return linalg::element_count(view_.shape); }
  double operator[](std::size_t curve) const { return entry_of(view_, curve); }

 private:
  std::optional<Array> copy_;
  ConstView view_;
};

// How many curves have no cost, and the sum of the others'.
std::pair<std::size_t, double> total_of(const FitMaps& maps) {
  const CostMap costs(maps);
  std::pair<std::size_t, double> total;
  for (std::size_t curve = 0, count = costs.size(); curve < count; ++curve) {
    const double cost = costs[curve];
    total.first += std::isfinite(cost) ? 0 : 1;
    total.second += std::isfinite(cost) ? cost : 0;
  }
  return total;
}

struct Misfits {
  // The worst first.
  std::vector<std::size_t> worst;
  // Of all the curves that stand out.
  std::size_t rows = 0;
};

// Those whose cost is more than the usual noise gives any curve of so many.
Misfits find_misfits(const CurveSource& source, const CostMap& costs, double least_variance, double own_parameters) {
  constexpr std::size_t most_kept = 16;
  const auto freedom_of = [&](std::size_t curve) {
    return std::max(static_cast<double>(source.rows_of(curve)) - own_parameters, 1.0);
  };
  std::vector<double> variances;
  for (const std::size_t curve : source.pick(curves_for_sample)) {
    if (std::isfinite(costs[curve])) variances.push_back(costs[curve] / freedom_of(curve));
  }
  std::ranges::sort(variances);
  const double usual = std::max(variances.empty() ? 0 : variances[(variances.size() - 1) / 2], least_variance);
  // For Laurent and Massart's bound on the tail of a chi-square.
  const double log_odds = std::log(100.0 * static_cast<double>(source.count()));
  Misfits found;
  std::set<std::pair<double, std::size_t>, std::greater<>> highest;
  for (std::size_t curve = 0, count = costs.size(); curve < count; ++curve) {
    const double freedom = freedom_of(curve);
    const double excess = costs[curve] - usual * freedom;
    if (!(excess > 2 * usual * (std::sqrt(freedom * log_odds) + log_odds))) continue;
    found.rows += source.rows_of(curve);
    highest.emplace(excess, curve);
    if (highest.size() > most_kept) highest.erase(std::prev(highest.end()));
  }
  for (const auto& [excess, curve] : highest) found.worst.push_back(curve);
  return found;
}

Values values_of(const FitMaps& maps, const std::vector<Axis>& axes, std::size_t curve) {
  Values values;
  for (const FitMaps::Parameter& parameter : maps.parameters) {
    const ConstView& map = parameter.value;
    const Array entry(
        ConstView{static_cast<const char*>(map.data) + curve * size_of(map.type), map.type, {1}, {}, map.gpu});
    const double value = entry_of(entry.view(), 0);
    // A map in f32 rounds a listed value.
    const Values& listed = axes[values.size()].values;
    values.push_back(listed.empty() ? value
                                    : std::ranges::min(listed, {}, [&](double own) { return std::abs(own - value); }));
  }
  return values;
}

// What a sample's cost rises by from one set of shared values to another.
struct Rise {
  Rise(const SampleFitter& fitter, const Values& from, const Values& to, const std::vector<int>& open) {
    const std::vector<Trial> ends = fitter.settled({{from}, {to}}, open);
    cost = ends[1].lost > ends[0].lost ? INFINITY : ends[1].cost - ends[0].cost;
    unit = fitter.unit_rise(std::min(ends[0].cost, ends[1].cost));
    luck = fitter.luck() * unit;
    rows = static_cast<double>(fitter.sample().rows());
  }

  double cost;
  double unit;
  double luck;
  double rows;
};

}  // namespace

std::optional<Sharing> sharing_for_misfits(Gain wanted, const CurveSource& source, const FitMaps& maps,
                                           const std::vector<Axis>& axes, const std::vector<int>& open, Team& team) {
  const Misfits misfits = find_misfits(source, CostMap(maps), is_for_counts(source.loss()) ? 1 : 0,
                                       static_cast<double>(axes.size() - open.size()));
  if (misfits.worst.empty()) return std::nullopt;
  std::vector<std::size_t> picks = misfits.worst;
  std::ranges::copy_if(source.pick(curves_for_sample), std::back_inserter(picks),
                       [&](std::size_t curve) { return std::ranges::count(misfits.worst, curve) == 0; });
  const auto [problem, groups] = source.gather(picks);
  GroupRows members;
  for (std::size_t at = 0; at < misfits.worst.size(); ++at) members.push_back(thinned({groups[at], groups[at + 1]}));
  const GroupRows others = choose_sample(problem, {groups.begin() + std::ssize(members), groups.end()}, source.rows());
  const SampleFitter worst(problem, members, axes, open, team);
  const Sharing searched = search_sample_of(worst, open, team);

  // The others have their say in the parameters that they hold.
  members.insert(members.end(), others.begin(), others.end());
  const SampleFitter both(problem, std::move(members), axes, open, team);
  const Values fitted = values_of(maps, axes, misfits.worst[0]);
  Values start = fitted;
  for (const int at : open) start[at] = searched.held[at].values[0];
  std::vector<Trial> ends = both.settled({{fitted}, {start}}, {});
  if (!std::isfinite(ends[1].cost)) return std::nullopt;

  const Rise own(worst, fitted, ends[1].values, open);
  if (!(-own.cost > own.luck)) return std::nullopt;
  if (!others.empty()) {
    const Rise rest(SampleFitter(problem, others, axes, open, team), fitted, ends[1].values, open);
    // Within the fitted minimum the passes have already struck the balance, so only another gets the benefit of the
    // doubt.
    const bool is_another = ends[0].cost - ends[1].cost > about_as_good * own.unit;
    const double loss = rest.cost + (wanted == Gain::sure ? rest.luck
                                     : is_another         ? -rest.luck
                                                          : about_as_good * rest.unit);
    // A sample favours curves with signal, so it can overstate their loss by this factor.
    const double bias = wanted == Gain::sure ? 1 : 2.5;
    if (loss / rest.rows * static_cast<double>(source.rows() - misfits.rows) >
        -bias * own.cost / own.rows * static_cast<double>(misfits.rows))
      return std::nullopt;
  }
  Sharing sharing = scan_sample_of(both, open, {ends[0].values, ends[1].values}, team);
  if (wanted == Gain::sure && sharing.is_in_doubt) return std::nullopt;
  sharing.starts = searched.starts;
  sharing.hits = std::max(sharing.hits, searched.hits);
  return sharing;
}

bool fits_better(const FitMaps& maps, const FitMaps& other) { return total_of(maps) < total_of(other); }

bool fits_far_better(const CurveSource& source, const FitMaps& maps, const FitMaps& other) {
  const auto [lost, cost] = total_of(maps);
  const auto [other_lost, other_cost] = total_of(other);
  const std::size_t fitted = linalg::element_count(maps.cost.shape) - lost;
  const std::size_t unknowns = fitted * maps.parameters.size();
  const double rows =
      static_cast<double>(source.rows()) * static_cast<double>(fitted) / static_cast<double>(source.count());
  const double unit = cost / std::max(rows - static_cast<double>(unknowns), 1.0);
  return lost <= other_lost && other_cost - cost > luck_of(unknowns) * unit;
}

}  // namespace kernfit::fitting::many
