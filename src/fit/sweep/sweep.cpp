// The devices only screen. Whatever comes within a margin of the k-th best is scored here, and that alone ranks it.
#include "fit/sweep/sweep.hpp"

#include <algorithm>
#include <deque>
#include <numeric>

#include "core/stopwatch.hpp"
#include "fit/sweep/leaders.hpp"
#include "fit/sweep/margin.hpp"
#include "fit/sweep/screen.hpp"
#include "runtime/threads.hpp"

namespace kernfit::fitting {
namespace {

// Short enough for progress and Ctrl-C, and long enough to hide a launch.
constexpr double stretch_seconds = 0.08;
constexpr double fastest_growth = 16;
// A greater cost may overflow while it is added up in f32.
constexpr double largest_f32_cost = 1e37;

struct Interrupted {};

// Near the golden section, which spreads any run of turns evenly.
Scatter scatter(u32 items) {
  auto step = static_cast<u32>(0.6180339887 * items) + 1;
  while (std::gcd(step, items) != 1) ++step;
  return {items, step};
}

// One precision's screen, made when it is first needed.
struct Tier {
  Precision precision;
  std::unique_ptr<Screen> screen;
  std::unique_ptr<MarginGauge> gauge;
  const Block* loaded = nullptr;
  // The threshold at which the gauge last measured.
  double measured_at = NAN;
  // It has turned away nothing that cost less than this.
  double lowest_limit = INFINITY;
};

// Turns of a block that are still to be screened.
struct Pending {
  u32 first;
  u32 count;
  // The first time, a stretch with too many hits is only put off: the threshold will have fallen by the end.
  bool was_put_off = false;
};

class Sweep {
 public:
  Sweep(const Problem& problem, const Grid& grid, const FitOptions& options, const Device& device)
      : problem_(problem),
        grid_(grid),
        options_(options),
        device_(device),
        top_(std::min<u64>(options.top, grid.size())),
        most_hits_(most_item_points + 8 * top_),
        plan_(plan_sweep(problem, grid, device.gpu ? gpu_traits : cpu_traits)),
        probes_(problem, grid),
        ordered_(problem.with_rows(probes_.row_order)),
        leaders_(problem, grid, top_, device.threads),
        allows_f32_(options.precision != Precision::f64) {}

  SweepResult run() {
    std::vector<u64> seeds(std::min<std::size_t>(probes_.points.size(), top_));
    std::ranges::transform(std::span(probes_.points).first(seeds.size()), seeds.begin(), &GridPoint::index);
    leaders_.offer(seeds);
    try {
      // A pass that fails its check leaves better leaders, and so a truer margin, for the next.
      constexpr int most_passes = 3;
      bool is_sound = false;
      for (int pass = 0; pass < most_passes && !is_sound; ++pass) is_sound = screen_grid();
      if (!is_sound) score_grid();
      done_ = static_cast<double>(grid_.size());
    } catch (const Interrupted&) {
      result_.was_interrupted = true;
    }
    const u64 evaluated = result_.was_interrupted ? std::min(static_cast<u64>(done_), u64{grid_.size()}) : grid_.size();
    const Precision precision = !single_.screen ? Precision::f64 : double_.screen ? Precision::mixed : Precision::f32;
    result_.search = {grid_.axes(), grid_.size(), evaluated, leaders_.best(), precision};
    result_.seconds = clock_.seconds() - result_.compile_seconds;
    return std::move(result_);
  }

 private:
  // Returns whether the margins, as measured at the final leaders, show that no better point was turned away.
  bool screen_grid() {
    done_ = 0;
    single_.lowest_limit = double_.lowest_limit = INFINITY;
    for (u64 number = 0; number < count_blocks(plan_, grid_); ++number) {
      if (!screen_block(Block(plan_, grid_, ordered_.columns, number))) return false;
    }
    if (leaders_.best().size() == grid_.size()) return true;
    const auto holds = [&](Tier& tier) {
      return tier.lowest_limit == INFINITY || gauge(tier).needed().widen(leaders_.threshold()) <= tier.lowest_limit;
    };
    allows_f32_ &= holds(single_);
    return holds(single_) && holds(double_);
  }

