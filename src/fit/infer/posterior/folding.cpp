#include "fit/infer/posterior/folding.hpp"

#include <algorithm>

namespace kernfit::fitting::sampling {
namespace {

bool are_among(const std::vector<int>& some, const std::vector<int>& all) {
  return std::ranges::all_of(some, [&](int at) { return std::ranges::count(all, at) > 0; });
}

}  // namespace

// Whether the image lies within the ranges.
NodeId Folding::has_image(formula::Graph& graph, const Mirror& mirror, const std::vector<int>& free) const {
  NodeId all = graph.constant(1);
  for (const Mirror::Image& image : mirror.images) {
    const double low = low_[image.parameter];
    const double high = high_[image.parameter];
    if (period_of(image.parameter) > 0) continue;
    std::pair<double, double> ends{-INFINITY, INFINITY};
    if (image.is_plain()) {
      const Mirror::Term& term = image.terms[0];
      ends =
          std::minmax({term.factor * low_[term.source] + image.shift, term.factor * high_[term.source] + image.shift});
    }
    if (ends.first >= high || ends.second <= low) return graph.constant(0);
    if (!are_among(image.inputs(), free)) continue;
    const NodeId value = image.value(graph);
    if (ends.first < low) all = graph.make(Op::min, all, graph.make(Op::less, graph.constant(low), value));
    if (ends.second > high) all = graph.make(Op::min, all, graph.make(Op::less, value, graph.constant(high)));
  }
  return all;
}

// Over the point's own, which is how far the mirror stretches the priors. Where it stretches those of many curves, that
// would swamp the data, so the image is left out.
NodeId Folding::image_weight(formula::Graph& graph, const Mirror& mirror, const std::vector<int>& free,
                             const std::vector<int>& shared) const {
  NodeId weight = graph.constant(1);
  int stretched = 0;
  for (const Mirror::Image& image : mirror.images) {
    if (period_of(image.parameter) > 0 && are_among(image.inputs(), free)) {
      const NodeId ratio = graph.make(Op::divide, cycle_weight(graph, image.parameter, mirror, free, shared),
                                      cycle_weight(graph, image.parameter, {}, free, shared));
      weight = graph.make(Op::multiply, weight, ratio);
    }
    if (image.terms.size() != 1 || !image.terms[0].is_scaled() || is_logarithmic_[image.parameter]) continue;
    if (!are_among(image.inputs(), free) || ++stretched > 1) return graph.constant(0);
    weight = graph.make(Op::multiply, weight, graph.make(Op::abs, image.terms[0].scale(graph)));
  }
  return weight;
}

// A range that is no whole number of cycles holds some phases once more than others, and a short one has some not at
// all. This is the share of the range that stands for the parameter's phase, as it is `seen_in` a mirror.
NodeId Folding::cycle_weight(formula::Graph& graph, int parameter, const Mirror& seen_in, const std::vector<int>& free,
                             const std::vector<int>& shared) const {
  const Limits<double>& cycle = cycle_of(parameter);
  const double span = high_[parameter] - low_[parameter];
  const NodeId one = graph.constant(1);
  const bool is_known = cycle.frequency < 0
                            ? std::abs(std::remainder(span / cycle.period, 1.0)) > 0.01
                            : are_among({cycle.frequency}, free) || are_among({cycle.frequency}, shared);
  if (!is_known || !std::isfinite(span) || is_logarithmic_[parameter]) return one;
  const auto seen = [&](int at) {
    return seen_in.image_of(at) == nullptr ? graph.input(at) : seen_in.image_of(at)->value(graph);
  };
  NodeId length = graph.constant(cycle.period);
  if (cycle.frequency >= 0) {
    const NodeId size = graph.make(Op::abs, seen(cycle.frequency));
    length = cycle.is_inverse ? graph.make(Op::multiply, graph.constant(cycle.period / cycle.pace), size)
                              : graph.make(Op::divide, graph.constant(cycle.period * cycle.pace), size);
  }
  const auto cycles_between = [&](NodeId low, NodeId high) {
    return graph.make(Op::floor, graph.make(Op::divide, graph.make(Op::subtract, high, low), length));
  };
  NodeId value = seen(parameter);
  if (const Mirror::Image* image = seen_in.image_of(parameter); image != nullptr && image->is_half_on)
    value = graph.make(Op::add, value, graph.make(Op::multiply, graph.constant(0.5), length));
  const NodeId others = graph.make(Op::add, cycles_between(graph.constant(low_[parameter]), value),
                                   cycles_between(value, graph.constant(high_[parameter])));
  // Not quite 0, so that an image can still be weighed against it.
  const NodeId count = graph.make(Op::max, graph.make(Op::add, others, one), graph.constant(1e-30));
  return graph.make(Op::multiply, count, graph.make(Op::divide, length, graph.constant(span)));
}

// Those that move the free parameters alone.
std::vector<const Mirror*> Folding::mirrors_of(const std::vector<int>& free, const std::vector<int>& shared) const {
  const auto is_shared = [&](const Mirror::Image& image) { return are_among({image.parameter}, shared); };
  std::vector<const Mirror*> own;
  for (const Mirror& mirror : mirrors_) {
    const bool has_keys = are_among({mirror.key, mirror.lesser < 0 ? mirror.key : mirror.lesser}, free);
    if (has_keys && std::ranges::none_of(mirror.images, is_shared)) own.push_back(&mirror);
  }
  return own;
}

bool Folding::is_partial(const Mirror& mirror, const std::vector<int>& free) const {
  formula::Graph graph;
  return graph[has_image(graph, mirror, free)].op != Op::constant;
}

bool Folding::is_partial(const std::vector<int>& free, const std::vector<int>& shared) const {
  const auto is_bounded_epoch = [&](int at) {
    return period_of(at) > 0 && cycle_of(at).frequency >= 0 && std::isfinite(high_[at] - low_[at]);
  };
  return std::ranges::any_of(free, is_bounded_epoch) ||
         std::ranges::any_of(mirrors_of(free, shared), [&](const Mirror* own) { return is_partial(*own, free); });
}

std::vector<Values> Folding::images_of(const Values& values, const std::vector<int>& free,
                                       const std::vector<int>& shared) const {
  std::vector<Values> images;
  formula::Graph graph;
  for (const Mirror& mirror : unfolded_) {
    if (!graph.is_constant(has_image(graph, mirror, free), 0)) images.push_back(mirror.applied_to(values));
  }
  for (const Mirror* mirror : mirrors_of(free, shared)) {
    if (is_partial(*mirror, free)) images.push_back(mirror->applied_to(values));
  }
  return images;
}

bool Folding::is_exchanged(int parameter) const {
  formula::Graph graph;
  const auto exchanges_it = [&](const Mirror& own) {
    return own.key == parameter && own.lesser >= 0 && !graph.is_constant(has_image(graph, own, {}), 0);
  };
  return std::ranges::any_of(mirrors_, exchanges_it) || std::ranges::any_of(unfolded_, exchanges_it);
}

NodeId Folding::cost(formula::Graph& graph, const std::vector<int>& free, const std::vector<int>& shared) const {
  const NodeId zero = graph.constant(0);
  NodeId sum = zero;
  const auto bar = [&](NodeId condition) { sum = graph.make(Op::where, condition, graph.constant(INFINITY), sum); };
  const auto weigh = [&](NodeId weight) {
    sum = graph.make(Op::subtract, sum, graph.make(Op::multiply, graph.constant(2), graph.make(Op::log, weight)));
  };
  for (const int parameter : free) {
    if (period_of(parameter) > 0) weigh(cycle_weight(graph, parameter, {}, free, shared));
  }
  // A canonical point has its images' mass too.
  std::map<std::pair<int, bool>, NodeId> weights;
  for (const Mirror* mirror : mirrors_of(free, shared)) {
    const NodeId is_doubled = has_image(graph, *mirror, free);
    if (graph.is_constant(is_doubled, 0)) continue;
    const NodeId is_out_of_order =
        graph.make(Op::less, graph.input(mirror->key), mirror->lesser < 0 ? zero : graph.input(mirror->lesser));
    bar(graph.make(Op::min, is_doubled, is_out_of_order));
    NodeId& weight = weights.try_emplace(mirror->family(), graph.constant(1)).first->second;
    weight = graph.make(Op::add, weight,
                        graph.make(Op::where, is_doubled, image_weight(graph, *mirror, free, shared), zero));
  }
  for (const auto& entry : weights) weigh(entry.second);
  // Only a phase that has no copy in range costs so much.
  bar(graph.make(Op::less, graph.constant(100), sum));
  for (const auto& [parameter, least, most] : bands_) {
    if (!are_among({parameter}, free)) continue;
    const NodeId size = graph.make(Op::abs, graph.input(parameter));
    bar(graph.make(Op::less, size, graph.constant(least)));
    bar(graph.make(Op::less, graph.constant(most), size));
  }
  return sum;
}

}  // namespace kernfit::fitting::sampling
