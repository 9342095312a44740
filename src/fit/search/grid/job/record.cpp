#include "fit/search/grid/job/record.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/checksum.hpp"
#include "fit/problem/fit_options.hpp"

namespace kernfit::fitting {
namespace {

// Of the numbers that the fit reads, as the table holds them. The way its file is written plays no part.
std::string checksum_of(const Dataset& data) {
  const std::size_t count = data.binding.formula_columns;
  std::map<std::string, const std::vector<double>*> columns{{"", &data.sigma}};
  for (std::size_t at = 0; at < count; ++at) columns[data.binding.column_names[at]] = &data.columns[at];
  Checksum sum;
  for (const auto& [name, values] : columns) {
    sum.add({reinterpret_cast<const char*>(values->data()), values->size() * sizeof(double)});
  }
  return formatted("{}x{}-{}", data.rows.size(), count + (data.sigma.empty() ? 0 : 1), sum.text());
}

}  // namespace

SweepJob job_of(const Formula& formula, const std::vector<Axis>& axes, const Dataset& data, const FitOptions& options) {
  const double delta = has_delta(options.loss) ? options.huber_delta : 1;
  return {formula.text(), axes, checksum_of(data), options.loss, delta, options.top};
}

Shard checked(Shard shard) {
  if (shard.count < 1 || shard.count > most_shards || shard.number < 0 || shard.number > shard.count) {
    throw OptionError(formatted("--shard {}/{} is no shard. Write I/N, with I from 1 to N and N at most {}.",
                                shard.number, shard.count, most_shards));
  }
  return {shard.number == 0 ? shard.count : shard.number, shard.count};
}

Grid SweepRecord::grid() const {
  std::vector<Axis> axes = job.axes;
  for (std::size_t at = 0; at < axes.size(); ++at) {
    if (axes[at].size() == 0) axes[at].count = counts[at];
  }
  return Grid(std::move(axes));
}

std::vector<grid::Box> SweepRecord::shard_boxes() const {
  return grid::deal({grid::whole(grid())}, shard.number - 1, shard.count);
}

void SweepRecord::add(const SweepRecord& other) {
  remaining.insert(remaining.end(), other.remaining.begin(), other.remaining.end());
  evaluated += other.evaluated;
  if (other.precision)
    precision = precision.value_or(*other.precision) == other.precision ? *other.precision : Precision::mixed;
  for (const std::string& warning : other.warnings) {
    if (std::ranges::count(warnings, warning) == 0) warnings.push_back(warning);
  }
  best.insert(best.end(), other.best.begin(), other.best.end());
  std::ranges::sort(best, {}, [](const GridPoint& point) { return std::pair(point.cost, point.index); });
  std::set<u64> seen;
  std::erase_if(best, [&](const GridPoint& point) { return !seen.insert(point.index).second; });
  best.resize(std::min<std::size_t>(best.size(), job.top));
}

}  // namespace kernfit::fitting
