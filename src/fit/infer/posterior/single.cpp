#include "fit/infer/posterior/single.hpp"

#include <unordered_map>

#include "core/format.hpp"
#include "core/require.hpp"
#include "core/stopwatch.hpp"
#include "fit/infer/posterior/effort.hpp"
#include "fit/infer/posterior/sampler.hpp"
#include "fit/infer/posterior/starts.hpp"
#include "fit/problem/fit_options.hpp"
#include "fit/report/curve_data.hpp"
#include "fit/search/noise.hpp"
#include "grid/axis.hpp"

namespace kernfit::fitting::sampling {
namespace {

using Draws = std::vector<std::vector<double>>;

// With more, the labels of an index can only have chains of their own.
constexpr std::size_t most_sampled_jointly = 24;

// The sampler's own steps keep the error of an integration well below the noise.
double tolerance_for(const Problem& problem, const FitOptions& options, const FitResult& result) {
  const double noise =
      result.sigma == SigmaUse::residuals ? likely_sigma(options, result.cost, static_cast<double>(result.rows)) : 1;
  const double ratio = noise / std::sqrt(problem.response_squares());
  return std::isnan(ratio) ? simulation::polish_tolerance : std::clamp(1e-3 * ratio, simulation::final_tolerance, 1e-5);
}

class SingleSampler {
 public:
  SingleSampler(const SingleFit& fit, const Dataset& data, const Assembly& assembly, FitResult& result)
      : fit_(fit),
        options_(fit.options.posterior.value_or(PosteriorOptions())),
        data_(data),
        assembly_(assembly),
        blocks_(assembly.problem.blocks),
        result_(result),
        noise_(noise_of(data, assembly.problem.has_sigma, fit.options)),
        best_(in_order([](const FittedParameter& parameter) { return parameter.value; })),
        errors_(in_order([](const FittedParameter& own) { return own.standard_error.value_or(INFINITY); })),
        setting_(assembly, blocks_.empty() ? std::vector<u64>{0, assembly.problem.rows()} : blocks_.starts(), shared(),
                 noise_, noise_.size() > 1 ? std::span(data.columns.back()) : std::span<const double>(), fit.options,
                 {blocks_.values_in(0, best_)}) {
    setting_.problem.tolerance = tolerance_for(assembly.problem, fit.options, result);
    setting_.shared_rivals = fit.minima.shared_rivals;
    if (blocks_.empty())
      setting_.scores =
          in_order([](const FittedParameter& own) { return own.value / own.standard_error.value_or(INFINITY); });
  }

  // Chains of all the labels at once weigh the modes of shared parameters best, but not those of each label's own. With
  // many labels they are far slower.
  bool suits_labels() const {
    constexpr std::size_t most_labels_together = 12;
    const auto is_phase = [&](int at) { return setting_.folding.period_of(at) > 0; };
    return blocks_.size() > most_labels_together || shared().empty() || !setting_.spread.empty() ||
           std::ranges::any_of(setting_.own_parameters(), is_phase);
  }

  void run() {
    const double ess = options_.ess.value_or(1000);
    std::vector<Values> starts = other_starts();
    const std::vector<Values> climbs = blocks_.empty() ? climbing_starts(setting_, best_) : std::vector<Values>();
    Target target(setting_, Target::Of::own_parameters, starts, climbs);
    const std::size_t curves = setting_.groups.size() - 1;
    const int threads = thread_count(fit_.options.compute.threads);
    const TimeEstimate estimate = estimate_sampling(target, single_effort(target, ess, false), curves, false, threads);
    const Compute compute = setting_.correlated ? Compute{"cpu", threads} : fit_.options.compute;
    run_on_device(compute, estimate, result_.notes, [&](const Device& device) {
      const Effort effort = single_effort(target, ess, device.gpu.has_value());
      target.prepare(effort);
      curves_at_once(target, sizeof(double), curves, device);
      const auto fit_of = [&](std::size_t curve, CurveFit& fit) { return fit = fit_in(curve), true; };
      const Stopwatch starting;
      std::optional<Target> widened;
      if (may_combine_modes()) {
        ModeSampler<double> first(target, effort, options_.seed, batch::Sigmas::column, device);
        std::ranges::move(first.combined_modes(fit_of), std::back_inserter(starts));
        widened.emplace(setting_, Target::Of::own_parameters, starts, climbs).prepare(effort);
      }
      Sampler<double> sampler(widened ? *widened : target, effort, options_.seed, batch::Sigmas::column, device);
      if (device.gpu) result_.seconds.compile += starting.seconds();
      const Stopwatch clock;
      sampler.run({.count = curves}, {0, curves}, fit_of, [&](double part) {
        const auto& on_progress = fit_.options.on_progress;
        return !on_progress || on_progress({.fraction = part, .seconds = clock.seconds(), .is_sampling = true});
      });
      Posterior posterior{.chains = effort.chains, .draws = effort.draws, .device = device.name()};
      report(sampler, target, ess, posterior);
      result_.posterior = std::move(posterior);
      result_.seconds.posterior = clock.seconds();
    });
  }

