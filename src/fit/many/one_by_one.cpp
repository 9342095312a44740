#include "fit/many/one_by_one.hpp"

#include <numeric>

#include "core/format.hpp"
#include "core/stopwatch.hpp"
#include "core/text.hpp"
#include "fit/infer/posterior/maps.hpp"
#include "fit/many/maps.hpp"
#include "fit/solve/team.hpp"
#include "kernfit/error.hpp"
#include "runtime/threads.hpp"

namespace kernfit::fitting::many {
namespace {

Column cells_of(const Column& whole, const std::vector<std::size_t>& rows) {
  Column own{.name = whole.name, .is_text = whole.is_text, .labels = whole.labels, .is_date = whole.is_date};
  for (const std::size_t row : rows) {
    if (!whole.numbers.empty()) own.numbers.push_back(whole.numbers[row]);
    if (whole.is_text) own.codes.push_back(whole.codes[row]);
  }
  return own;
}

Table part_of(const Table& table, const Dataset& data, const std::vector<std::size_t>& rows) {
  Table part{.source = table.source};
  for (const Column& column : table.columns) {
    const auto is_it = [&](const Column* bound) { return bound->name == column.name; };
    // A simulation's rows are picked again, by any column.
    if (data.timeline || std::ranges::any_of(data.binding.columns, is_it))
      part.columns.push_back(cells_of(column, rows));
  }
  if (data.series) part.verbatim.push_back(cells_of(*data.series, rows));
  return part;
}

batch::Verdict verdict_of(const FitResult& result) {
  using enum batch::Verdict;
  const auto any = [&](const auto& holds) { return std::ranges::any_of(result.parameters, holds); };
  if (result.status != FitStatus::converged)
    return result.status == FitStatus::stalled        ? stalled
           : result.status == FitStatus::not_polished ? not_polished
                                                      : iteration_limit;
  if (result.starts > 3 && result.starts_at_best < 2) return uncertain;
  if (any([](const FittedParameter& own) { return !own.held && !own.standard_error; })) return undetermined;
  return any([](const FittedParameter& own) { return own.at_bound; }) ? at_bound : converged;
}

// `posteriors` has each group's, without its draws.
void add_posteriors(const std::vector<std::optional<Posterior>>& posteriors, batch::Verdict* verdicts, FitMaps& maps) {
  const std::size_t count = posteriors.size();
  std::vector<std::string> names;
  for (const std::optional<Posterior>& own : posteriors) {
    if (!own) continue;
    for (const PosteriorValue& value : own->values) {
      if (std::ranges::count(names, value.name) == 0) names.push_back(value.name);
    }
  }
  auto* const numbers = sampling::allocate_posterior_maps<double>(maps, names, {{static_cast<std::int64_t>(count)}});
  std::fill_n(numbers, names.size() * sampling::maps_per_value * count, NAN);
  std::size_t failures = 0;
  for (std::size_t group = 0; group < count; ++group) {
    const std::optional<Posterior>& own = posteriors[group];
    if (!own) continue;
    failures += own->status == PosteriorStatus::converged ? 0 : 1;
    verdicts[group] =
        static_cast<batch::Verdict>(sampling::status_after(static_cast<CurveStatus>(verdicts[group]), own->status));
    for (const PosteriorValue& value : own->values) {
      std::size_t column = (std::ranges::find(names, value.name) - names.begin()) * sampling::maps_per_value;
      for (const double number : sampling::numbers_of(value)) numbers[column++ * count + group] = number;
    }
  }
  if (failures > 0) {
    maps.notes.push_back(
        formatted("warning: the posterior of {} has no summary. A fit of one alone, with --where, says why.",
                  count_of(failures, "group")));
  }
}

}  // namespace

FitMaps fit_one_by_one(const Table& table, const Dataset& data, const Assembly& assembly, const Formula& formula,
                       const std::vector<std::vector<std::size_t>>& groups, const FitOptions& options) {
  const Stopwatch clock;
  const batch::Form form{.parameters = static_cast<int>(assembly.axes.size()),
                         .derived = static_cast<int>(assembly.derived_names.size())};
  std::vector<int> order(form.parameters);
  std::iota(order.begin(), order.end(), 0);
  FitMaps maps{.device = "cpu"};
  MapsMemory memory(1);
  const auto results =
      allocate_maps<double>(maps, {form, order, assembly.axes, assembly.derived_names}, {{std::ssize(groups)}}, memory);
  mark_interrupted(results, form, 0, on_host);

  // The threads share the groups, unless a GPU was asked for.
  const bool is_on_cpu = !options.compute.device.starts_with("cuda");
  FitOptions each = options;
  if (!data.timeline) each.where.clear();
  each.on_progress = {};
  if (is_on_cpu) each.compute = {"cpu", 1};
  if (each.posterior && !each.posterior->ess) each.posterior->ess = sampling::usual_ess_of_many;
  std::vector<std::optional<Posterior>> posteriors(groups.size());
  std::atomic<std::size_t> done = 0;
  Team team(is_on_cpu ? thread_count(options.compute.threads) : 1, [&] {
    return !options.on_progress ||
           options.on_progress({static_cast<double>(done) / static_cast<double>(groups.size()), clock.seconds()});
  });
  parallel_for(team.threads, groups.size(), [&](std::size_t group, int) {
    if (team.should_stop()) return;
    const auto put = [&](int column, double value) { results.numbers[column * results.pitch + group] = value; };
    try {
      FitResult result = fit(part_of(table, data, groups[group]), formula, assembly.axes, each);
      results.verdicts[group] = verdict_of(result);
      if (!is_on_cpu) maps.device = result.device;
      std::ranges::move(result.derived, std::back_inserter(result.parameters));
      for (int at = 0; at < std::ssize(result.parameters); ++at) {
        put(at, result.parameters[at].value);
        put(form.error_column(at), result.parameters[at].standard_error.value_or(NAN));
      }
      put(form.cost_column(), result.cost);
      if (result.posterior) {
        for (PosteriorValue& value : result.posterior->values) value.draws = std::vector<double>();
        posteriors[group] = std::move(result.posterior);
      }
    } catch (const TooFewRows&) {
      results.verdicts[group] = batch::Verdict::too_few_samples;
    } catch (const InputError&) {
      // The whole table has passed every other check.
      results.verdicts[group] = batch::Verdict::not_finite;
    }
    ++done;
  });
  if (options.posterior) add_posteriors(posteriors, results.verdicts, maps);
  maps.was_interrupted = done < groups.size();
  maps.seconds.fit = clock.seconds();
  return maps;
}

}  // namespace kernfit::fitting::many
