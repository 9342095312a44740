#include "fit/search/grid/screen/screening.hpp"

#include <algorithm>
#include <deque>
#include <numeric>

namespace kernfit::fitting {
namespace {

// Short enough for progress and Ctrl-C, and long enough to hide a launch.
constexpr double stretch_seconds = 0.08;
constexpr double fastest_growth = 16;
// A greater cost may overflow while it is added up in f32.
constexpr double largest_f32_cost = 1e37;
// A pass that fails its check leaves better leaders, and so a truer margin, for the next.
constexpr int most_passes = 3;

// Near the golden section, which spreads any run of turns evenly.
Scatter scatter(u32 items) {
  auto step = static_cast<u32>(0.6180339887 * items) + 1;
  while (std::gcd(step, items) != 1) ++step;
  return {items, step};
}

// Turns of a block that are still to be screened.
struct Pending {
  u32 first;
  u32 count;
  // The first time, a stretch with too many hits is only put off: the threshold will have fallen by the end.
  bool was_put_off = false;
};

void put_off(std::deque<Pending>& queue, u32 first, u32 count) {
  Pending& last = queue.back();
  if (last.was_put_off && last.first + last.count == first) {
    last.count += count;
  } else {
    queue.push_back({first, count, true});
  }
}

}  // namespace

Screening::Screening(const Problem& ordered, const Grid& grid, const Probes& probes, const FitOptions& options,
                     const Device& device, Leaders& leaders, std::function<void()> on_progress)
    : ordered_(ordered),
      grid_(grid),
      probes_(probes),
      options_(options),
      device_(device),
      leaders_(leaders),
      on_progress_(std::move(on_progress)),
      most_hits_(most_item_points + 8 * leaders.top()),
      plan_(plan_sweep(ordered, grid, device.gpu ? gpu_traits : cpu_traits)),
      pace_(plan_, options, device),
      allows_f32_(options.precision != Precision::f64) {}

bool Screening::screen(const grid::Box& piece) {
  piece_ = piece;
  piece_start_ = busy_seconds();
  if (passes_ >= most_passes) score_box(piece);
  const bool is_done = passes_ >= most_passes || screen_block(Block(plan_, grid_, ordered_.columns, piece));
  points_in_hand_ = 0;
  if (!is_done) return false;
  pace_.record(piece, busy_seconds() - piece_start_);
  screened_.push_back(piece);
  points_done_ += piece.points();
  return true;
}

bool Screening::is_overdue(double seconds) const {
  const auto points = static_cast<double>(piece_.points());
  return points > 1 && points_in_hand_ < points / 2 && busy_seconds() - piece_start_ > seconds;
}

void Screening::give_up_piece() {
  const double fraction = std::exchange(points_in_hand_, 0) / static_cast<double>(piece_.points());
  pace_.forget();
  pace_.record(piece_, (busy_seconds() - piece_start_) / std::max(fraction, 1e-3));
}

bool Screening::margin_holds(Tier& tier) {
  return tier.lowest_limit == INFINITY || gauge(tier).needed().widen(leaders_.threshold()) <= tier.lowest_limit;
}

bool Screening::is_sound() {
  return leaders_.best().size() == grid_.size() || (margin_holds(single_) && margin_holds(double_));
}

std::vector<grid::Box> Screening::retract(bool ends_pass) {
  allows_f32_ &= margin_holds(single_);
  single_.lowest_limit = double_.lowest_limit = INFINITY;
  passes_ += ends_pass ? 1 : 0;
  points_done_ = 0;
  return std::exchange(screened_, {});
}

std::optional<Precision> Screening::precision() const {
  if (!single_.screen) return double_.screen ? std::optional(Precision::f64) : std::nullopt;
  return double_.screen ? Precision::mixed : Precision::f32;
}

bool Screening::screen_block(const Block& block) {
  single_.loaded = double_.loaded = nullptr;
  const bool is_tame = allows_f32_ && block.is_tame();
  const bool may_use_f32 = allows_f32_ && (is_tame || options_.precision == Precision::f32);
  if (may_use_f32 && !is_tame && warnings_.empty()) {
    warnings_.emplace_back(
        "in this box the model may overflow f32, or meet a pole or a jump, so --precision f32 could miss a grid "
        "point. --precision auto avoids that.");
  }
  Tier* tier = &ready(may_use_f32 ? single_ : double_, block);
  const Scatter order = scatter(workload_.items);
  const double item_points = static_cast<double>(block.lines()) * block.positions() / order.items;
  // A stretch keeps its points, not its turns: a long one would run to its end on a threshold that it has outdated.
  turns_ *= std::min(std::exchange(item_points_, item_points) / item_points, fastest_growth);
  turns_ = std::max<double>(turns_, workload_.width);

  if (screened_.empty() && workload_.scouted > 0) scout(*tier, block, order);
  std::deque<Pending> queue{{0, order.items}};
  while (!queue.empty()) {
    Pending& next = queue.front();
    const auto turns = static_cast<u32>(std::min<double>(turns_, next.count));
    const double threshold = leaders_.threshold();
    const Stopwatch clock;
    const Outcome outcome =
        screen_stretch(*tier, block, {order, next.first, turns}, turns * item_points, next.was_put_off);
    if (outcome == Outcome::distrusted) return allows_f32_ = false;
    if (outcome != Outcome::done && next.was_put_off) {
      const bool has_fallen = gauge(*tier).generous().widen(leaders_.threshold()) < threshold;
      if (!has_fallen && tier == &double_) turns_ = std::max(1U, turns / 4);
      if (!has_fallen) tier = &ready(double_, block);
      on_progress_();
      continue;
    }
    if (outcome == Outcome::done) points_in_hand_ += turns * item_points;
    if (outcome != Outcome::done) put_off(queue, next.first, turns);
    next.first += turns;
    next.count -= turns;
    if (next.count == 0) queue.pop_front();
    // A stretch that ended early says nothing of the pace.
    const double growth = outcome == Outcome::done ? std::min(stretch_seconds / clock.seconds(), fastest_growth) : 1;
    if (growth < 1 || turns == static_cast<u32>(turns_)) turns_ = std::max<double>(turns * growth, workload_.width);
    on_progress_();
  }
  return true;
}

void Screening::scout(const Tier& tier, const Block& block, Scatter order) {
  tier.screen->run({order, 0, workload_.scouted, leaders_.threshold(), true, most_hits_, true}, hits_);
  const auto taken = hits_.begin() + std::min<std::ptrdiff_t>(leaders_.top(), std::ssize(hits_));
  std::ranges::nth_element(hits_, taken, {}, &Hit::cost);
  leaders_.offer(block.indices_of({hits_.begin(), taken}));
}

Screening::Outcome Screening::screen_stretch(Tier& tier, const Block& block, Stretch stretch, double points,
                                             bool is_last_chance) {
  const bool is_single = &tier == &single_;
  const bool takes_all = is_last_chance && !is_single;
  const auto current_limit = [&] {
    const double limit = gauge(tier).generous().widen(leaders_.threshold());
    return is_single ? std::min(limit, largest_f32_cost) : limit;
  };
  // Reading a hit takes as long as screening thousands of points.
  const double room = std::max(points / 16384, 2048.0) + 8.0 * leaders_.top();
  stretch.room = takes_all ? most_hits_ : static_cast<u32>(std::min<double>(room, most_hits_));
  stretch.limit = current_limit();
  stretch.prunes = options_.prune;
  const bool has_all = tier.screen->run(stretch, hits_);

  // The likeliest go first, which usually lowers the limit below all the rest.
  const auto affordable =
      static_cast<std::size_t>(std::clamp(1e8 / ordered_.effort(), 32.0, 2048.0)) + 2 * leaders_.top();
  double limit = stretch.limit;
  for (std::size_t batch = leaders_.top(); !hits_.empty(); batch = affordable) {
    if (batch != leaders_.top() && (!has_all || (hits_.size() > affordable && !takes_all)))
      return Outcome::too_many_hits;
    const auto taken = hits_.end() - static_cast<std::ptrdiff_t>(std::min(batch, hits_.size()));
    std::ranges::nth_element(hits_, taken, std::greater(), &Hit::cost);
    const bool agrees = score(tier, block, {taken, hits_.end()});
    if (is_single && !agrees) return Outcome::distrusted;
    hits_.erase(taken, hits_.end());
    limit = std::min(limit, current_limit());
    std::erase_if(hits_, [&](const Hit& hit) { return hit.cost > limit; });
    if (takes_all) on_progress_();
  }
  if (!has_all) return Outcome::too_many_hits;
  tier.lowest_limit = std::min(tier.lowest_limit, limit);
  return Outcome::done;
}

// Returns whether the screen's costs agree with the scorer's, to within the margin.
bool Screening::score(Tier& tier, const Block& block, std::span<const Hit> hits) {
  const Margin before = gauge(tier).generous();
  const std::vector<double> costs = leaders_.offer(block.indices_of(hits));
  const Margin after = gauge(tier).generous();
  for (std::size_t at = 0; at < hits.size(); ++at) {
    const auto [low, high] = std::minmax(costs[at], hits[at].cost);
    if (high > std::max(before.widen(low), after.widen(low))) return false;
  }
  return true;
}

MarginGauge& Screening::gauge(Tier& tier) {
  if (!tier.gauge) tier.gauge = std::make_unique<MarginGauge>(plan_, probes_, ordered_.rows(), tier.precision);
  if (tier.measured_at != leaders_.threshold() || std::isinf(tier.measured_at)) tier.gauge->measure_at(leaders_.best());
  tier.measured_at = leaders_.threshold();
  return *tier.gauge;
}

Screening::Tier& Screening::ready(Tier& tier, const Block& block) {
  if (!tier.screen) {
    const Stopwatch clock;
    tier.screen = device_.gpu ? make_gpu_screen(plan_, tier.precision, *device_.gpu, most_hits_)
                              : make_cpu_screen(plan_, tier.precision, device_.threads);
    compile_seconds_ += clock.seconds();
  }
  if (tier.loaded != &block) workload_ = tier.screen->load(block);
  tier.loaded = &block;
  return tier;
}

// The last resort, for a formula whose value is mostly rounding noise even in f64.
void Screening::score_box(const grid::Box& box) {
  const auto batch = static_cast<u64>(std::max(1e8 / ordered_.effort(), 32.0));
  for (u64 first = 0; first < box.points(); first += batch) {
    std::vector<u64> indices(std::min(batch, box.points() - first));
    for (u64 at = 0; at < indices.size(); ++at) indices[at] = grid::index_within(grid_, box, first + at);
    leaders_.offer(indices);
    points_in_hand_ += static_cast<double>(indices.size());
    on_progress_();
  }
}

}  // namespace kernfit::fitting