 private:
  bool may_combine_modes() const {
    return blocks_.empty() && !setting_.problem.is_integrated() &&
           (!data_.indices.empty() || setting_.spread.size() > 1);
  }

  // A number of each of the result's parameters, in the assembly's order.
  Values in_order(double (*number_of)(const FittedParameter&)) const {
    std::unordered_map<std::string, double> by_name;
    for (const FittedParameter& parameter : result_.parameters) by_name[parameter.name] = number_of(parameter);
    Values values;
    for (int slot = 0; slot < std::ssize(assembly_.axes); ++slot) {
      for (std::size_t block = 0; block < (blocks_.is_local(slot) ? blocks_.size() : 1); ++block)
        values.push_back(by_name.at(name_in(assembly_.axes[slot].name, blocks_.is_local(slot), block)));
    }
    return values;
  }

  std::string name_in(const std::string& name, bool is_local, std::size_t block) const {
    return is_local ? indexed_name(name, data_.indices[0].labels[block]) : name;
  }

  std::vector<int> shared() const {
    std::vector<int> slots;
    for (int slot = 0; slot < std::ssize(assembly_.axes) && !blocks_.empty(); ++slot) {
      if (!blocks_.is_local(slot) && !grid::is_discrete(assembly_.axes[slot])) slots.push_back(slot);
    }
    return slots;
  }

  Values with_sigmas(Values values) const {
    values.resize(setting_.axes.size());
    for (std::size_t at = 0; at < noise_.size(); ++at) {
      if (setting_.sigmas[at] < 0) continue;
      const bool is_own = noise_[at].kind == Noise::Kind::own && result_.sigmas[at].second > 0;
      values[setting_.sigmas[at]] =
          is_own ? result_.sigmas[at].second
                 : likely_sigma(fit_.options, result_.cost, static_cast<double>(result_.degrees_of_freedom));
    }
    return values;
  }

  CurveFit fit_in(std::size_t block) const {
    CurveFit fit(with_sigmas(blocks_.values_in(block, best_)), blocks_.values_in(block, errors_));
    fit.errors.resize(fit.values.size(), NAN);
    return fit;
  }

  // Where the search's starts ended, but for those that are far worse, and the best with its priors' typical values.
  std::vector<Values> other_starts() const {
    const Problem& problem = assembly_.problem;
    std::vector<Values> starts{setting_.at_priors(blocks_.values_in(0, best_))};
    const CopyRanking ranking(setting_, setting_.own_parameters(), setting_.shared);
    std::ranges::move(ranking.starts(fit_in(0), CopyRanking::many), std::back_inserter(starts));
    if (blocks_.empty()) add_ends(problem, starts);
    for (Values& start : starts) start = with_sigmas(std::move(start));
    std::ranges::move(spread_starts(setting_, blocks_.values_in(0, best_), blocks_.empty()),
                      std::back_inserter(starts));
    return starts;
  }