  bool screen_block(const Block& block) {
    single_.loaded = double_.loaded = nullptr;
    const bool is_tame = allows_f32_ && block.is_tame();
    const bool may_use_f32 = allows_f32_ && (is_tame || options_.precision == Precision::f32);
    if (may_use_f32 && !is_tame && result_.warnings.empty()) {
      result_.warnings.emplace_back(
          "in this box the model may overflow f32, or meet a pole or a jump, so --precision f32 could miss a grid "
          "point. --precision auto avoids that.");
    }
    Tier* tier = &ready(may_use_f32 ? single_ : double_, block);
    const Scatter order = scatter(workload_.items);
    const double item_points = static_cast<double>(block.lines()) * block.positions() / order.items;
    turns_ = std::max<double>(turns_, workload_.width);

    if (done_ == 0 && workload_.scouted > 0) scout(*tier, block, order);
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
        report();
        continue;
      }
      if (outcome == Outcome::done) done_ += turns * item_points;
      if (outcome != Outcome::done) put_off(queue, next.first, turns);
      next.first += turns;
      next.count -= turns;
      if (next.count == 0) queue.pop_front();
      // A stretch that ended early says nothing of the pace.
      const double growth = outcome == Outcome::done ? std::min(stretch_seconds / clock.seconds(), fastest_growth) : 1;
      if (growth < 1 || turns == static_cast<u32>(turns_)) turns_ = std::max<double>(turns * growth, workload_.width);
      report();
    }
    return true;
  }

  void scout(const Tier& tier, const Block& block, Scatter order) {
    tier.screen->run({order, 0, workload_.scouted, leaders_.threshold(), true, most_hits_, true}, hits_);
    const auto taken = hits_.begin() + std::min<std::ptrdiff_t>(top_, std::ssize(hits_));
    std::ranges::nth_element(hits_, taken, {}, &Hit::cost);
    leaders_.offer(block.indices_of({hits_.begin(), taken}));
  }

  static void put_off(std::deque<Pending>& queue, u32 first, u32 count) {
    Pending& last = queue.back();
    if (last.was_put_off && last.first + last.count == first) {
      last.count += count;
    } else {
      queue.push_back({first, count, true});
    }
  }

  enum class Outcome { done, too_many_hits, distrusted };

  Outcome screen_stretch(Tier& tier, const Block& block, Stretch stretch, double points, bool is_last_chance) {
    const bool is_single = &tier == &single_;
    const bool takes_all = is_last_chance && !is_single;
    const auto current_limit = [&] {
      const double limit = gauge(tier).generous().widen(leaders_.threshold());
      return is_single ? std::min(limit, largest_f32_cost) : limit;
    };
    // Reading a hit takes as long as screening thousands of points.
    const double room = std::max(points / 16384, 2048.0) + 8.0 * top_;
    stretch.room = takes_all ? most_hits_ : static_cast<u32>(std::min<double>(room, most_hits_));
    stretch.limit = current_limit();
    stretch.prunes = options_.prune;
    const bool has_all = tier.screen->run(stretch, hits_);

    // The likeliest go first, which usually lowers the limit below all the rest.
    const auto affordable = static_cast<std::size_t>(std::clamp(1e8 / problem_.effort(), 32.0, 2048.0)) + 2 * top_;
    double limit = stretch.limit;
    for (std::size_t batch = top_; !hits_.empty(); batch = affordable) {
      if (batch != top_ && (!has_all || (hits_.size() > affordable && !takes_all))) return Outcome::too_many_hits;
      const auto taken = hits_.end() - static_cast<std::ptrdiff_t>(std::min(batch, hits_.size()));
      std::ranges::nth_element(hits_, taken, std::greater(), &Hit::cost);
      const bool agrees = score(tier, block, {taken, hits_.end()});
      if (is_single && !agrees) return Outcome::distrusted;
      hits_.erase(taken, hits_.end());
      limit = std::min(limit, current_limit());
      std::erase_if(hits_, [&](const Hit& hit) { return hit.cost > limit; });
      if (takes_all) report();
    }
    if (!has_all) return Outcome::too_many_hits;
    tier.lowest_limit = std::min(tier.lowest_limit, limit);
    return Outcome::done;
  }

