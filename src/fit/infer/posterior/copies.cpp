#include "fit/infer/posterior/copies.hpp"

#include <algorithm>

namespace kernfit::fitting::sampling {

Copies::Copies(formula::Graph& graph, const std::vector<Range>& ranges, const std::vector<int>& free,
               std::vector<NodeId> cycles)
    : graph_(graph), ranges_(ranges), cycles_(std::move(cycles)) {
  for (int at = 0; at < std::ssize(ranges); ++at)
    original_.push_back({std::ranges::count(free, at) > 0 ? graph.input(at) : formula::no_node, at});
}

bool Copies::is_known(const Mirror::Image& image, const Point& point) const {
  return std::ranges::none_of(image.inputs(), [&](int at) { return point[at].node == formula::no_node; });
}

Copies::Point Copies::image(const Mirror& mirror, const Point& point) const {
  Point moved = point;
  for (const Mirror::Image& image : mirror.images) {
    Value& value = moved[image.parameter] = {formula::no_node};
    if (is_known(image, point)) value.node = at(point, image.value(graph_));
    if (image.is_half_on && value.node != formula::no_node) {
      const NodeId half = graph_.make(Op::multiply, graph_.constant(0.5), at(point, cycles_[image.parameter]));
      value.node = graph_.make(Op::add, value.node, half);
    } else if (image.is_plain()) {
      const Value& before = point[image.terms[0].source];
      const double factor = image.terms[0].factor;
      value = {value.node, before.source, factor * before.factor, factor * before.shift + image.shift};
    }
  }
  return moved;
}

NodeId Copies::at(const Point& point, NodeId expression) const {
  return graph_.with_inputs(expression, [&](int input) { return point[input].node; });
}

NodeId Copies::is_in_range(int parameter, const Value& value) const {
  const auto [low, high, is_logarithmic, turn, is_cyclic] = ranges_[parameter];
  std::pair<double, double> ends{-INFINITY, INFINITY};
  if (value.source >= 0 && !ranges_[value.source].is_cyclic) {
    const Range& from = ranges_[value.source];
    ends = std::minmax({value.factor * from.low + value.shift, value.factor * from.high + value.shift});
  }
  if (is_cyclic || (ends.first >= low && ends.second <= high)) return graph_.constant(1);
  if (turn == 0 && (ends.first >= high || ends.second <= low)) return graph_.constant(0);
  NodeId is_inside = graph_.constant(1);
  if (value.node == formula::no_node) return is_inside;
  if (turn > 0) {
    const NodeId turns =
        graph_.make(Op::divide, graph_.make(Op::subtract, value.node, graph_.constant(low)), graph_.constant(turn));
    return graph_.make(Op::less, graph_.make(Op::subtract, turns, graph_.make(Op::floor, turns)),
                       graph_.constant((high - low) / turn));
  }
  if (ends.first < low) is_inside = graph_.make(Op::less, graph_.constant(low), value.node);
  if (ends.second > high) is_inside = both(is_inside, graph_.make(Op::less, value.node, graph_.constant(high)));
  return is_inside;
}

NodeId Copies::is_in_range(const Point& point) const {
  NodeId all = graph_.constant(1);
  for (int at = 0; at < std::ssize(point); ++at) all = both(all, is_in_range(at, point[at]));
  return all;
}

NodeId Copies::both(NodeId first, NodeId second) const {
  if (graph_.is_constant(first, 0) || graph_.is_constant(second, 0)) return graph_.constant(0);
  return graph_.make(Op::multiply, first, second);
}

// Where it stretches those of many curves, that would swamp the data, so the image is left out.
NodeId Copies::stretch(const Mirror& mirror, const Point& point) const {
  NodeId weight = graph_.constant(1);
  int stretched = 0;
  for (const Mirror::Image& image : mirror.images) {
    if (image.terms.size() != 1 || !image.terms[0].is_scaled() || ranges_[image.parameter].is_logarithmic) continue;
    if (!is_known(image, point) || ++stretched > 1) return graph_.constant(0);
    weight = graph_.make(Op::abs, at(point, image.terms[0].scale(graph_)));
  }
  return weight;
}

}  // namespace kernfit::fitting::sampling
