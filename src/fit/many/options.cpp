#include "fit/many/options.hpp"

#include "core/require.hpp"
#include "core/text.hpp"
#include "fit/many/runner.hpp"
#include "fit/problem/fit_options.hpp"

namespace kernfit::fitting::many {

FitOptions without_sweep(FitOptions options) {
  options.top = FitOptions().top;
  options.prune = true;
  return options;
}

void check_many_options(const Formula& formula, const std::vector<Axis>& axes, const FitOptions& options) {
  if (!options.checkpoint.empty()) throw OptionError("--checkpoint is for a single curve.");
  FitOptions single = without_sweep(options);
  single.share.clear();
  check_options(formula, axes, single);
  if (options.cluster != nullptr)
    throw OptionError("only a single curve's sweep is shared among ranks. Run this without mpirun.");
  if (options.profile)
    throw OptionError("--profile is for a single fit. In place of --by, that takes indices, as in a[run].");
  std::vector<std::string> names = names_of(axes);
  for (const auto& start : options.start) names.push_back(start.first);
  for (const std::string& name : names)
    require<OptionError>(!is_labelled(formula, name), "one label's value, such as {}, is for a single fit.",
                         in_quotes(name));
  if (!options.covariance.empty()) throw OptionError("a covariance matrix is for a single curve.");
  if (!options.share.empty() && !options.polish) throw OptionError("--share needs the polish. Drop --no-polish.");
}

std::vector<int> shared_of(const std::vector<Axis>& axes, const FitOptions& options) {
  const std::vector<std::string> names = names_of(axes);
  std::vector<int> shared;
  for (const std::string& name : options.share) {
    const auto is_it = [&](const std::string& other) { return other == name || other.starts_with(name + '['); };
    require<OptionError>(std::ranges::any_of(names, is_it),
                         "--share names {}, which is no parameter.{} The parameters are {}.", in_quotes(name),
                         suggestion(name, names), joined(names, ", "));
    for (int at = 0; at < std::ssize(names); ++at) {
      if (is_it(names[at]) && std::ranges::count(shared, at) == 0) shared.push_back(at);
    }
  }
  std::ranges::sort(shared);
  check_parameter_count(axes, shared);
  return shared;
}

Team team_for(const FitOptions& options) {
  return {thread_count(options.compute.threads), [&] { return !options.on_progress || options.on_progress({}); }};
}

void add_notes(const Assembly& assembly, const Sharing& sharing, FitMaps& maps) {
  if (maps.derived.size() < assembly.derived_names.size())
    maps.notes.push_back(formatted("only the first {} derived values have maps.", maps.derived.size()));
  if (maps.shared_status == FitStatus::stalled || maps.shared_status == FitStatus::iteration_limit)
    maps.notes.emplace_back("warning: the shared parameters did not converge, so no curve's values are reliable.");
  if (sharing.starts > 1 && sharing.hits < 2)
    maps.notes.emplace_back(
        "warning: no two starts of the shared parameters agreed, so a better fit may have been missed.");
  if (!sharing.rivals.empty() && sharing.rivals[0].is_about_as_good)
    maps.notes.push_back("warning: " + sharing.rivals[0].warning());
  for (const FittedParameter& own : maps.shared) {
    if (own.at_bound)
      maps.notes.push_back(formatted("warning: {} is at its bound. The best value may lie beyond.", own.name));
    if (!own.standard_error && !own.held && !maps.was_interrupted)
      maps.notes.push_back("warning: the data does not determine " + own.name + ".");
  }
}

}  // namespace kernfit::fitting::many
