// A change of the parameters that leaves the curve as it is, and undoes itself.
#pragma once

#include <optional>

#include "fit/problem/space.hpp"

namespace kernfit::fitting::sampling {

struct Mirror {
  // factor × source, times the parameter `times` and over those of `over`, where there are any.
  struct Term {
    int source;
    double factor = 1;
    int times = -1;
    std::vector<int> over;

    bool is_scaled() const { return times >= 0 || !over.empty(); }
    double scale(const Values& values) const;
    NodeId scale(formula::Graph& graph) const;
  };
  // What `parameter` becomes.
  struct Image {
    int parameter;
    std::vector<Term> terms;
    double shift = 0;
    // Whether an epoch also moves on by half its cycle, which only its weight has to know.
    bool is_half_on = false;

    bool is_plain() const { return terms.size() == 1 && !terms[0].is_scaled(); }
    // Of a plain one, if its source lies between these.
    std::pair<double, double> ends_for(std::pair<double, double> ends) const;
    std::vector<int> inputs() const;
    NodeId value(formula::Graph& graph) const;
  };

  // A point is canonical if `key` is at least `lesser`, or for -1, at least 0.
  int key;
  int lesser = -1;
  std::vector<Image> images;

  void add(int parameter, int source, double factor = 1, double shift = 0) {
    images.push_back({parameter, {{source, factor}}, shift});
  }
  Values applied_to(const Values& values) const;
  // Of `applied_to`, if those of the values are independent.
  Values errors_of_image(const Values& values, const Values& errors) const;
  // Null if the parameter stays.
  const Image* image_of(int parameter) const;
};

// The mirror with the images of the linear parameters that keep the curve at `point`. If those stretch their space,
// it must be by the ratio of its keys or by its `follower`.
std::optional<Mirror> with_linear_images(Mirror mirror, const Problem& sample, const Space& space, const Values& point,
                                         int follower);

}  // namespace kernfit::fitting::sampling
