#include "fit/many/pools.hpp"

#include <map>
#include <optional>

#include "core/random.hpp"
#include "core/require.hpp"
#include "fit/search/grid/resolution.hpp"
#include "fit/search/multi_start.hpp"

namespace kernfit::fitting::many {
namespace {

constexpr std::size_t rows_for_scales = 1000;

double height_of(std::span<const double> values) {
  const auto [least, most] = std::ranges::minmax(values);
  return least == 0 && most == 0 ? 1 : std::max(-least, most);
}

}  // namespace

PoolMaker::PoolMaker(const batch::Plan& plan, const Structure& structure, bool is_small)
    : plan_(plan),
      structure_(structure),
      scales_(plan.problem(), plan.space(), structure),
      size_(structure.drawn.empty() ? 64
            : is_small              ? 256
                                    : 8192) {
  if (plan.polishes() && !plan.groups().empty()) classify_groups();
  if (plan.polishes() && plan.groups().empty()) class_rows_ = {plan.problem().spread_rows(rows_for_scales)};
  if (!is_small) lay_grid();
}

void PoolMaker::classify_groups() {
  const formula::Columns& columns = plan_.problem().columns;
  const std::vector<u64>& starts = plan_.groups();
  std::map<std::vector<double>, u32> numbers;
  std::vector<double> key;
  for (std::size_t group = 0; group + 1 < starts.size(); ++group) {
    const auto own = [&](std::size_t column) {
      return std::span(columns[column]).subspan(starts[group], starts[group + 1] - starts[group]);
    };
    if (own(0).empty()) {
      classes_.push_back(0);
      continue;
    }
    // The response to two decades, and each column's span to a factor of 2 and its place to a span.
    key = {std::round(std::log10(height_of(own(batch::response_column))) / 2)};
    // The points of a simulation, which come last, differ for every group.
    const std::size_t end = columns.size() - (plan_.problem().dynamics ? 1 : 0);
    for (std::size_t column = batch::sigma_column + 1; column < end; ++column) {
      const auto [least, most] = std::ranges::minmax(own(column));
      const double octave = std::round(std::log2(most > least ? most - least : std::abs(most)));
      for (const double part : {octave, std::round(least / std::exp2(octave))})
        key.push_back(std::isfinite(part) ? part : 0);
    }
    const auto [entry, is_new] = numbers.try_emplace(key, static_cast<u32>(numbers.size()));
    classes_.push_back(entry->second);
    if (is_new) class_rows_.emplace_back();
    std::vector<std::size_t>& rows = class_rows_[entry->second];
    const std::size_t stride = divide_up(own(0).size(), rows_for_scales);
    for (std::size_t row = starts[group]; row < starts[group + 1] && (is_new || rows.size() < rows_for_scales);
         row += stride)
      rows.push_back(row);
  }
  size_ = static_cast<u32>(std::clamp<std::size_t>((1 << 21) / class_rows_.size(), 64, size_));
}

void PoolMaker::lay_grid() {
  // About five to the width of a basin.
  constexpr double points_per_change = 1.5;
  constexpr double most_numbers = 1 << 27;
  const Space& space = plan_.space();
  std::vector<int> axes(plan_.order().begin() + plan_.form().linear, plan_.order().end());
  const auto past_free = axes.begin() + plan_.form().free - plan_.form().linear;
  std::sort(axes.begin(), past_free);
  axes.erase(past_free, past_free + plan_.form().shared);
  if ((axes.empty() && plan_.form().shared > 0) || plan_.problem().dynamics) return;
  if (!std::ranges::all_of(axes, [&](int at) { return space.is_bounded(at); })) return;
  const std::vector<double> variation = measure_variation(plan_.problem(), space);
  std::vector<double> wishes;
  for (const int at : axes) {
    grid_axes_.push_back(space.axes[at]);
    grid_slots_.push_back(std::ranges::find(plan_.order(), at) - plan_.order().begin());
    wishes.push_back(points_per_change * variation[at]);
  }
  grid_axes_ = with_counts(std::move(grid_axes_), wishes, plan_.polishes() ? size_ / 8 : 20'000);
  if (plan_.polishes()) return;
  const auto points = static_cast<double>(Grid(grid_axes_).size());
  const double most_points = most_numbers / plan_.form().parameters;
  require<OptionError>(points <= most_points,
                       "each curve would be matched against {:.3g} grid points, and the most for these is {:.3g}. Give "
                       "smaller counts, or none.",
                       points, most_points);
  size_ = static_cast<u32>(points);
}

void PoolMaker::fill_with_grid(double* points, u32 count) const {
  const Grid grid(grid_axes_);
  for (u32 at = 0; at < std::min<u64>(count, grid.size()); ++at) {
    const Values point = grid.point(grid.size() <= count ? at : random_bits(0, at) % grid.size());
    for (std::size_t axis = 0; axis < point.size(); ++axis)
      points[std::size_t{at} * plan_.form().parameters + grid_slots_[axis]] = point[axis];
  }
}

Prior PoolMaker::prior_of(const Problem& sample, double height) const {
  const DataFacts facts{plan_.groups().empty() ? height : height_of(sample.response()),
                        static_cast<std::size_t>(plan_.mean_samples()) + 1};
  return {sample, plan_.space(), structure_, scales_, facts};
}

batch::Pools PoolMaker::make(double height, int threads) const {
  const std::size_t width = plan_.form().parameters;
  batch::Pools pools{.size = size_, .is_in_order = !plan_.polishes()};
  pools.points.resize(std::max<std::size_t>(class_rows_.size(), 1) * size_ * width);
  if (!plan_.polishes()) fill_with_grid(pools.points.data(), size_);
  // A few large pools are shared out in pieces.
  const std::size_t pieces = divide_up<std::size_t>(size_, 1024);
  parallel_for(threads, class_rows_.size() * pieces, [&](std::size_t job, int) {
    const Problem sample = plan_.problem().with_rows(class_rows_[job / pieces]);
    Prior prior = prior_of(sample, height);
    if (job == 0) pools.bounds = search_bounds(plan_, prior);
    double* const pool = &pools.points[job / pieces * size_ * width];
    for (std::size_t at = job % pieces * size_ / pieces; at < (job % pieces + 1) * size_ / pieces; ++at)
      plan_.to_slots(prior.draw(at), pool + at * width);
    if (job % pieces == 0 && !grid_axes_.empty()) fill_with_grid(pool, size_ / 8);
  });
  return pools;
}

bool PoolMaker::needs_spectra() const {
  constexpr std::size_t least_samples = 300;
  const auto is_frequency = [&](int at) { return structure_.roles[at] == Role::frequency; };
  return plan_.longest_curve() >= least_samples && std::ranges::any_of(structure_.drawn, is_frequency);
}

batch::Pools PoolMaker::make_from_spectra(batch::Batch& batch, std::size_t first_group, std::span<batch::Job> curves,
                                          double height, int threads) const {
  constexpr std::size_t piece = 16;
  const formula::Columns& columns = plan_.problem().columns;
  const std::vector<u64>& groups = plan_.groups();
  const std::size_t rows = plan_.problem().rows();
  const u32 first = curves.front().curve;
  const std::vector<double> stack = groups.empty() ? batch.responses(first, curves.back().curve + 1 - first) : Values();
  const auto spectra_of = [&](std::size_t curve) {
    const std::size_t begin = groups.empty() ? 0 : groups[first_group + curve];
    const std::size_t count = groups.empty() ? rows : groups[first_group + curve + 1] - begin;
    const double* const y =
        groups.empty() ? &stack[(curve - first) * rows] : columns[batch::response_column].data() + begin;
    std::vector<Spectrum> spectra(count > 0 ? columns.size() : 0);
    for (const int at : count > 0 ? scales_.angle_columns() : std::vector<int>())
      spectra[at] = {std::span(columns[at]).subspan(begin, count), std::span(y, count)};
    return spectra;
  };

  const std::size_t width = plan_.form().parameters;
  batch::Pools pools{.size = 128};
  pools.points.resize(curves.size() * pools.size * width);
  parallel_for(threads, divide_up(curves.size(), piece), [&](std::size_t job, int) {
    std::optional<Problem> sample;
    std::optional<Prior> prior;
    u32 shared_pool = 0;
    for (std::size_t at = job * piece; at < std::min(curves.size(), (job + 1) * piece); ++at) {
      if (!prior || curves[at].pool != shared_pool) {
        shared_pool = curves[at].pool;
        prior.emplace(prior_of(sample.emplace(plan_.problem().with_rows(class_rows_[shared_pool / size_])), height));
      }
      prior->use_only(spectra_of(curves[at].curve));
      curves[at].pool = static_cast<u32>(at) * pools.size;
      for (std::size_t draw = 0; draw < pools.size; ++draw)
        plan_.to_slots(prior->draw(draw), &pools.points[(curves[at].pool + draw) * width]);
    }
  });
  return pools;
}

void PoolMaker::add_answers(batch::Pools& pools, const batch::Findings& answers,
                            std::span<const batch::Job> curves) const {
  constexpr std::size_t most_copies = 32;
  const batch::Form& form = plan_.form();
  std::map<u32, std::vector<const double*>> by_pool;
  for (std::size_t at = 0; at < answers.size(); ++at) {
    if (std::isfinite(answers[at].cost)) by_pool[curves[at].pool].push_back(answers[at].values());
  }
  for (const auto& [pool, own] : by_pool) {
    for (std::size_t copy = 0; copy < std::min<std::size_t>(size_ / 3, most_copies * own.size()); ++copy) {
      double* const point = &pools.points[(pool + size_ - 1 - copy) * form.parameters];
      std::copy_n(own[copy % own.size()], form.parameters, point);
      for (int slot = 0; slot < form.free; ++slot) {
        const batch::Bounds<double>& bounds = pools.bounds[slot];
        const double reach =
            structure_.roles[plan_.order()[slot]] == Role::location ? bounds.span / 8 : std::abs(point[slot]);
        point[slot] =
            std::clamp(point[slot] + reach * (random_fraction(copy, slot) - 0.5) / 2, bounds.low, bounds.high);
      }
    }
  }
}

}  // namespace kernfit::fitting::many
