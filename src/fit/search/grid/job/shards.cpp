#include "kernfit/shards.hpp"

#include <algorithm>
#include <map>

#include "core/atomic_file.hpp"
#include "core/format.hpp"
#include "core/require.hpp"
#include "core/stopwatch.hpp"
#include "core/text.hpp"
#include "fit/fitter.hpp"
#include "fit/problem/fit_options.hpp"
#include "fit/problem/parameters.hpp"
#include "fit/search/grid/job/shard_file.hpp"
#include "grid/axis.hpp"
#include "io/columns.hpp"
#include "io/input_bytes.hpp"
#include "kernfit/error.hpp"

namespace kernfit {
namespace {

using fitting::ShardFile;

std::string difference(const ShardFile& found, const ShardFile& wanted) {
  const fitting::SweepRecord& own = found.swept.record;
  const fitting::SweepRecord& other = wanted.swept.record;
  if (std::string cause = difference(own.job, other.job); !cause.empty()) return cause;
  if (own.counts != other.counts) return "another grid";
  if (own.shard.count != other.shard.count) return formatted("a split into {}", own.shard.count);
  const auto polish_of = [](const FitOptions& options) {
    return std::tuple(options.polish, options.relative_sigma, options.profile, options.confidence);
  };
  return polish_of(found.options) != polish_of(wanted.options)
             ? "another --no-polish, --profile, --confidence or --relative-sigma"
             : "";
}

void check_none_missing(const std::map<int, std::string>& names, int count) {
  constexpr std::size_t most_named = 10;
  std::vector<std::string> missing;
  for (int number = 1; number <= count && missing.size() < most_named; ++number) {
    if (!names.contains(number)) missing.push_back(std::to_string(number));
  }
  if (missing.empty()) return;
  const std::size_t unnamed = count - names.size() - missing.size();
  const bool is_one = missing.size() == 1;
  throw InputError(formatted("of {} shards, {} {}{} {} missing. Run {} with --shard, and name {} too.", count,
                             is_one ? "number" : "numbers", joined(missing, ", "),
                             unnamed > 0 ? formatted(" and {} more", unnamed) : "", is_one ? "is" : "are",
                             is_one ? "it" : "them", is_one ? "its file" : "their files"));
}

}  // namespace

ShardResult fit_shard(const Table& table, const Formula& formula, const std::vector<Axis>& axes, Shard shard,
                      const std::filesystem::path& path, const FitOptions& options) {
  const Stopwatch clock;
  check_options(formula, axes, options);
  if (!options.start.empty()) throw OptionError("--start has no sweep to share, so it does not go with --shard.");
  formula::check_is_pointwise(formula::Syntax::of(formula), "--shard");
  shard = fitting::checked(shard);
  io::check_shape(table);
  const std::vector<Axis> all = fitting::find_parameters(table, formula, axes, options);
  for (const Axis& axis : all) {
    require<OptionError>(std::isfinite(grid::least(axis)) && std::isfinite(grid::most(axis)),
                         "--shard splits a grid, so {} needs a range with finite ends.", in_quotes(axis.name));
  }
  fitting::Fitter fitter(table, formula, all, options, fitting::labelled_axes(formula, axes));
  const fitting::Dataset& data = fitter.data();
  require<OptionError>(data.responses.size() == 1 && data.indices.empty() && data.binding.texts.empty() &&
                           !data.has_fitted_sigmas() && options.sigmas.empty() && options.covariance.empty() &&
                           options.loss != FitLoss::binomial,
                       "--shard takes one response with a plain --sigma, no index, no text and no trials.");
  const bool writes = options.cluster == nullptr || options.cluster->rank() == 0;
  // A path that cannot be written should show now, and not after hours.
  if (writes && !std::filesystem::exists(path)) static_cast<void>(AtomicFile(path));

  ShardResult result{.notes = fitter.data().notes};
  const fitting::SweepResult swept = fitter.sweep_shard(shard, result.notes);
  result.grid = fitter.summarise(swept);
  result.was_interrupted = !swept.record.remaining.empty();
  if (writes && !result.was_interrupted) write_shard(path, swept, options, table, fitter.data());
  result.device = swept.device;
  result.seconds = {clock.seconds(), swept.compile_seconds, swept.seconds};
  return result;
}

struct Shards::Contents : ShardFile {};

Shards::Shards(const std::vector<std::filesystem::path>& paths) {
  if (paths.empty()) throw OptionError("there are no shards to merge. Name the files that fit --shard wrote.");
  Contents all{fitting::read_shard(paths[0])};
  std::map<int, std::string> names{{all.swept.record.shard.number, io::source_name(paths[0])}};
  std::vector<std::string> devices{all.swept.device};
  for (const std::filesystem::path& path : std::span(paths).subspan(1)) {
    ShardFile shard = fitting::read_shard(path);
    const std::string name = io::source_name(path);
    if (const std::string cause = difference(shard, all); !cause.empty()) {
      throw InputError(formatted("{} does not belong with {}: it is for {}.", name, io::source_name(paths[0]), cause));
    }
    const auto [number, count] = shard.swept.record.shard;
    if (const auto [earlier, is_new] = names.emplace(number, name); !is_new) {
      throw InputError(formatted("shard {}/{} is given twice, as {} and {}.", number, count, earlier->second, name));
    }
    if (std::ranges::count(devices, shard.swept.device) == 0) devices.push_back(shard.swept.device);
    all.swept.record.add(shard.swept.record);
    all.swept.seconds += shard.swept.seconds;
    if (!shard.table) continue;
    shard.swept = std::move(all.swept);
    all = {std::move(shard)};
  }
  check_none_missing(names, all.swept.record.shard.count);
  all.swept.record.shard = {};
  std::ranges::sort(devices);
  all.swept.device = joined(devices, ", ");
  contents_ = std::make_shared<const Contents>(std::move(all));
}

const FitOptions& Shards::options() const { return contents_->options; }

FitResult Shards::merge(const FitOptions& options) const {
  const Stopwatch clock;
  const fitting::SweepJob& job = contents_->swept.record.job;
  const Formula formula(job.formula);
  check_options(formula, job.axes, options);
  if (!options.start.empty()) throw OptionError("a merge polishes from the shards' best points, and takes no --start.");
  const Table& table = contents_->table.value();  // NOLINT(bugprone-unchecked-optional-access)
  io::check_shape(table);
  fitting::Fitter fitter(table, formula, job.axes, options);
  if (const std::string cause = difference(job, job_of(formula, job.axes, fitter.data(), options)); !cause.empty()) {
    throw OptionError(formatted("these shards cannot be merged with these options: they are for {}.", cause));
  }
  FitResult result = fitter.finish(contents_->swept, contents_->notes);
  result.dropped_rows = contents_->dropped_rows;
  result.seconds.total = clock.seconds();
  return result;
}

}  // namespace kernfit
