// Finding a model's symmetries: the graph suggests a change, and the model's curve shows whether it holds.
#include <algorithm>
#include <numbers>
#include <optional>

#include "core/random.hpp"
#include "fit/search/lattice.hpp"
#include "fit/search/symmetry.hpp"
#include "fit/search/test_point.hpp"
#include "formula/derivative.hpp"

namespace kernfit::fitting {

class SymmetryFinder {
  using Change = Symmetries::Change;
  using Follower = Symmetries::Follower;

 public:
  SymmetryFinder(const Problem& sample, const Space& space, const Structure& structure, Symmetries& found)
      : sample_(sample), space_(space), structure_(structure), found_(found), moving_(structure.drawn) {
    std::erase_if(moving_, [&](int at) { return std::ranges::count(space.free, at) == 0; });
  }

  void run(const std::vector<Values>& answers) {
    constexpr std::size_t most_points = 2;
    for (const Values& answer : answers) {
      if (points_.size() == most_points) break;
      auto point = std::make_unique<TestPoint>(sample_, space_, structure_, answer, points_.size() * 2);
      if (point->is_usable()) points_.push_back(std::move(point));
    }
    if (points_.empty()) return;
    found_.test_point_ = points_[0]->values();
    for (const Anchor& anchor : structure_.anchors) find_epoch(anchor);
    std::vector<int> keys = moving_;
    std::ranges::stable_partition(keys, [&](int at) { return structure_.roles[at] != Role::location; });
    for (const int key : keys) {
      if (structure_.roles[key] == Role::frequency) find_alias(key);
      // A negative rate blows up, which takes long to find out.
      const bool may_flip =
          !sample_.is_integrated() || std::ranges::any_of(answers, [&](const Values& own) { return own[key] < 0; });
      if (structure_.roles[key] != Role::phase && may_flip) find_flip(key);
    }
    for (const int phase : moving_) {
      if (structure_.roles[phase] == Role::phase) find_half_turn(phase);
    }
    find_exchanges();
  }

 private:
  std::optional<std::vector<int>> holds(const std::function<void(Values&)>& change, double tolerance = 1e-8) {
    std::optional<std::vector<int>> flipped;
    for (const auto& point : points_) {
      if (flipped = point->signs_after(change, tolerance); !flipped) break;
    }
    return flipped;
  }
  std::optional<std::vector<int>> holds(const std::vector<Change>& changes) {
    return holds([&](Values& values) {
      for (const auto& [at, factor, shift] : changes) values[at] = factor * values[at] + shift;
    });
  }

  bool share_an_angle(int first, int second) const {
    return std::ranges::any_of(structure_.angles, [&](NodeId angle) {
      const auto is_either = [&](NodeId id) {
        const formula::Node& node = sample_.graph[id];
        return node.op == Op::input && (node.input == first || node.input == second);
      };
      return std::ranges::count_if(sample_.graph.needed_by(angle), is_either) == 2;
    });
  }

  // The others in the terms and angles that hold `key`, but for those whose sign is settled.
  std::vector<int> companions_of(int key) const {
    constexpr std::size_t most = 5;
    std::vector<int> others = moving_;
    const auto has_key = [&](const std::vector<int>& term) { return std::ranges::count(term, key) > 0; };
    std::erase_if(others, [&](int other) {
      const auto has_both = [&](const std::vector<int>& term) {
        return has_key(term) && std::ranges::count(term, other) > 0;
      };
      const bool is_apart = std::ranges::any_of(structure_.terms, has_key) &&
                            std::ranges::none_of(structure_.terms, has_both) && !share_an_angle(key, other);
      return other == key || is_apart || std::ranges::count(found_.flips_, other, &Symmetries::Flip::key) > 0;
    });
    others.resize(std::min(most, others.size()));
    return others;
  }