  // Returns whether the screen's costs agree with the scorer's, to within the margin.
  bool score(Tier& tier, const Block& block, std::span<const Hit> hits) {
    const Margin before = gauge(tier).generous();
    const std::vector<double> costs = leaders_.offer(block.indices_of(hits));
    const Margin after = gauge(tier).generous();
    for (std::size_t at = 0; at < hits.size(); ++at) {
      const auto [low, high] = std::minmax(costs[at], hits[at].cost);
      if (high > std::max(before.widen(low), after.widen(low))) return false;
    }
    return true;
  }

  // The last resort, for a formula whose value is mostly rounding noise even in f64.
  void score_grid() {
    std::vector<u64> indices;
    const auto batch = static_cast<u64>(std::max(1e8 / problem_.effort(), 32.0));
    for (u64 first = 0; first < grid_.size(); first += batch) {
      indices.resize(std::min(batch, grid_.size() - first));
      std::iota(indices.begin(), indices.end(), first);
      leaders_.offer(indices);
      done_ = static_cast<double>(first + indices.size());
      report();
    }
  }

  MarginGauge& gauge(Tier& tier) {
    if (!tier.gauge) tier.gauge = std::make_unique<MarginGauge>(plan_, probes_, problem_.rows(), tier.precision);
    if (tier.measured_at != leaders_.threshold() || std::isinf(tier.measured_at))
      tier.gauge->measure_at(leaders_.best());
    tier.measured_at = leaders_.threshold();
    return *tier.gauge;
  }

  Tier& ready(Tier& tier, const Block& block) {
    if (!tier.screen) {
      const Stopwatch clock;
      tier.screen = device_.gpu ? make_gpu_screen(plan_, tier.precision, *device_.gpu, most_hits_)
                                : make_cpu_screen(plan_, tier.precision, device_.threads);
      result_.compile_seconds += clock.seconds();
    }
    if (tier.loaded != &block) workload_ = tier.screen->load(block);
    tier.loaded = &block;
    return tier;
  }

  void report() const {
    FitProgress progress{done_ / static_cast<double>(grid_.size()), clock_.seconds() - result_.compile_seconds};
    if (!leaders_.best().empty()) progress.cost = leaders_.best().front().cost;
    if (options_.on_progress && !options_.on_progress(progress)) throw Interrupted();
  }

  const Stopwatch clock_;
  const Problem& problem_;
  const Grid& grid_;
  const FitOptions& options_;
  const Device& device_;
  u32 top_;
  u32 most_hits_;
  Plan plan_;
  Probes probes_;
  Problem ordered_;
  Leaders leaders_;
  bool allows_f32_;

  Tier single_{Precision::f32};
  Tier double_{Precision::f64};
  Workload workload_;
  std::vector<Hit> hits_;
  // The length of the next stretch.
  double turns_ = 1;
  double done_ = 0;
  SweepResult result_;
};

}  // namespace

TimeEstimate estimate_sweep(const Problem& problem, const Grid& grid, const FitOptions& options) {
  // Additions a second, as a plan counts them.
  constexpr double core_rate = 1.5e10;
  constexpr double gpu_rate = 5e12;
  const double rows_seen = options.prune ? 1 : std::min(16.0, static_cast<double>(problem.rows()));
  const double work = plan_sweep(problem, grid, cpu_traits).effort * rows_seen * static_cast<double>(grid.size());
  return {work / (core_rate * thread_count(options.compute.threads)), work / gpu_rate};
}

SweepResult sweep(const Problem& problem, const Grid& grid, const FitOptions& options, const Device& device) {
  return Sweep(problem, grid, options, device).run();
}

}  // namespace kernfit::fitting
