#include "fit/infer/posterior/setting.hpp"

#include <algorithm>

#include "core/require.hpp"
#include "fit/problem/fit_options.hpp"
#include "fit/search/places.hpp"
#include "fit/search/structure.hpp"
#include "formula/difference.hpp"
#include "grid/axis.hpp"

namespace kernfit::fitting::sampling {
namespace {

std::string unused(std::string name, const std::vector<Axis>& axes) {
  while (std::ranges::count(axes, name, &Axis::name) > 0) name += '_';
  return name;
}

}  // namespace

Noise single_noise(bool has_sigma, const FitOptions& options) {
  if (is_for_counts(options.loss)) return {};
  if (!has_sigma) return {Noise::Kind::scaled, "sigma"};
  // The fit takes the scale of the absolute loss from the residuals too.
  return options.relative_sigma || options.loss == FitLoss::absolute ? Noise{Noise::Kind::scaled, "sigma_scale"}
                                                                     : Noise();
}

std::vector<Noise> noise_of(const Dataset& data, bool has_sigma, const FitOptions& options) {
  std::vector<Noise> all;
  for (const Dataset::Response& response : data.responses) {
    Noise own = single_noise(has_sigma, options);
    if (response.estimates_sigma) own = {Noise::Kind::own, "sigma_" + data.syntax.responses[all.size()].name};
    if (response.has_fitted_sigma) own = {Noise::Kind::fitted};
    own.unit = response.unit;
    all.push_back(std::move(own));
  }
  return all;
}

void check_prior_names(const std::vector<Axis>& axes, const std::vector<Noise>& noise, const FitOptions& options) {
  std::vector<std::string> names;
  for (const Axis& axis : axes) {
    if (!grid::is_discrete(axis)) names.push_back(axis.name);
  }
  for (const Noise& own : noise) {
    if (!own.name.empty()) names.push_back(unused(own.name, axes));
  }
  require<OptionError>(!names.empty(), "--posterior has nothing to sample: every parameter is held.");
  Priors(options).check_names(names);
}

double likely_sigma(const FitOptions& options, double cost, double freedom) {
  const double mean = cost / std::max(freedom, 1.0);
  if (!(mean > 0)) return 1e-20;
  if (options.loss == FitLoss::absolute) return mean;
  if (options.loss != FitLoss::cauchy) return std::sqrt(mean);
  return std::sqrt(std::expm1(mean / (options.huber_delta * options.huber_delta)));
}

Setting::Setting(const Assembly& fitted, std::vector<u64> curves, std::vector<int> together,
                 const std::vector<Noise>& noise, std::span<const double> responses, const FitOptions& options,
                 const std::vector<Values>& answers)
    : problem(fitted.problem),
      axes(fitted.axes),
      derived_names(fitted.derived_names),
      groups(std::move(curves)),
      shared(std::move(together)),
      priors(options) {
  priors.narrow(axes);
  if (!answers.empty() && std::ssize(axes) <= batch::most_parameters)
    folding = Folding(one_curve(), axes, priors, answers);
  add_sigmas(noise, !shared.empty() || !options.share.empty() || !problem.blocks.empty());
  problem.blocks = {};
  if (!problem.uncertain.empty() || problem.whitening) correlated = problem;
  add_weights(fitted.problem, noise, responses);
  if (is_for_counts(problem.loss)) problem.beside_model = {formula::precise_log(problem.graph, problem.model)};
  if (problem.loss == FitLoss::binomial)
    problem.beside_model.push_back(formula::precise_log(problem.graph, problem.failures));

  const auto varied =
      std::ranges::count_if(axes, [](const Axis& axis) { return grid::least(axis) < grid::most(axis); });
  require<OptionError>(varied <= batch::most_parameters,
                       "--posterior takes at most {} parameters, beside those of one index, and there are {}.",
                       batch::most_parameters, varied);
  find_spread_parameters();
}

void Setting::find_spread_parameters() {
  const Problem curve = sample();
  const Space space(curve, axes);
  const Structure structure(curve, space);
  spread = own_parameters();
  std::erase_if(spread, [&](int at) { return places_across(curve, space, at, 1, 1).empty(); });
  for (const int at : spread) frequencies += structure.roles[at] == Role::frequency ? 1 : 0;
}

// Each is flat in its logarithm, unless it has a prior.
void Setting::add_sigmas(const std::vector<Noise>& noise, bool is_shared) {
  int scale = -1;
  for (const Noise& own : noise) {
    int& axis = sigmas.emplace_back(own.kind == Noise::Kind::scaled ? scale : -1);
    if (own.name.empty() || axis >= 0) continue;
    std::string name = unused(own.name, axes);
    while (std::ranges::count(derived_names, name) > 0) name = unused(name += '_', axes);
    axis = static_cast<int>(axes.size());
    const Distribution* const prior = priors.of(name);
    axes.push_back({name, 0, INFINITY, 0, prior == nullptr});
    if (prior != nullptr) prior->narrow(axes.back());
    if (own.kind == Noise::Kind::scaled) scale = axis;
    if (is_shared) shared.push_back(axis);
  }
}

void Setting::add_weights(const Problem& fitted, const std::vector<Noise>& noise, std::span<const double> responses) {
  formula::Graph& graph = problem.graph;
  const auto added = static_cast<int>(axes.size() - fitted.parameters);
  const auto renumbered = [&](NodeId root) {
    return graph.with_inputs(root, [&](int input) {
      return std::cmp_less(input, fitted.parameters) || formula::is_signal(input) ? formula::no_node
                                                                                  : graph.input(input + added);
    });
  };
  problem.parameters = axes.size();
  problem.model = renumbered(problem.model);
  problem.term = problem.screened = problem.spread = formula::no_node;
  problem.sizing.clear();
  if (added == 0 && !fitted.fits_sigmas()) return;

  // A simulation's points stay in the last column.
  const auto place = static_cast<int>(problem.columns.size()) - (problem.dynamics ? 1 : 0);
  if (noise.size() > 1) problem.columns.emplace(problem.columns.begin() + place, responses.begin(), responses.end());
  NodeId sigma = formula::no_node;
  for (std::size_t at = 0; at < noise.size(); ++at) {
    const double unit = noise[at].kind == Noise::Kind::own ? noise[at].unit : 1;
    const NodeId own = noise[at].kind == Noise::Kind::fitted ? renumbered(fitted.spread)
                       : sigmas[at] < 0 ? graph.constant(1)
                                        : graph.make(Op::divide, graph.input(sigmas[at]), graph.constant(unit));
    const NodeId is_it = graph.make(Op::equal, graph.input(static_cast<int>(axes.size()) + place),
                                    graph.constant(static_cast<double>(at)));
    sigma = at == 0 || own == sigma ? own : graph.make(Op::where, is_it, own, sigma);
  }
  for (std::size_t row = 0; row < problem.rows(); ++row) {
    const Noise::Kind kind = noise[noise.size() > 1 ? static_cast<std::size_t>(responses[row]) : 0].kind;
    if (kind == Noise::Kind::fitted || kind == Noise::Kind::own) problem.columns[batch::sigma_column][row] = 1;
  }
  problem.beside_model = {graph.make(Op::divide, graph.constant(1), sigma),
                          graph.make(Op::negate, graph.make(Op::log, sigma))};
}

std::vector<int> Setting::own_parameters() const {
  std::vector<int> own;
  for (int at = 0; at < std::ssize(axes); ++at) {
    if (!grid::is_discrete(axes[at]) && std::ranges::count(shared, at) == 0) own.push_back(at);
  }
  return own;
}

Values Setting::at_priors(Values values) const {
  for (std::size_t at = 0; at < values.size(); ++at) {
    if (const Distribution* prior = priors.of(axes[at].name)) values[at] = prior->typical_value();
  }
  return values;
}

Problem Setting::sample() const {
  Problem curve = one_curve().sample(1000);
  curve.beside_model.clear();
  return curve;
}

Problem Setting::one_curve() const {
  Problem curve = problem;
  curve.blocks = {};
  if (groups.size() <= 2) return curve;
  std::size_t longest = 0;
  for (std::size_t group = 1; group + 1 < groups.size(); ++group) {
    if (groups[group + 1] - groups[group] > groups[longest + 1] - groups[longest]) longest = group;
  }
  for (std::vector<double>& column : curve.columns)
    column = std::vector(column.data() + groups[longest], column.data() + groups[longest + 1]);
  return curve;
}

}  // namespace kernfit::fitting::sampling