  // Tries every way for the companions to follow a change of sign. The best turns the fewest others round.
  void find_flip(int key) {
    // A parameter that these rows cannot see may matter on others.
    if (std::ranges::none_of(points_, [&](const auto& point) { return point->feels(key); })) return;
    const std::vector<int> companions = companions_of(key);
    const auto ways_of = [&](int at) { return space_.periods[at] > 0 ? 4U : 2U; };
    unsigned ways = 1;
    for (const int other : companions) ways *= ways_of(other);
    std::pair<std::size_t, std::size_t> least{SIZE_MAX, 0};
    std::vector<Change> best;
    for (unsigned way = 0; way < ways && least != std::pair<std::size_t, std::size_t>(0, 1); ++way) {
      std::vector<Change> changes{{key, -1, 0}};
      for (unsigned rest = way; const int other : companions) {
        const unsigned own = rest % ways_of(other);
        rest /= ways_of(other);
        if (own > 0) changes.push_back({other, own % 2 == 1 ? -1.0 : 1.0, own >= 2 ? space_.periods[other] / 2 : 0});
      }
      const auto flipped = holds(changes);
      if (!flipped || std::pair(flipped->size(), changes.size()) >= least) continue;
      least = {flipped->size(), changes.size()};
      best = std::move(changes);
      // An epoch makes up for its amplitude's sign afterwards.
      for (const Symmetries::Cycle& cycle : found_.cycles_) {
        const bool is_free =
            cycle.amplitude >= 0 && space_.low[cycle.amplitude] < 0 && space_.high[cycle.amplitude] > 0;
        if (is_free && std::ranges::count(*flipped, cycle.amplitude) > 0 && best.size() < Symmetries::most_changes)
          best.push_back({cycle.amplitude, -1, 0});
      }
    }
    if (!best.empty()) found_.flips_.push_back({key, std::move(best)});
  }

  // Half a cycle of a phase may make up for the sign of an amplitude. The cycle of a square is half a turn.
  void find_half_turn(int phase) {
    for (const double part : {0.5, 0.25}) {
      const double shift = part * space_.periods[phase];
      const std::vector<Change> changes{{phase, 1, shift}};
      const auto flipped = holds(changes);
      if (flipped && flipped->size() == 1) found_.flips_.push_back({flipped->front(), changes});
      if (!flipped || !flipped->empty()) return;
      found_.cycles_.push_back({phase, -shift / 2, shift});
    }
  }

  // The slope of a node in one parameter, on each row, at a test point with another parameter set to `value`.
  std::vector<double> slopes_of(NodeId node, int parameter, int other, double value) const {
    return slopes_of(node, parameter, other, value, sample_.columns);
  }
  std::vector<double> slopes_of(NodeId node, int parameter, int other, double value,
                                const decltype(Problem::columns)& columns) const {
    formula::Graph graph = sample_.graph;
    const NodeId slope = differentiate(graph, node, {parameter})[0];
    formula::Evaluator evaluator(graph, slope, sample_.parameters);
    Values values = points_[0]->values();
    values[other] = value;
    evaluator.set_parameters(values);
    return evaluator.on_all_rows(columns, sample_.rows());
  }

  // A location inside a sine. The cycle that is reported begins with the data, where the location is best known.
  void find_epoch(const Anchor& anchor) {
    const int at = anchor.parameter;
    if (structure_.roles[at] != Role::location || std::ranges::count(moving_, at) == 0) return;
    for (const NodeId angle : structure_.angles) {
      for (const int frequency : moving_) {
        if (structure_.roles[frequency] != Role::frequency) continue;
        const double rate = std::abs(slopes_of(angle, at, frequency, 1)[0]);
        const double doubled = std::abs(slopes_of(angle, at, frequency, 2)[0]);
        if (rate == 0 || rate == doubled) continue;
        formula::Evaluator places(structure_.graph, anchor.value, sample_.parameters);
        places.set_parameters(points_[0]->values());
        Symmetries::Cycle cycle{at, std::ranges::min(places.on_all_rows(sample_.columns, sample_.rows())),
                                2 * std::numbers::pi / rate, frequency, doubled < rate};
        const auto after = [&](double turns) {
          return holds(
              [&](Values& values) {
                values[at] += turns * cycle.length * std::pow(values[frequency], cycle.is_period ? 1 : -1);
              },
              1e-6);
        };
        if (!after(1)) continue;
        const auto flipped = after(0.5);
        if (flipped && flipped->empty()) cycle.length /= 2;
        if (flipped && flipped->size() == 1) cycle.amplitude = flipped->front();
        return found_.cycles_.push_back(cycle);
      }
    }
  }

  // How far the rounding of the columns may have moved the `rates`, which are an angle's slopes in a frequency.
  double rounding_of(const std::vector<double>& rates, NodeId angle, int frequency) const {
    auto columns = sample_.columns;
    for (std::vector<double>& column : columns) {
      const double unit = rounding_unit(column);
      for (double& value : column) value += unit;
    }
    const std::vector<double> moved = slopes_of(angle, frequency, frequency, 1, columns);
    double most = 0;
    for (std::size_t row = 0; row < rates.size(); ++row) most = std::max(most, std::abs(moved[row] - rates[row]));
    return most;
  }

