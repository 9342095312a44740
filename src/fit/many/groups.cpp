// A long table of groups.
#include <algorithm>
#include <numeric>

#include "core/require.hpp"
#include "core/stopwatch.hpp"
#include "core/text.hpp"
#include "fit/infer/posterior/setting.hpp"
#include "fit/many/one_by_one.hpp"
#include "fit/many/options.hpp"
#include "fit/many/shared_fit.hpp"
#include "fit/problem/fit_options.hpp"
#include "fit/problem/parameters.hpp"
#include "fit/problem/rows.hpp"
#include "grid/axis.hpp"
#include "io/columns.hpp"
#include "runtime/long_vector.hpp"

namespace kernfit {
namespace fitting::many {
namespace {

// The dataset's rows, group by group.
struct Groups {
  Groups(const Table& table, const std::string& by, Dataset& data)
      : labels(labels_of(table, by)), order(data.rows.size()) {
    std::iota(order.begin(), order.end(), 0);
    if (const std::size_t loose =
            std::erase_if(order, [&](std::size_t at) { return labels.is_missing(data.rows[at]); })) {
      data.notes.push_back(
          formatted("dropped {} without a value in {}.", count_of(loose, "row"), in_quotes(labels.name)));
    }
    require<InputError>(!order.empty(), "{}, column {}: no row to fit has a group.", table.source,
                        in_quotes(labels.name));
    io::note_look_alikes(labels.name, labels.labels, data.notes);
    const auto code_of = [&](std::size_t at) { return labels.codes[data.rows[at]]; };
    if (!std::ranges::is_sorted(order, {}, code_of)) std::ranges::stable_sort(order, {}, code_of);
    starts.resize(labels.labels.size() + 1);
    for (const std::size_t at : order) ++starts[code_of(at) + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (std::size_t column = 0; column < data.binding.formula_columns; ++column) {
      const std::vector<double> values =
          tabulate(order.size(), 1, [&](std::size_t at) { return data.columns[column][order[at]]; });
      for (std::size_t group = 0; group < size(); ++group)
        check_resolution(table, *data.binding.columns[column], of(group, values));
    }
  }

  std::size_t size() const { return labels.labels.size(); }
  template <class Item>
  std::span<const Item> of(std::size_t group, const std::vector<Item>& items) const {
    return std::span(items).subspan(starts[group], starts[group + 1] - starts[group]);
  }

  // Each group's rows of the table. A simulation needs those that are not fitted too.
  std::vector<std::vector<std::size_t>> table_rows(const Dataset& data) const {
    std::vector<std::vector<std::size_t>> all(size());
    if (data.timeline) {
      for (std::size_t row = 0; row < labels.size(); ++row) {
        if (!labels.is_missing(row)) all[labels.codes[row]].push_back(row);
      }
      return all;
    }
    for (std::size_t group = 0; group < size(); ++group) {
      for (const std::size_t at : of(group, order)) all[group].push_back(data.rows[at]);
      std::ranges::sort(all[group]);
      all[group].erase(std::ranges::unique(all[group]).begin(), all[group].end());
    }
    return all;
  }

  Column labels;
  std::vector<std::size_t> order;
  std::vector<u64> starts;
};

// Such a group would be left out of the shared values unseen. One that has no rows at all was meant to be.
void check_sizes(const Table& table, const Dataset& data, const Groups& groups, const std::vector<Axis>& axes,
                 const std::vector<int>& shared) {
  std::vector<std::string> own;
  for (int at = 0; at < std::ssize(axes); ++at) {
    if (!grid::is_discrete(axes[at]) && std::ranges::count(shared, at) == 0) own.push_back(axes[at].name);
  }
  for (std::size_t group = 0; group < groups.size(); ++group) {
    const std::span rows = groups.of(group, groups.order);
    if (!rows.empty())
      check_group_size(table, groups.labels.name, groups.labels.labels[group], rows.size(), data.rows[rows[0]], own);
  }
}

FitMaps fit_together(const Table& table, const Dataset& data, const Groups& groups, const Assembly& assembly,
                     const FitOptions& options, const std::vector<std::string>& hints) {
  const std::vector<int> shared = shared_of(assembly.axes, options);
  if (!shared.empty()) check_sizes(table, data, groups, assembly.axes, shared);
  Team team = team_for(options);
  const Workload work{{.count = groups.size()}, {{static_cast<std::int64_t>(groups.size())}}};
  SharedFit fitted =
      fit_shared({assembly.problem.with_rows(groups.order), assembly.axes, assembly.start, assembly.derived_names},
                 groups.starts, shared, work, options, hints, team);
  add_notes(assembly, fitted.sharing, fitted.maps);
  return std::move(fitted.maps);
}

}  // namespace
}  // namespace fitting::many

FitMaps fit_groups(const Table& table, const std::string& by, const Formula& formula, const std::vector<Axis>& axes,
                   const FitOptions& options) {
  using namespace fitting;
  using namespace fitting::many;
  const Stopwatch clock;
  check_many_options(formula, axes, options);
  io::check_shape(table);
  const std::vector<Axis> all = find_parameters(table, formula, axes, without_sweep(options), by);
  for (const std::string& index : formula.index_columns()) {
    require<OptionError>(
        table.find(index) != &table.column(by),
        "--by {0} gives each group its own parameters, so they need no [{0}]. Name the others with --share.", index);
  }
  Dataset data(table, formula, all, options, Dataset::Indexing::in_the_graph, by);
  data.is_for_many_curves = true;
  const Groups groups(table, by, data);
  Assembly assembly = assemble(data, all, options);
  if (options.posterior)
    sampling::check_prior_names(assembly.axes, sampling::noise_of(data, assembly.problem.has_sigma, options), options);
  const bool knows_sigmas = assembly.problem.is_pointwise() && !data.estimates_sigmas();
  require<OptionError>(
      knows_sigmas || (options.share.empty() && data.indices.empty()),
      "sigmas that are found with the fit, and errors in x, take no --share or index beside --by. Drop --by and "
      "index each group's own parameters, as in a[{}].",
      by);
  FitMaps maps = knows_sigmas
                     ? fit_together(table, data, groups, assembly, options, offset_hints(data, 1))
                     : fit_one_by_one(table, data, assembly, formula, groups.table_rows(data), without_sweep(options));
  maps.notes.insert(maps.notes.begin(), data.notes.begin(), data.notes.end());
  maps.groups = Column::of_text(groups.labels.name, groups.labels.labels);
  maps.seconds.total = clock.seconds();
  return maps;
}

}  // namespace kernfit