  void add_ends(const Problem& problem, std::vector<Values>& starts) const {
    constexpr double budget = 2e9;
    constexpr std::size_t most_searched = 60;
    const std::vector<Axis> axes = without_sigma_parameters(problem, assembly_.axes);
    const Problem pointwise = problem.pointwise();
    const Space space(pointwise, axes);
    // Labels that were fitted in blocks are now in the graph, so the fit's minima do not carry over.
    const Minima none;
    const Minima& minima = &assembly_ == &fit_.assembly ? fit_.minima : none;
    std::vector<Minimum> ends = minima.ends;
    // The fit's search stops once it is sure of the best, and may not have seen the second best.
    if ((ends.empty() || !problem.is_integrated()) && space.free.size() <= most_searched) {
      const double effort = search_sample(pointwise, space).effort();
      const int count =
          problem.is_integrated() ? 24 : static_cast<int>(std::clamp(budget / (2000 * effort), 32.0, 512.0));
      std::ranges::move(find_ends(pointwise, space, count), std::back_inserter(ends));
    }
    std::ranges::stable_sort(ends, {}, &Minimum::cost);
    for (const Solution& solution : minima.solutions) ends.insert(ends.begin(), {0, solution.values});
    const auto most =
        static_cast<std::size_t>(std::clamp(budget / (50 * problem.effort()), 4.0, problem.dynamics ? 16.0 : 128.0));
    for (const Minimum& end : ends) {
      Values values = best_;
      for (const int at : space.free) values[at] = end.values[at];
      const auto is_near = [&](const Values& known) {
        return std::ranges::all_of(space.free, [&](int at) {
          return std::abs(known[at] - values[at]) <= std::min(1e-2 * std::abs(known[at]), errors_[at]);
        });
      };
      if (starts.size() < most && !is_near(best_) && std::ranges::none_of(starts, is_near))
        starts.push_back(std::move(values));
    }
  }

  bool is_local(NodeId derived) const {
    return std::ranges::any_of(assembly_.problem.graph.inputs_under(derived),
                               [&](int slot) { return blocks_.is_local(slot); });
  }

  void report(Sampler<double>& sampler, const Target& target, double ess, Posterior& posterior) {
    const Sizes& sizes = target.sizes();
    const Findings<double>& own = sampler.own();
    std::vector<Draws> draws(own.verdicts.size());
    for (u32 curve = 0; curve < draws.size(); ++curve) draws[curve] = sampler.draws_of(curve);
    Draws shared_draws = sampler.shared_draws();
    const bool has_draws = std::ranges::none_of(draws, &Draws::empty);
    if (!has_draws) posterior.draws = 0;

    // An unbounded parameter comes first, as it is the cause of any other trouble.
    Verdict worst{Verdict::Cause::none};
    std::size_t culprit = 0;
    const auto add = [&](std::string name, const Findings<double>& found, std::size_t curve, int reported,
                         Draws& from) {
      const Verdict verdict = found.verdicts[curve];
      if (verdict.culprit == reported && verdict.cause > worst.cause)
        std::tie(worst, culprit) = std::pair(verdict, posterior.values.size());
      const std::size_t pitch = found.statistics.size() / found.verdicts.size();
      posterior.values.push_back(
          value_of(std::move(name), found.statistics[curve * pitch + reported], PosteriorStatus::converged));
      if (has_draws) posterior.values.back().draws = std::move(from[reported]);
    };
    const auto add_each = [&](int reported, bool for_each_block) {
      for (std::size_t curve = 0; curve < (for_each_block ? blocks_.size() : 1); ++curve)
        add(name_in(target.name_of(reported), for_each_block, curve), own, curve, reported, draws[curve]);
    };
    for (int axis = 0, slot = 0, shared = 0; axis < std::ssize(setting_.axes); ++axis) {
      if (std::ranges::count(setting_.shared, axis) > 0)
        add(setting_.axes[axis].name, sampler.shared(), 0, shared++, shared_draws);
      else if (!grid::is_discrete(setting_.axes[axis]))
        add_each(slot++, !blocks_.empty());
    }
    for (int at = 0; at < sizes.derived; ++at) add_each(sizes.free + at, is_local(assembly_.problem.derived[at]));

    posterior.status = worst.status();
    if (posterior.status == PosteriorStatus::converged) {
      for (const PosteriorValue& value : posterior.values) {
        if (std::isnan(value.q50))
          result_.warnings.push_back(formatted("{} has no value at some draws, so it has no summary.", value.name));
      }
      if (setting_.priors.names().empty()) warn_of_distance(posterior);
      return keep_draws(posterior);
    }
    if (posterior.status == PosteriorStatus::interrupted)
      result_.status = FitStatus::interrupted;
    else
      result_.warnings.push_back(explain(worst, target, posterior.values[culprit], ess));
    for (PosteriorValue& value : posterior.values) value.mean = value.sd = value.q05 = value.q50 = value.q95 = NAN;
  }