  void find_alias(int frequency) {
    formula::Graph graph = sample_.graph;
    for (const NodeId angle : structure_.angles) {
      const std::vector<NodeId> slopes = differentiate(graph, angle, moving_);
      if (graph.is_constant(slopes[std::ranges::find(moving_, frequency) - moving_.begin()], 0)) continue;
      // The slope in 1/T is minus that in T, at T = 1.
      const std::vector<double> rates = slopes_of(angle, frequency, frequency, 1);
      Symmetries::Alias alias{frequency, rates != slopes_of(angle, frequency, frequency, 2)};
      if (!std::ranges::all_of(rates, [](double rate) { return std::isfinite(rate); })) return;
      const Lattice lattice = lattice_of(rates);
      if (lattice.step == 0) return;
      alias.step = 2 * std::numbers::pi / lattice.step;
      alias.is_exact = lattice.miss <= 1e-9 * lattice.step || lattice.miss <= rounding_of(rates, angle, frequency);
      for (std::size_t at = 0; at < moving_.size(); ++at) {
        const bool is_on_all_rows = graph[slopes[at]].op == Op::constant && graph[slopes[at]].value != 0;
        if (structure_.roles[moving_[at]] != Role::phase || !is_on_all_rows) continue;
        alias.phase = moving_[at];
        alias.phase_step = (alias.is_period ? 1 : -1) * alias.step * rates[0] / graph[slopes[at]].value;
      }
      const auto epoch = std::ranges::find(found_.cycles_, frequency, &Symmetries::Cycle::frequency);
      if (alias.phase < 0 && epoch != found_.cycles_.end())
        alias.epoch = static_cast<int>(epoch - found_.cycles_.begin());
      // The square of a sine repeats after half a turn.
      for (const double part : {0.5, 1.0}) {
        Symmetries::Alias own = alias;
        own.step *= part;
        own.phase_step *= part;
        const auto step_up = [&](Values& moved) {
          const double before = own.is_period ? 1 / moved[frequency] : moved[frequency];
          moved[frequency] = own.is_period ? 1 / (before + own.step) : before + own.step;
          if (own.phase >= 0) moved[own.phase] += own.phase_step;
          if (own.epoch >= 0)
            moved[epoch->parameter] = std::lerp(epoch->first, moved[epoch->parameter], before / (before + own.step));
        };
        if (holds(step_up, 1e-2)) return found_.aliases_.push_back(own);
      }
      return;
    }
  }

  // Parameters that lie in just the same terms, with the one that names them best first.
  std::vector<std::vector<int>> blocks() const {
    std::vector<std::vector<int>> all;
    for (const int parameter : moving_) {
      const auto goes_with = [&](const std::vector<int>& block) {
        return std::ranges::all_of(structure_.terms, [&](const std::vector<int>& term) {
          return std::ranges::count(term, parameter) == std::ranges::count(term, block[0]);
        });
      };
      const auto block = std::ranges::find_if(all, goes_with);
      (block == all.end() ? all.emplace_back() : *block).push_back(parameter);
    }
    for (std::vector<int>& block : all)
      std::ranges::stable_sort(block, {}, [&](int at) { return structure_.roles[at]; });
    return all;
  }

  bool can_swap(const std::vector<int>& first, const std::vector<int>& second, const Follower& follower) {
    const bool is_swapped = std::ranges::any_of(follower.parameters, [&](int at) {
      return std::ranges::count(first, at) + std::ranges::count(second, at) > 0;
    });
    return first.size() == second.size() && !is_swapped &&
           holds([&](Values& values) { Symmetries::swap(values, first, second, follower); });
  }

  // Its name, without any label.
  std::string_view stem_of(int parameter) const {
    const std::string_view name = space_.axes[parameter].name;
    return name.substr(0, name.find('['));
  }

