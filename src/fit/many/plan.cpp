#include "fit/many/plan.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "core/random.hpp"
#include "fit/fit_options.hpp"
#include "fit/polish/linearizer.hpp"
#include "fit/polish/resolution.hpp"
#include "formula/derivative.hpp"
#include "grid/axis.hpp"
#include "kernfit/error.hpp"
#include "runtime/threads.hpp"

namespace kernfit::fitting::many {
namespace {

// The grid's curves are held whole, and each is read for every measured curve.
constexpr double most_shape_numbers = 1 << 28;

// Its square must stay far from both ends of f32.
bool is_moderate(double size) { return size > 1e-12 && size < 1e12; }

bool f32_resolves(const std::vector<double>& column) {
  const auto [least, most] = std::ranges::minmax(column);
  const double size = std::max(-least, most);
  return size == 0 || (is_moderate(size) && (least == most || most - least > size / 100));
}

bool is_smooth(const Problem& problem) {
  return std::ranges::none_of(problem.graph.needed_by(problem.model), [&](NodeId id) {
    const Op op = problem.graph[id].op;
    return op == Op::abs || op == Op::min || op == Op::max || (op >= Op::less && op <= Op::where);
  });
}

}  // namespace

Plan::Plan(Problem problem, const std::vector<Axis>& axes, const FitOptions& options, std::vector<u64> starts)
    : problem_(std::move(problem)), space_(problem_, axes), starts_(std::move(starts)), polishes_(options.polish) {
  if (std::ssize(space_.free) > most_free || std::ssize(axes) > most_parameters) {
    throw OptionError(formatted("many curves can be fitted with at most {} free parameters, and {} in all.", most_free,
                                most_parameters));
  }
  // Without the polish, the user has asked for a point of the grid.
  if (options.start.empty() && options.polish) order_ = space_.linear;
  form_ = {static_cast<int>(order_.size()), static_cast<int>(space_.free.size()), static_cast<int>(axes.size()),
           options.loss == FitLoss::poisson};
  for (const bool wants_free : {true, false}) {
    for (int axis = 0; axis < form_.parameters; ++axis) {
      if (wants_free != grid::is_discrete(axes[axis]) && std::ranges::count(order_, axis) == 0) order_.push_back(axis);
    }
  }
  if (options.start.empty()) {
    lay_grid();
  } else {
    start_ = start_values(axes, options);
  }
}

void Plan::lay_grid() {
  // About five to the width of a basin. The polish does the rest.
  // It cannot cross a kink or a jump, so with those the search must come closer.
  const double points_per_change = is_smooth(problem_) ? 1.5 : 6;
  constexpr double usual_most_points = 20'000;
  const std::vector<double> variation = measure_variation(problem_, space_);
  std::vector<double> wishes;
  for (int slot = form_.linear; slot < form_.parameters; ++slot) {
    searched_.push_back(space_.axes[order_[slot]]);
    wishes.push_back(points_per_change * variation[order_[slot]]);
  }
  const double point_numbers = std::max<double>(samples() * shape_width(form_.linear), form_.parameters);
  searched_ = with_counts(std::move(searched_), wishes,
                          std::clamp(most_shape_numbers / 16 / point_numbers, 2.0, usual_most_points));
  const auto points = static_cast<double>(Grid(searched_).size());
  if (points * point_numbers > most_shape_numbers) {
    throw OptionError(
        formatted("each curve would be matched against {:.3g} grid points, and the most for these is {:.3g}. Give "
                  "smaller counts, or none.",
                  points, most_shape_numbers / point_numbers));
  }
  point_count_ = static_cast<u32>(points);
}

Values Plan::point(u32 index) const {
  if (point_count_ == 0) return start_;
  Values values(form_.parameters);
  for (std::size_t at = searched_.size(); at-- > 0; index /= searched_[at].size()) {
    values[order_[form_.linear + at]] = searched_[at].at(index % searched_[at].size());
  }
  return values;
}

Listing Plan::listing(int count) const {
  formula::Graph graph = problem_.graph;
  std::vector<NodeId> roots{problem_.model};
  for (int slot = 0; slot < count; ++slot) roots.push_back(differentiate(graph, problem_.model, order_[slot]));
  Listing listing;
  std::vector<int> places(graph.size());
  for (const NodeId id : graph.needed_by(roots)) {
    formula::Node node = graph[id];
    for (int slot = 0; slot < arity(node.op); ++slot) node.slots[slot] = places[node.slots[slot]];
    if (node.op == Op::input && node.input < form_.parameters) {
      node.input = static_cast<int>(std::ranges::find(order_, node.input) - order_.begin());
    }
    places[id] = static_cast<int>(listing.nodes.size());
    listing.nodes.push_back(node);
  }
  for (const NodeId root : roots) listing.results.push_back(places[root]);
  return listing;
}

double Plan::samples() const {
  return static_cast<double>(problem_.rows()) / static_cast<double>(starts_.empty() ? 1 : starts_.size() - 1);
}

double Plan::effort() const {
  constexpr double usual_steps = 8;
  const double model = problem_.effort() / static_cast<double>(problem_.rows());
  const double per_step = 3 * model + (form_.free + 2.0) * (form_.free + 2) / 2;
  const double per_point = (starts_.empty() ? 0 : model) + (form_.linear + 2.0) * (form_.linear + 2);
  return samples() * (usual_steps * per_step + point_count_ * per_point);
}

Values Plan::probe(u64 number) const {
  if (point_count_ == 0) return start_;
  Values values(form_.parameters);
  for (std::size_t at = 0; at < values.size(); ++at)
    values[at] = grid::value_along(space_.axes[at], random_fraction(number, at));
  return values;
}

bool Plan::suits_f32() const {
  // How many times the others may inflate a parameter's variance.
  constexpr double most_inflation = 300;
  constexpr u64 probes = 24;
  if (!std::all_of(problem_.columns.begin() + sigma_column, problem_.columns.end(), f32_resolves)) return false;
  const Problem sample = problem_.sample(formula::Evaluator::chunk_rows);
  Linearizer linearizer(sample, space_.free);
  u64 suited = 0;
  for (u64 number = 0; number < probes; ++number) {
    const LeastSquares* system = linearizer.at(probe(number), FitLoss::squares);
    if (system == nullptr || !is_moderate(system->column_norm(space_.free.size()))) continue;
    const Covariance covariance = system->covariance();
    bool suits = covariance.rank == space_.free.size();
    for (std::size_t at = 0; suits && at < space_.free.size(); ++at) {
      double inflation = 0;
      for (const double entry : covariance.factor[at]) inflation += std::pow(entry * system->column_norm(at), 2);
      suits = inflation < most_inflation && is_moderate(system->column_norm(at));
    }
    suited += suits ? 1 : 0;
  }
  return 3 * suited >= 2 * probes;
}

template <class Real>
Plan::Tables<Real> Plan::tables(int threads) const {
  Tables<Real> made{.task = {.polishes = polishes_, .rows = problem_.rows(), .point_count = point_count_}};
  for (int slot = 0; slot < form_.free; ++slot) {
    const int axis = order_[slot];
    const bool is_relative = space_.axes[axis].log || !space_.is_bounded(axis);
    made.task.bounds[slot] = {Real(space_.low[axis]), Real(space_.high[axis]),
                              Real(is_relative ? 0 : space_.span_at(axis, 1)),
                              Real(is_relative ? space_.span_at(axis, 1) : 0)};
  }
  for (const std::vector<double>& column : problem_.columns)
    made.columns.insert(made.columns.end(), column.begin(), column.end());

  const std::size_t points = std::max<u32>(point_count_, 1);
  const std::size_t width = shape_width(form_.linear);
  const std::size_t rows = starts_.empty() && point_count_ > 0 ? problem_.rows() : 0;
  made.points.resize(points * form_.parameters);
  made.shapes.resize(points * rows * width);
  std::vector evaluators(threads, with_slopes(problem_.graph, problem_.model, problem_.parameters,
                                              {order_.begin(), order_.begin() + form_.linear}));
  parallel_for(threads, points, [&](std::size_t index, int rank) {
    const Values values = point(index);
    for (int slot = 0; slot < form_.parameters; ++slot)
      made.points[index * form_.parameters + slot] = Real(values[order_[slot]]);
    formula::Evaluator& shapes = evaluators[rank];
    shapes.set_parameters(values);
    for (std::size_t first = 0; first < rows; first += shapes.chunk_rows) {
      const std::size_t count = std::min(shapes.chunk_rows, rows - first);
      shapes.run(problem_.columns, first, count);
      for (int part = 0; part <= form_.linear; ++part) {
        for (std::size_t row = 0; row < count; ++row)
          made.shapes[(index * rows + first + row) * width + part] = Real(shapes.result(part)[row]);
      }
    }
  });
  return made;
}

template Plan::Tables<float> Plan::tables(int) const;
template Plan::Tables<double> Plan::tables(int) const;

}  // namespace kernfit::fitting::many
