// Where mirrors take a point, as nodes of a graph, and whether the copy lies in the ranges. Input n is parameter n.
#pragma once

#include "fit/infer/posterior/mirror.hpp"

namespace kernfit::fitting::sampling {

struct Range {
  double low;
  double high;
  bool is_logarithmic;
  // Of a phase whose range is less than a turn, so that an image may lie on either side of it. Otherwise 0.
  double turn = 0;
  // Whether it goes all the way round, and so is never out of range.
  bool is_cyclic = false;
};

class Copies {
 public:
  struct Value {
    // It is `no_node` if it depends on a parameter that is not free.
    NodeId node;
    // If this is not -1, the value is factor × source + shift, and so lies between known ends.
    int source = -1;
    double factor = 1;
    double shift = 0;
  };
  // A value for each parameter.
  using Point = std::vector<Value>;

  // `cycles` has the length of each cyclic parameter's, wherever a mirror moves one on by a half.
  Copies(formula::Graph& graph, const std::vector<Range>& ranges, const std::vector<int>& free,
         std::vector<NodeId> cycles);

  formula::Graph& graph() const { return graph_; }
  const Point& original() const { return original_; }
  Point image(const Mirror& mirror, const Point& point) const;
  // An expression in the parameters, as it is at the point.
  NodeId at(const Point& point, NodeId expression) const;
  // These give 0 or 1, and a constant if the ranges decide it.
  NodeId is_in_range(int parameter, const Value& value) const;
  NodeId is_in_range(const Point& point) const;
  NodeId both(NodeId first, NodeId second) const;
  // The weight of the image over the point's own, which is how far the mirror stretches the priors.
  NodeId stretch(const Mirror& mirror, const Point& point) const;

 private:
  bool is_known(const Mirror::Image& image, const Point& point) const;

  formula::Graph& graph_;
  const std::vector<Range>& ranges_;
  std::vector<NodeId> cycles_;
  Point original_;
};

}  // namespace kernfit::fitting::sampling
