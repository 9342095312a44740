#include "fit/infer/posterior/mirror.hpp"

#include <Eigen/LU>
#include <Eigen/QR>
#include <algorithm>

#include "fit/model/model.hpp"

namespace kernfit::fitting::sampling {
namespace {

constexpr double closeness = 1e-4;

Eigen::VectorXd curve_at(const Model& model, const Values& values) {
  const std::vector<double> curve = model.curve(values);
  return Eigen::Map<const Eigen::VectorXd>(curve.data(), std::ssize(curve));
}

// The curve of each linear parameter, and then what is left without them.
Eigen::MatrixXd basis_at(const Model& model, const std::vector<int>& linear, Values values) {
  const Values sizes = values;
  for (const int at : linear) values[at] = 0;
  const Eigen::VectorXd rest = curve_at(model, values);
  Eigen::MatrixXd basis(rest.size(), linear.size() + 1);
  for (Eigen::Index column = 0; const int at : linear) {
    values[at] = sizes[at] == 0 ? 1 : sizes[at];
    basis.col(column++) = (curve_at(model, values) - rest) / values[at];
    values[at] = 0;
  }
  basis.rightCols(1) = rest;
  return basis;
}

// Of a term whose factor is only its value at the point.
std::optional<Mirror::Term> form_of(const Mirror::Term& term, const Mirror& mirror, int follower, const Values& point) {
  const int source = term.source;
  const double multiple = term.factor;
  std::vector<Mirror::Term> forms;
  if (mirror.lesser >= 0) forms = {{source, 1, mirror.key, {mirror.lesser}}, {source, 1, mirror.lesser, {mirror.key}}};
  if (follower >= 0) forms.insert(forms.end(), {{source, 1, follower}, {source, 1, -1, {follower}}});
  for (Mirror::Term& form : forms) {
    if (form.scale(point) * multiple < 0) form.factor = -1;
    if (std::abs(form.scale(point) / multiple - 1) < closeness) return form;
  }
  return std::nullopt;
}

}  // namespace

double Mirror::Term::scale(const Values& values) const {
  double product = times < 0 ? factor : factor * values[times];
  for (const int at : over) product /= values[at];
  return product;
}

NodeId Mirror::Term::scale(formula::Graph& graph) const {
  NodeId product = graph.constant(factor);
  if (times >= 0) product = graph.make(Op::multiply, product, graph.input(times));
  for (const int at : over) product = graph.make(Op::divide, product, graph.input(at));
  return product;
}

std::pair<double, double> Mirror::Image::ends_for(std::pair<double, double> ends) const {
  return std::minmax({terms[0].factor * ends.first + shift, terms[0].factor * ends.second + shift});
}

std::vector<int> Mirror::Image::inputs() const {
  std::vector<int> all;
  for (const Term& term : terms) {
    all.push_back(term.source);
    if (term.times >= 0) all.push_back(term.times);
    all.insert(all.end(), term.over.begin(), term.over.end());
  }
  return all;
}

NodeId Mirror::Image::value(formula::Graph& graph) const {
  NodeId sum = graph.constant(shift);
  for (const Term& term : terms) {
    const NodeId product = graph.make(Op::multiply, term.scale(graph), graph.input(term.source));
    sum = graph.is_constant(sum, 0) ? product : graph.make(Op::add, sum, product);
  }
  return sum;
}

Values Mirror::applied_to(const Values& values) const {
  Values moved = values;
  for (const auto& [parameter, terms, shift, is_half_on] : images) {
    double& value = moved[parameter] = shift;
    for (const Term& term : terms) value += term.scale(values) * values[term.source];
  }
  return moved;
}

Values Mirror::errors_of_image(const Values& values, const Values& errors) const {
  Values moved = errors;
  for (const Image& image : images) {
    double& error = moved[image.parameter] = 0;
    for (const Term& term : image.terms) error = std::hypot(error, term.scale(values) * errors[term.source]);
  }
  return moved;
}

const Mirror::Image* Mirror::image_of(int parameter) const {
  const auto image = std::ranges::find(images, parameter, &Image::parameter);
  return image == images.end() ? nullptr : &*image;
}

std::optional<Mirror> with_linear_images(Mirror mirror, const Problem& sample, const Space& space, const Values& point,
                                         int follower) {
  std::vector<int> linear = space.linear;
  std::erase_if(linear, [&](int at) { return mirror.image_of(at) != nullptr; });
  if (linear.empty()) return std::nullopt;
  const Eigen::Index count = std::ssize(linear);
  const Model model(sample);
  Eigen::MatrixXd before = basis_at(model, linear, point);
  const Eigen::MatrixXd after = basis_at(model, linear, mirror.applied_to(point));
  before.col(count) -= after.col(count);
  const Eigen::VectorXd norms = after.leftCols(count).colwise().norm();
  const Eigen::MatrixXd multiples =
      norms.cwiseInverse().asDiagonal() *
      (after.leftCols(count) * norms.cwiseInverse().asDiagonal()).colPivHouseholderQr().solve(before);
  if (!multiples.allFinite()) return std::nullopt;
  // Then the image weighs as much as the point, whatever the form. Its multiples near the answer will do for the
  // ranges.
  const bool keeps_volume = std::abs(std::abs(multiples.leftCols(count).determinant()) - 1) < closeness;
  for (Eigen::Index row = 0; row < count; ++row) {
    Mirror::Image image{linear[row]};
    if (std::abs(multiples(row, count)) * norms[row] > closeness * after.col(count).norm())
      image.shift = multiples(row, count);
    for (Eigen::Index column = 0; column < count; ++column) {
      if (std::abs(multiples(row, column)) * norms[row] <= 1e-6 * before.col(column).norm()) continue;
      const double multiple = multiples(row, column);
      const bool is_whole = std::abs(multiple / std::round(multiple) - 1) < 1e-6;
      image.terms.push_back({linear[column], is_whole ? std::round(multiple) : multiple});
    }
    const auto is_scaled = [](const Mirror::Term& term) { return std::abs(std::abs(term.factor) - 1) > closeness; };
    if (!keeps_volume && std::ranges::any_of(image.terms, is_scaled)) {
      const auto form = image.terms.size() == 1 ? form_of(image.terms[0], mirror, follower, point) : std::nullopt;
      if (!form) return std::nullopt;
      image.terms = {*form};
    }
    const bool stays = image.is_plain() && image.terms[0].source == image.parameter && image.terms[0].factor == 1;
    if (!stays || image.shift != 0) mirror.images.push_back(std::move(image));
  }
  return mirror;
}

}  // namespace kernfit::fitting::sampling