  // A rate's amplitudes go with it, so those without a label come first.
  void warn_of_distance(const Posterior& posterior) const {
    std::vector<FittedParameter> fitted = result_.parameters;
    std::ranges::stable_sort(fitted, {}, [](const FittedParameter& own) { return own.name.ends_with(']'); });
    for (const FittedParameter& own : fitted) {
      const auto value = std::ranges::find(posterior.values, own.name, &PosteriorValue::name);
      const auto warning = value == posterior.values.end() ? std::nullopt : explain_distance(*value, own.value);
      if (warning) return result_.warnings.push_back(*warning);
    }
  }

  // An even sample of them, for the curve's bands.
  void keep_draws(const Posterior& posterior) const {
    constexpr std::size_t most_numbers = 400'000;
    const std::size_t all = posterior.values[0].draws.size();
    const std::size_t count = std::min(all, std::clamp<std::size_t>(most_numbers / posterior.values.size(), 200, 2000));
    std::unordered_map<std::string, std::vector<double>> by_name;
    for (const PosteriorValue& value : posterior.values) {
      std::vector<double>& kept = by_name[value.name];
      for (std::size_t at = 0; at < count; ++at) kept.push_back(value.draws[at * all / count]);
    }
    CurveData curve = CurveData::of(result_.curve);
    curve.draws.count = count;
    for (const std::string& name : curve.names) curve.draws.parameters.push_back(std::move(by_name[name]));
    for (const int axis : setting_.sigmas)
      curve.draws.scatters.push_back(axis < 0 ? Values() : by_name[setting_.axes[axis].name]);
    result_.curve = std::move(curve).into_curve();
  }

  const SingleFit& fit_;
  PosteriorOptions options_;
  const Dataset& data_;
  const Assembly& assembly_;
  const Blocks& blocks_;
  FitResult& result_;
  std::vector<Noise> noise_;
  Values best_;
  Values errors_;
  Setting setting_;
};

}  // namespace

void add_posterior(const SingleFit& fit, FitResult& result) {
  const Blocks& blocks = fit.assembly.problem.blocks;
  if (blocks.empty()) return SingleSampler(fit, fit.data, fit.assembly, result).run();

  bool has_own = false;
  for (int slot = 0; slot < std::ssize(fit.assembly.axes); ++slot)
    has_own = has_own || (blocks.is_local(slot) && !grid::is_discrete(fit.assembly.axes[slot]));
  const auto is_for_label = [](const std::string& name) { return name.ends_with(']'); };
  if (has_own && std::ranges::none_of(Priors(fit.options).names(), is_for_label)) {
    SingleSampler by_label(fit, fit.data, fit.assembly, result);
    const bool is_large = result.parameters.size() > most_sampled_jointly;
    if (is_large || by_label.suits_labels()) {
      const std::size_t warnings = result.warnings.size();
      by_label.run();
      const bool may_do_better = result.posterior && result.posterior->status == PosteriorStatus::not_mixed;
      if (is_large || !may_do_better) return;
      result.warnings.resize(warnings);
    }
  }

  FitOptions options = fit.options;
  options.start.clear();
  Dataset data(fit.table, result.curve.formula(), fit.axes, options, Dataset::Indexing::in_the_graph);
  const Assembly joint = assemble(data, fit.axes, options, fit.labelled);
  SingleSampler(fit, data, joint, result).run();
}

}  // namespace kernfit::fitting::sampling
