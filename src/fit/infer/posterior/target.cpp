#include "fit/infer/posterior/target.hpp"

#include <numbers>

#include "formula/derivative.hpp"
#include "grid/axis.hpp"

namespace kernfit::fitting::sampling {
namespace {

batch::Plan plan_of(const Setting& setting, const std::vector<int>& free, const std::vector<int>& shared,
                    bool has_rows) {
  std::vector<Axis> axes = setting.axes;
  for (int at = 0; at < std::ssize(axes); ++at) {
    // A list keeps its place among the plan's parameters.
    if (!grid::is_discrete(axes[at]) && std::ranges::count(free, at) == 0)
      axes[at] = {.name = axes[at].name, .values = {0, 1}};
  }
  Problem problem = has_rows ? setting.problem : setting.problem.sample(1);
  // The derived values are worked out beside each curve's own draws.
  if (!has_rows) problem.derived.clear();
  Space space(problem, std::move(axes));
  return {std::move(problem),
          std::move(space),
          has_rows ? setting.groups : std::vector<u64>(),
          Values(setting.axes.size()),
          true,
          shared};
}

// Logarithms do better in a small model, where they straighten the ridge between an amplitude and its rate, and among
// peaks of which one may vanish. Among peaks that are all clear, the widths gain from soft bounds too.
std::vector<int> with_soft_bounds(const Setting& setting, std::vector<int> free) {
  constexpr std::size_t many = 3;
  constexpr double clear_errors = 5;
  const Space space(setting.sample(), setting.axes);
  const bool has_peaks = setting.spread.size() > 1;
  const std::vector<int> of_model = setting.problem.parameters_under(setting.problem.model);
  std::erase_if(free, [&](int at) { return std::ranges::count(of_model, at) == 0; });
  const auto is_clear = [&](int at) {
    return !space.is_linear(at) || space.low[at] != 0 || setting.scores[at] > clear_errors;
  };
  if (has_peaks && (setting.scores.empty() || !std::ranges::all_of(free, is_clear))) return {};
  std::erase_if(free, [&](int at) {
    const bool has_bound = std::isfinite(space.low[at]) || std::isfinite(space.high[at]);
    return !(space.is_linear(at) || setting.spread.size() >= many) || !has_bound || setting.axes[at].log;
  });
  return free.size() < many ? std::vector<int>() : free;
}

}  // namespace

Target::Target(const Setting& setting, Of which, const std::vector<Values>& pool, const std::vector<Values>& climbs)
    : setting_(setting),
      free_(which == Of::own_parameters ? setting.own_parameters() : setting.shared),
      shared_(which == Of::own_parameters ? setting.shared : std::vector<int>()),
      plan_(plan_of(setting, free_, shared_, which == Of::own_parameters)),
      prior_(lower_prior(false)),
      prior_slopes_(lower_prior(true)),
      sorted_(lower_sorted()) {
  const batch::Form& form = plan_.form();
  sizes_ = {form.free, form.shared, form.parameters, form.derived, 0, form.loss};
  sizes_.has_scale = !plan_.problem().beside_model.empty() && !is_for_counts(form.loss);
  sizes_.may_underflow = which == Of::own_parameters && setting.problem.dynamics && is_for_counts(form.loss);
  for (std::size_t at = 0; sizes_.may_underflow && at < setting.problem.beside_model.size(); ++at)
    sizes_.may_cancel[at] = setting.problem.subtracts_a_state(setting.problem.beside_model[at]);
  const std::vector<int> soft = with_soft_bounds(setting, free_);
  for (int slot = 0; slot < form.free; ++slot) {
    const Axis& axis = setting.axes[free_[slot]];
    const auto [low, high, period, frequency, is_inverse, pace] = limits_of(slot);
    const bool is_held =
        (std::isfinite(low) && std::isfinite(high)) || period > 0 || setting.priors.of(axis.name) != nullptr;
    sizes_.logarithmic |= u64{axis.log} << slot;
    const bool is_soft = std::ranges::count(soft, free_[slot]) > 0;
    (is_soft ? sizes_.soft_low : sizes_.has_low) |= u64{std::isfinite(low)} << slot;
    (is_soft ? sizes_.soft_high : sizes_.has_high) |= u64{std::isfinite(high)} << slot;
    sizes_.epochs |= u64{frequency >= 0} << slot;
    sizes_.spread |= u64{std::ranges::count(setting.spread, free_[slot]) > 0} << slot;
    sizes_.open |= u64{!is_held} << slot;
  }
  sizes_.is_partly_folded = setting.folding.is_partial(free_, shared_);
  sizes_.has_climbs = !climbs.empty();
  record_.climbs = static_cast<int>(climbs.size());
  for (const std::vector<Values>* starts : {&pool, &climbs}) {
    for (const Values& start : *starts) {
      pool_.resize(pool_.size() + form.parameters);
      plan_.to_slots(start, &pool_[pool_.size() - form.parameters]);
    }
  }
  const int later = sizes_.edge_starts() + sizes_.pinned_starts() + static_cast<int>(pool.size()) + record_.climbs;
  record_.starts = which == Of::own_parameters ? 1 + later : 1;
}

void Target::prepare(const Effort& effort) {
  sizes_.components = effort.components;
  record_.chains = effort.chains;
  record_.draws = effort.draws;
  record_.samples = std::min(effort.chains * effort.draws / 2, 4096);
  const u64 chains = effort.chains;
  const u64 pitch = sizes_.component_pitch();
  record_.unbarred = record_.starts * pitch;
  record_.mixture = record_.unbarred + (sizes_.is_partly_folded ? record_.starts : 0);
  record_.states = record_.mixture + mixture_components + sizes_.components * pitch;
  record_.store = record_.states + chains * (chain_position + sizes_.free);
  record_.scratch = round_up<u64>(record_.store + chains * effort.draws * sizes_.draw_pitch(), 32);
  record_.pitch = record_.scratch + static_cast<u64>(record_.samples) * (sizes_.free + 2);
}

formula::Tape Target::lower_prior(bool wants_slopes) const {
  formula::Graph graph;
  const NodeId zero = graph.constant(0);
  NodeId sum = zero;
  std::vector<NodeId> roots(2 * free_.size(), zero);
  for (std::size_t slot = 0; slot < free_.size(); ++slot) {
    const Distribution* const prior = setting_.priors.of(setting_.axes[free_[slot]].name);
    if (prior == nullptr) continue;
    const NodeId cost = prior->cost(graph, graph.input(free_[slot]));
    sum = graph.make(Op::add, sum, cost);
    roots[slot] = graph.make(Op::multiply, graph.constant(0.5), differentiate(graph, cost, {free_[slot]})[0]);
    roots[free_.size() + slot] = prior->curvature(graph, graph.input(free_[slot]));
  }
  if (!wants_slopes) roots = {sum, setting_.folding.cost(graph, free_, shared_)};
  return lower(graph, std::move(roots));
}

formula::Tape Target::lower_sorted() const {
  formula::Graph graph;
  return lower(graph, setting_.folding.sorted(graph, free_, shared_));
}

formula::Tape Target::lower(formula::Graph& graph, std::vector<NodeId> roots) const {
  for (NodeId& root : roots) root = graph.with_inputs(root, [&](int axis) { return graph.input(slot_of(axis)); });
  return {graph, roots, free_.size() + shared_.size()};
}

const std::string& Target::name_of(int reported) const {
  return reported < sizes_.free ? setting_.axes[free_[reported]].name : setting_.derived_names[reported - sizes_.free];
}

double Target::step_effort() const {
  // A model that is evaluated row by row takes about so many times as long.
  constexpr double unvectorised = 10;
  const double size = sizes_.free;
  return (setting_.correlated ? unvectorised : 1) * plan_.cost_effort() +
         static_cast<double>(prior_.instructions.size()) + 200 + 80 * size + 6 * size * size;
}

int Target::slot_of(int axis) const {
  const auto place = std::ranges::find(plan_.order(), axis) - plan_.order().begin();
  return place < plan_.form().parameters ? static_cast<int>(place) : -1;
}

Limits<double> Target::limits_of(int slot) const {
  const Axis& axis = setting_.axes[free_[slot]];
  if (setting_.folding.period_of(free_[slot]) > 0 && !axis.log) {
    Limits<double> cycle = setting_.folding.cycle_of(free_[slot]);
    cycle.frequency = slot_of(cycle.frequency);
    return cycle;
  }
  if (!axis.log) return {grid::least(axis), grid::most(axis), 0};
  const auto [low, high] = std::minmax({std::log(std::abs(axis.low)), std::log(std::abs(axis.high))});
  return {low, high, 0};
}

template <class Real>
std::vector<Limits<Real>> Target::limits() const {
  std::vector<Limits<Real>> all;
  for (int slot = 0; slot < sizes_.free; ++slot) {
    const auto [low, high, period, frequency, is_inverse, pace] = limits_of(slot);
    const auto held = [](double end) {
      constexpr double most = std::numeric_limits<Real>::max() / 4;
      return static_cast<Real>(std::isinf(end) ? end : std::clamp(end, -most, most));
    };
    all.push_back({held(low), held(high), held(period), frequency, is_inverse, held(pace)});
  }
  return all;
}

// Blom's. Newton's method takes each from its neighbour, starting in the middle.
template <class Real>
std::vector<Real> Target::normal_scores() const {
  const std::size_t count = static_cast<std::size_t>(record_.chains) * record_.draws;
  std::vector<Real> scores(2 * count - 1);
  double score = 0;
  for (std::size_t at = count - 1; at-- > 0;) {
    const double share = (static_cast<double>(at) / 2 + 5.0 / 8) / (static_cast<double>(count) + 0.25);
    double step = 1;
    while (std::abs(step) > 1e-7) {
      step = (std::erfc(-score / std::numbers::sqrt2) / 2 - share) * std::sqrt(2 * std::numbers::pi) *
             std::exp(score * score / 2);
      score -= step;
    }
    scores[at] = static_cast<Real>(score);
    scores[scores.size() - 1 - at] = -scores[at];
  }
  return scores;
}

template std::vector<Limits<float>> Target::limits() const;
template std::vector<Limits<double>> Target::limits() const;
template std::vector<float> Target::normal_scores() const;
template std::vector<double> Target::normal_scores() const;

}  // namespace kernfit::fitting::sampling
