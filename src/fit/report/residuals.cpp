#include "fit/report/residuals.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/format.hpp"
#include "core/random.hpp"
#include "core/text.hpp"
#include "fit/infer/scatter.hpp"
#include "fit/problem/losses.hpp"
#include "io/columns.hpp"
#include "runtime/long_vector.hpp"

namespace kernfit::fitting {
namespace {

Column labelled(const std::string& name, const std::vector<std::string>& labels, std::vector<std::int32_t> codes) {
  return {.name = name, .is_text = true, .codes = std::move(codes), .labels = labels};
}

// Back from blocks and responses to the order of the table.
void put_in_order(const std::vector<std::size_t>& rows, Table& table) {
  if (std::ranges::is_sorted(rows)) return;
  std::vector<std::size_t> order = tabulate(rows.size(), 1, [](std::size_t at) { return at; });
  std::ranges::stable_sort(order, {}, [&](std::size_t at) { return rows[at]; });
  const auto reorder = [&](auto& items) {
    if (!items.empty()) items = tabulate(order.size(), 1, [&](std::size_t at) { return items[order[at]]; });
  };
  for (Column& column : table.columns) {
    reorder(column.numbers);
    reorder(column.codes);
  }
}

// Of each residual with the next in the same block, along a column. Von Neumann's ratio gives it a known spread.
double serial_correlation(const Dataset& data, const std::vector<double>& column,
                          std::vector<std::pair<std::size_t, double>>& residuals) {
  const auto block_of = [&](std::size_t row) { return data.has_blocks ? data.indices[0].codes[row] : 0; };
  // Ties are not left in the file's order, which may be that of the responses.
  std::ranges::sort(residuals, {}, [&](const auto& own) {
    return std::tuple(block_of(own.first), column[own.first], random_bits(0, own.first));
  });
  double squares = 0;
  double differences = 0;
  for (std::size_t at = 1; at < residuals.size(); ++at) {
    if (block_of(residuals[at].first) != block_of(residuals[at - 1].first)) continue;
    squares += std::pow(residuals[at].second, 2) + std::pow(residuals[at - 1].second, 2);
    differences += std::pow(residuals[at].second - residuals[at - 1].second, 2);
  }
  return 1 - differences / squares;
}

// Outliers would hide a pattern, or make one. Counts keep theirs, as sparse ones are mostly a smooth run of zeros.
void clip_outliers(std::vector<std::pair<std::size_t, double>>& residuals) {
  const auto middle = residuals.begin() + std::ssize(residuals) / 2;
  std::ranges::nth_element(residuals, middle, {}, [](const auto& own) { return std::abs(own.second); });
  const double most = 4 * std::abs(middle->second);
  for (auto& [row, residual] : residuals) residual = std::clamp(residual, -most, most);
}

// The columns along which a pattern may show, each with its name.
std::vector<std::pair<std::string, const std::vector<double>*>> orders_of(const Dataset& data, const Problem& problem,
                                                                          std::size_t response) {
  const formula::Binding& binding = data.binding;
  const auto name_of = [&](int input) { return in_quotes(binding.column_names[input - data.parameters]); };
  const NodeId time = binding.signals.time;
  if (problem.dynamics)
    return {{time == formula::no_node ? "the rows" : name_of(binding.graph[time].input), &problem.columns.back()}};
  std::vector<std::pair<std::string, const std::vector<double>*>> orders;
  for (const int input : binding.graph.inputs_under(binding.responses[response].model)) {
    if (std::cmp_greater_equal(input, data.parameters) && !binding.holds_text(input - data.parameters))
      orders.emplace_back(name_of(input), &data.columns[input - data.parameters]);
  }
  return orders;
}

}  // namespace

Table take_residuals(Dataset& data, Problem& problem, std::vector<double> model, const std::string& sigma_name,
                     int threads) {
  Table table{.source = "the residuals"};
  const auto add = [&](Column column) {
    column.name = io::unused_name(column.name, table);
    table.columns.push_back(std::move(column));
  };
  const std::size_t count = model.size();
  const bool has_several = data.responses.size() > 1;
  const bool is_binomial = problem.loss == FitLoss::binomial;
  std::vector<double>& measured = problem.columns[batch::response_column];
  std::vector<double>& sigmas = problem.columns[batch::sigma_column];
  std::vector<double> trials;
  if (is_binomial) trials = tabulate(count, 1, [&](std::size_t row) { return trials_of(sigmas[row]); });
  for (std::size_t row = 0; row < count && (has_several || is_binomial); ++row) {
    const double unit = is_binomial ? 1 / trials[row] : data.responses[data.response_of(row)].unit;
    for (std::vector<double>* values : {&measured, &model, &sigmas}) (*values)[row] *= unit;
  }
  const bool shows_sigma = problem.has_sigma && !is_binomial;
  // Without a sigma to show, its memory serves.
  std::vector<double> residuals = shows_sigma ? long_vector(count, threads) : std::exchange(sigmas, {});
  in_parts(threads, count, rows_per_part, [&](IndexRange own) {
    for (std::size_t row = own.begin; row < own.end; ++row) residuals[row] = measured[row] - model[row];
  });

  for (std::size_t at = 0; at < data.binding.model_columns; ++at) {
    const Column& whole = *data.binding.columns[at];
    const std::string& name = data.binding.column_names[at];
    if (data.binding.holds_text(at)) {
      add(labelled(name, whole.labels, tabulate(count, 1, [&](std::size_t row) {
                     return whole.is_text ? whole.codes[data.rows[row]] : Column::missing_code;
                   })));
    } else {
      add(Column::of_numbers(name,
                             has_several || data.timeline
                                 ? tabulate(count, 1, [&](std::size_t row) { return whole.numbers[data.rows[row]]; })
                                 : std::move(data.columns[at])));
    }
  }
  std::vector<const Index*> indices(data.indices.size());
  std::ranges::transform(data.indices, indices.begin(), [](const Index& index) { return &index; });
  std::ranges::sort(indices, {}, &Index::column);
  for (const Index* index : indices) add(labelled(index->column, index->labels, index->codes));
  if (const std::optional<Column>& series = data.series;
      series &&
      std::ranges::none_of(table.columns, [&](const Column& own) { return own.is_text && own.name == series->name; }))
    add(labelled(series->name, series->labels,
                 tabulate(count, 1, [&](std::size_t row) { return series->codes[data.rows[row]]; })));
  if (has_several) {
    std::vector<std::string> names(data.responses.size());
    std::ranges::transform(data.syntax.responses, names.begin(), &formula::Response::name);
    add(labelled("response", names, {data.columns.back().begin(), data.columns.back().end()}));
  }
  const formula::Response& first = data.syntax.responses[0];
  add(Column::of_numbers(has_several ? "measured" : first.name + (is_binomial ? "/trials" : ""), std::move(measured)));
  add(Column::of_numbers("model", std::move(model)));
  add(Column::of_numbers("residual", std::move(residuals)));
  if (shows_sigma) add(Column::of_numbers(sigma_name, std::move(sigmas)));
  if (is_binomial) add(Column::of_numbers("trials", std::move(trials)));
  if (!problem.uncertain.empty()) {
    const std::vector<double>& own = problem.columns[problem.response_sigma_column];
    add(Column::of_numbers("sigma_" + (has_several ? "measured" : first.name), tabulate(count, 1, [&](std::size_t row) {
                             return own[row] * data.responses[data.response_of(row)].unit;
                           })));
  }
  for (std::size_t at = 0; at < problem.uncertain.size(); ++at) {
    add(Column::of_numbers("sigma_" + data.binding.column_names[data.binding.uncertain[at].input - data.parameters],
                           problem.columns[problem.uncertain[at].sigma_column]));
  }
  put_in_order(data.rows, table);
  return table;
}

std::vector<std::string> find_patterns(const Dataset& data, const Problem& problem, const std::vector<double>& model) {
  constexpr std::size_t most_rows = 5000;
  // In standard deviations. Noise passes it about once in two thousand fits.
  constexpr double least_significance = 3.3;
  constexpr double least_correlation = 0.1;
  std::vector<std::string> warnings;
  for (std::size_t response = 0; response < data.responses.size() && !problem.whitening; ++response) {
    std::vector<std::pair<std::size_t, double>> residuals;
    double misses = 0;
    double sizes = 0;
    for (const std::size_t row : problem.spread_rows(most_rows)) {
      if (data.response_of(row) != response) continue;
      residuals.emplace_back(row, standard_residual(problem, model, row));
      misses += std::abs(problem.response()[row] - model[row]);
      sizes += std::abs(problem.response()[row]);
    }
    // Less is what rounding in a file or in the fit leaves.
    if (!(misses > 1e-6 * sizes)) continue;
    if (!is_for_counts(problem.loss)) clip_outliers(residuals);
    const std::size_t pairs =
        residuals.size() - std::min(std::max<std::size_t>(problem.blocks.size(), 1), residuals.size());
    for (const auto& [name, column] : orders_of(data, problem, response)) {
      const double correlation = serial_correlation(data, *column, residuals);
      if (!(correlation > std::max(least_correlation, least_significance / std::sqrt(static_cast<double>(pairs) + 3))))
        continue;
      warnings.push_back(formatted(
          "the residuals{} show a pattern along {}: neighbours correlate by {:.2f}. The model misses something, or the "
          "noise is not independent, so the errors are too small.",
          data.responses.size() > 1 ? " of " + in_quotes(data.syntax.responses[response].name) : "", name,
          correlation));
      break;
    }
  }
  return warnings;
}

}  // namespace kernfit::fitting
