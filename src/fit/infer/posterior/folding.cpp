#include "fit/infer/posterior/folding.hpp"

#include <algorithm>
#include <set>

namespace kernfit::fitting::sampling {
namespace {

bool is_among(int parameter, const std::vector<int>& all) { return std::ranges::count(all, parameter) > 0; }

}  // namespace

Copies Folding::copies_in(formula::Graph& graph, const std::vector<int>& free) const {
  std::vector<NodeId> lengths(ranges_.size(), formula::no_node);
  for (const auto& entry : cycles_) lengths[entry.first] = cycle_length(graph, entry.first);
  return {graph, ranges_, free, std::move(lengths)};
}

NodeId Folding::cycle_length(formula::Graph& graph, int parameter) const {
  const Limits<double>& cycle = cycle_of(parameter);
  if (cycle.frequency < 0) return graph.constant(cycle.period);
  const NodeId size = graph.make(Op::abs, graph.input(cycle.frequency));
  return cycle.is_inverse ? graph.make(Op::multiply, graph.constant(cycle.period / cycle.pace), size)
                          : graph.make(Op::divide, graph.constant(cycle.period * cycle.pace), size);
}

// A range that is no whole number of cycles holds some phases once more than others, and a short one has some not at
// all. This is the share of the range that stands for the parameter's phase.
NodeId Folding::cycle_weight(formula::Graph& graph, int parameter, const std::vector<int>& free,
                             const std::vector<int>& shared) const {
  const Limits<double>& cycle = cycle_of(parameter);
  const Range& range = ranges_[parameter];
  const double span = range.high - range.low;
  const NodeId one = graph.constant(1);
  const bool is_known = cycle.frequency < 0 ? std::abs(std::remainder(span / cycle.period, 1.0)) > 0.01
                                            : is_among(cycle.frequency, free) || is_among(cycle.frequency, shared);
  if (!is_known || !std::isfinite(span) || range.is_logarithmic) return one;
  const NodeId length = cycle_length(graph, parameter);
  const auto cycles_between = [&](NodeId low, NodeId high) {
    return graph.make(Op::floor, graph.make(Op::divide, graph.make(Op::subtract, high, low), length));
  };
  const NodeId others = graph.make(Op::add, cycles_between(graph.constant(range.low), graph.input(parameter)),
                                   cycles_between(graph.input(parameter), graph.constant(range.high)));
  return graph.make(Op::multiply, graph.make(Op::add, others, one),
                    graph.make(Op::divide, length, graph.constant(span)));
}

std::vector<const Mirror*> Folding::mirrors_of(const std::vector<int>& free, const std::vector<int>& shared) const {
  const auto is_shared = [&](const Mirror::Image& image) { return is_among(image.parameter, shared); };
  std::vector<const Mirror*> own;
  for (const Mirror& mirror : mirrors_) {
    const bool has_keys = is_among(mirror.key, free) && (mirror.lesser < 0 || is_among(mirror.lesser, free));
    if (has_keys && std::ranges::none_of(mirror.images, is_shared)) own.push_back(&mirror);
  }
  return own;
}

std::vector<const Mirror*> Folding::unfolded_of(const std::vector<int>& free, const std::vector<int>& shared) const {
  std::vector<const Mirror*> own;
  for (const Mirror& mirror : unfolded_) {
    const auto is_moved = [&](int at) { return mirror.image_of(at) != nullptr; };
    if (std::ranges::any_of(free, is_moved) && std::ranges::none_of(shared, is_moved) && has_copies(mirror))
      own.push_back(&mirror);
  }
  return own;
}

bool Folding::keeps_ranges(const Mirror& mirror) const {
  return std::ranges::all_of(mirror.images, [&](const Mirror::Image& image) {
    if (!image.is_plain()) return false;
    const Range& from = ranges_[image.terms[0].source];
    const Range& to = ranges_[image.parameter];
    return image.ends_for({from.low, from.high}) == std::pair(to.low, to.high);
  });
}

// The shortest first.
std::vector<Folding::PossibleMove> Folding::possible_moves(const std::vector<int>& free,
                                                           const std::vector<int>& shared) const {
  constexpr std::size_t most_tried = 256;
  formula::Graph graph;
  const Copies copies = copies_in(graph, free);
  const std::vector<const Mirror*> mirrors = mirrors_of(free, shared);
  const auto place_of_keys = [&](const Copies::Point& point) {
    std::vector<std::pair<int, double>> places;
    places.reserve(mirrors.size());
    for (const Mirror* mirror : mirrors) places.emplace_back(point[mirror->key].source, point[mirror->key].factor);
    return places;
  };
  // It does not need the help of another.
  const auto is_free_sign = [&](const Mirror* mirror) { return mirror->lesser < 0 && keeps_ranges(*mirror); };
  std::set seen{place_of_keys(copies.original())};
  std::vector<std::pair<Move, Copies::Point>> queue{{{}, copies.original()}};
  std::vector<PossibleMove> found;
  for (std::size_t at = 0; at < queue.size(); ++at) {
    const auto [move, point] = queue[at];
    const NodeId is_in_range = copies.is_in_range(point);
    const bool is_possible = !graph.is_constant(is_in_range, 0);
    if (at > 0 && is_possible) found.push_back({move, !graph.is_constant(is_in_range, 1)});
    if (!is_possible && move.back()->lesser >= 0) continue;
    if (std::ranges::any_of(move, is_free_sign)) continue;
    for (const Mirror* mirror : mirrors) {
      const auto is_related = [&](const Mirror* earlier) { return move_the_same(*earlier, *mirror); };
      if (at > 0 && (queue.size() >= most_tried || is_free_sign(mirror) || std::ranges::none_of(move, is_related)))
        continue;
      Copies::Point image = copies.image(*mirror, point);
      if (seen.insert(place_of_keys(image)).second) queue.emplace_back(move, std::move(image)).first.push_back(mirror);
    }
  }
  return found;
}

bool Folding::is_partial(const std::vector<int>& free, const std::vector<int>& shared) const {
  const auto is_bounded_epoch = [&](int at) {
    return period_of(at) > 0 && cycle_of(at).frequency >= 0 && std::isfinite(ranges_[at].high - ranges_[at].low);
  };
  return std::ranges::any_of(free, is_bounded_epoch) ||
         std::ranges::any_of(possible_moves(free, shared), &PossibleMove::is_partial);
}

Values Folding::applied(const Move& move, Values values) const {
  for (const Mirror* mirror : move) {
    values = mirror->applied_to(values);
    if (const Mirror::Image& last = mirror->images.back(); last.is_half_on) {
      const Limits<double>& cycle = cycle_of(last.parameter);
      const double ratio = cycle.frequency < 0 ? 1 : std::abs(values[cycle.frequency]) / cycle.pace;
      values[last.parameter] += cycle.period * (cycle.is_inverse ? ratio : 1 / ratio) / 2;
    }
  }
  for (std::size_t at = 0; at < ranges_.size(); ++at) values[at] = wrapped(values[at], at);
  return values;
}

double Folding::wrapped(double value, std::size_t at) const {
  const Range& range = ranges_[at];
  return range.turn > 0 ? value - range.turn * std::floor((value - range.low) / range.turn) : value;
}

std::vector<Move> Folding::partial_moves(const std::vector<int>& free, const std::vector<int>& shared) const {
  // Each is a start. They are enough for all the orders of four terms.
  constexpr int most_combined = 24;
  std::vector<Move> moves;
  for (int combined = 0; const auto& [move, is_partial] : possible_moves(free, shared)) {
    if (is_partial && (move.size() == 1 || ++combined <= most_combined)) moves.push_back(move);
  }
  return moves;
}

bool Folding::unfold_where_cut(const std::vector<int>& shared, const std::map<int, std::pair<double, double>>& spans) {
  const auto is_cut = [&](const Mirror::Image& image) {
    const Range& to = ranges_[image.parameter];
    if (!image.is_plain() || to.is_cyclic || !spans.contains(image.terms[0].source)) return false;
    const Range& from = ranges_[image.terms[0].source];
    const auto [low, high] = image.ends_for({from.low, from.high});
    const auto [least, most] = image.ends_for(spans.at(image.terms[0].source));
    return (low != to.low && least < std::max(low, to.low)) || (high != to.high && most > std::min(high, to.high));
  };
  const std::size_t before = unfolded_.size();
  const auto unfolds = [&](const Mirror& mirror) {
    if (!is_among(mirror.key, shared) || !has_copies(mirror) || std::ranges::none_of(mirror.images, is_cut))
      return false;
    unfolded_.push_back(mirror);
    return true;
  };
  std::erase_if(mirrors_, unfolds);
  return unfolded_.size() > before;
}

bool Folding::has_copies(const Mirror& mirror) const {
  formula::Graph graph;
  const Copies copies = copies_in(graph, {});
  return !graph.is_constant(copies.is_in_range(copies.image(mirror, copies.original())), 0);
}

bool Folding::is_in_range(double value, std::size_t at) const {
  return at >= ranges_.size() || ranges_[at].is_cyclic || (value >= ranges_[at].low && value <= ranges_[at].high);
}

bool Folding::is_in_range(const Values& values, const std::vector<int>& parameters) const {
  return std::ranges::all_of(parameters, [&](int at) { return is_in_range(values[at], at); });
}

bool Folding::is_exchanged(int parameter) const {
  const auto exchanges_it = [&](const Mirror& own) {
    return own.key == parameter && own.lesser >= 0 && has_copies(own);
  };
  return std::ranges::any_of(mirrors_, exchanges_it) || std::ranges::any_of(unfolded_, exchanges_it);
}

std::vector<NodeId> Folding::sorted(formula::Graph& graph, const std::vector<int>& free,
                                    const std::vector<int>& shared) const {
  const Copies copies = copies_in(graph, free);
  Copies::Point point = copies.original();
  const auto swap_if_falling = [&](const Mirror& mirror) {
    const Copies::Point image = copies.image(mirror, point);
    NodeId swaps = graph.make(Op::less, point[mirror.key].node, point[mirror.lesser].node);
    for (const Mirror::Image& own : mirror.images) {
      if (!keeps_ranges(mirror)) swaps = copies.both(swaps, copies.is_in_range(own.parameter, image[own.parameter]));
    }
    for (const Mirror::Image& own : mirror.images) {
      const NodeId moved = image[own.parameter].node;
      if (moved != formula::no_node && is_among(own.parameter, free) && !graph.is_constant(swaps, 0))
        point[own.parameter] = {graph.make(Op::where, swaps, moved, point[own.parameter].node)};
    }
  };
  for (Move neighbours : neighbours_of_terms(mirrors_of(free, shared))) {
    for (; !neighbours.empty(); neighbours.pop_back()) {
      for (const Mirror* mirror : neighbours) swap_if_falling(*mirror);
    }
  }
  std::vector<NodeId> values(free.size());
  // An added sigma has no range here.
  std::ranges::transform(free, values.begin(),
                         [&](int at) { return at < std::ssize(point) ? point[at].node : graph.input(at); });
  return values;
}

NodeId Folding::cost(formula::Graph& graph, const std::vector<int>& free, const std::vector<int>& shared) const {
  const Copies copies = copies_in(graph, free);
  FoldedPrior prior(copies);
  for (const int parameter : free) {
    if (period_of(parameter) > 0) prior.weigh(cycle_weight(graph, parameter, free, shared));
  }
  const std::vector<const Mirror*> mirrors = mirrors_of(free, shared);
  for (const Choices& signs : groups_of_signs(mirrors)) prior.fold(signs);
  for (const Move& neighbours : neighbours_of_terms(mirrors)) {
    // An order that is left out must go wholly, or what lay out of range of its copy would outweigh the rest.
    const auto is_left_out = [&](const Mirror* mirror) {
      return graph.is_constant(copies.stretch(*mirror, copies.original()), 0) && has_copies(*mirror);
    };
    if (std::ranges::all_of(neighbours, [&](const Mirror* mirror) { return keeps_ranges(*mirror); }) ||
        std::ranges::any_of(neighbours, is_left_out)) {
      for (const Mirror* mirror : neighbours) prior.keep_order({mirror});
    } else {
      prior.fold(orders_of(neighbours));
    }
  }
  for (const auto& [parameter, least, most] : bands_) {
    if (!is_among(parameter, free)) continue;
    const NodeId size = graph.make(Op::abs, graph.input(parameter));
    prior.bar(graph.make(Op::less, size, graph.constant(least)));
    prior.bar(graph.make(Op::less, graph.constant(most), size));
  }
  return prior.cost();
}

}  // namespace kernfit::fitting::sampling