  std::vector<Follower> possible_followers() const {
    using enum Follower::Rule;
    constexpr std::size_t most_parameters = 8;
    std::vector<std::vector<int>> sets;
    for (const int at : moving_) {
      const auto labels = std::ranges::find(sets, stem_of(at), [&](const auto& own) { return stem_of(own[0]); });
      (labels == sets.end() ? sets.emplace_back() : *labels).push_back(at);
    }
    if (sets.size() > most_parameters) return {};
    for (const int at : moving_) {
      if (moving_.size() <= most_parameters && std::ranges::count(sets, std::vector{at}) == 0) sets.push_back({at});
    }
    std::vector<Follower> all;
    for (const std::vector<int>& set : sets) {
      all.insert(all.end(), {{set, complement},
                             {set, reciprocal},
                             {set, ratio},
                             {set, ratio, true},
                             {set, difference},
                             {set, difference, true},
                             {set, right_angle}});
    }
    return all;
  }

  // The first function that has the parameter in its argument. That is where a rate's own term is, though a factor
  // may name the rate earlier.
  NodeId first_function_of(int parameter) const {
    const formula::Graph& graph = sample_.graph;
    const std::vector<bool> depends = graph.depends_on([&](int input) { return input == parameter; });
    const std::vector<bool> by_row = graph.depends_on([&](std::size_t input) { return input >= sample_.parameters; });
    for (const NodeId id : graph.needed_by(sample_.model)) {
      if (depends[id] && by_row[id] && formula::row_of(graph[id].op).notation == formula::Notation::function) return id;
    }
    return sample_.model;
  }

  // Sorts blocks into classes that can change places. Returns the parameters of the others.
  std::vector<int> classify(std::vector<std::vector<int>> rest) {
    std::ranges::stable_sort(rest, {}, [&](const std::vector<int>& block) { return first_function_of(block[0]); });
    // By custom, what passes from one state to the next is faster than what is lost, as a drug's uptake is.
    if (sample_.is_integrated())
      std::ranges::stable_sort(rest, {},
                               [&](const std::vector<int>& block) { return sample_.dynamics->rates_with(block[0]); });
    std::vector<int> unmatched;
    while (!rest.empty()) {
      Symmetries::Exchange exchange{{rest.front()}};
      const std::vector<int> first = rest.front();
      rest.erase(rest.begin());
      std::erase_if(rest, [&](const std::vector<int>& other) {
        return can_swap(first, other, {}) && (exchange.terms.push_back(other), true);
      });
      for (const Follower& follower : possible_followers()) {
        if (exchange.terms.size() > 1) break;
        const auto partner =
            std::ranges::find_if(rest, [&](const std::vector<int>& other) { return can_swap(first, other, follower); });
        if (partner == rest.end()) continue;
        exchange = {{first, *partner}, follower};
        rest.erase(partner);
      }
      if (exchange.terms.size() > 1)
        found_.exchanges_.push_back(std::move(exchange));
      else
        unmatched.insert(unmatched.end(), first.begin(), first.end());
    }
    return unmatched;
  }

  // Of the `unmatched` parameters, those that belong to one state, as each of two binding sites has its own.
  std::vector<std::vector<int>> state_blocks(const std::vector<int>& unmatched) const {
    std::vector<std::vector<int>> all = sample_.dynamics->parameters_by_state();
    for (std::vector<int>& block : all)
      std::erase_if(block, [&](int at) { return std::ranges::count(unmatched, at) == 0; });
    std::erase_if(all, [](const std::vector<int>& block) { return block.size() < 2; });
    return all;
  }

  // Whole terms first, then states, then single parameters, as the two rates of a dose's rise and fall.
  void find_exchanges() {
    constexpr std::size_t most_singles = 10;
    const std::vector<std::vector<int>> whole = blocks();
    std::vector<int> unmatched = classify(whole);
    if (sample_.is_integrated()) classify(state_blocks(unmatched));
    if (unmatched.size() > most_singles)
      std::erase_if(unmatched, [&](int at) { return stem_of(at) != space_.axes[at].name; });
    if (whole.size() == moving_.size() || unmatched.size() > most_singles) return;
    std::vector<std::vector<int>> singles;
    for (const int parameter : moving_) {
      if (std::ranges::count(unmatched, parameter) > 0) singles.push_back({parameter});
    }
    classify(std::move(singles));
  }

  const Problem& sample_;
  const Space& space_;
  const Structure& structure_;
  Symmetries& found_;
  // The drawn parameters that are free.
  std::vector<int> moving_;
  std::vector<std::unique_ptr<TestPoint>> points_;
};

Symmetries::Symmetries(const Problem& sample, const Space& space, const Structure& structure,
                       const std::vector<Values>& answers)
    : space_(&space) {
  SymmetryFinder(sample, space, structure, *this).run(answers);
}

}  // namespace kernfit::fitting
