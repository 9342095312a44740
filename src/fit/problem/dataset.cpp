#include "fit/problem/dataset.hpp"

#include <algorithm>

#include "core/require.hpp"
#include "core/text.hpp"
#include "fit/problem/fit_options.hpp"
#include "fit/problem/rows.hpp"
#include "fit/problem/sigmas.hpp"
#include "grid/axis.hpp"
#include "io/columns.hpp"
#include "runtime/long_vector.hpp"

namespace kernfit::fitting {
namespace {

// Works out the response and the sigmas on the dataset's rows, and checks them.
class Measurer {
 public:
  Measurer(const Table& table, const std::vector<Axis>& axes, const FitOptions& options, Dataset& data)
      : table_(table),
        axes_(axes),
        parameters_(axes.size()),
        options_(options),
        data_(data),
        threads_(thread_count(options.compute.threads)) {}

  void run() {
    std::vector<NodeId> measured;
    std::vector<NodeId> sigmas;
    bool has_sigma = data_.responses.size() > 1 && options_.loss != FitLoss::poisson;
    for (const formula::Response& own : data_.binding.responses) {
      Dataset::Response& response = data_.responses[measured.size()];
      const bool is_given = own.sigma != formula::no_node;
      response.has_fitted_sigma = is_given && has_parameter(own.sigma);
      response.estimates_sigma = !is_given && data_.responses.size() > 1 && options_.loss != FitLoss::poisson;
      has_sigma |= is_given;
      measured.push_back(own.measured);
      sigmas.push_back(is_given && !response.has_fitted_sigma ? own.sigma : data_.binding.graph.constant(1));
    }
    check_fitted_sigmas();
    for (std::size_t response = 0; response < measured.size(); ++response) check_has_residuals(response);
    data_.response = evaluate(data_.stacked(measured));
    if (has_sigma) data_.sigma = evaluate(data_.stacked(sigmas));
    if (!options_.covariance.empty()) take_diagonal();
    for (std::size_t row = 0; row < data_.rows.size(); ++row) check_row(row);
    for (const auto& [input, sigma] : data_.binding.uncertain) check_input_sigma(input, sigma);
    if (options_.loss == FitLoss::binomial) take_trials();
    if (!is_for_counts(options_.loss) && (data_.responses.size() > 1 || data_.has_fitted_sigmas())) set_sizes();
  }

 private:
  bool has_parameter(NodeId node) const {
    return std::ranges::any_of(data_.binding.graph.inputs_under(node),
                               [&](std::size_t input) { return input < parameters_ || formula::is_signal(input); });
  }
  std::vector<double> evaluate(NodeId node) const {
    return formula::Evaluator(data_.binding.graph, node, parameters_)
        .on_all_rows(data_.columns, data_.rows.size(), threads_);
  }
  std::string place_of(std::size_t row) const { return io::row_place(table_, data_.rows[row]); }
  // Of the cell, if the node is a column.
  std::string place_of(std::size_t row, NodeId node) const {
    if (node == formula::no_node || data_.binding.graph[node].op != Op::input) return place_of(row);
    return io::cell_place(table_, *data_.binding.columns[data_.binding.graph[node].input - parameters_],
                          data_.rows[row]);
  }

  void check_fitted_sigmas() const {
    const auto is_fitted = [&](const formula::UncertainInput& input) { return has_parameter(input.sigma); };
    require<OptionError>(data_.binding.uncertain.empty() ||
                             (!data_.has_fitted_sigmas() && std::ranges::none_of(data_.binding.uncertain, is_fitted)),
                         "with errors in a column, no --sigma may hold a parameter or the model.");
    if (!data_.has_fitted_sigmas()) return;
    require<OptionError>(options_.loss != FitLoss::binomial, "--trials may hold no parameter.");
    require<OptionError>(options_.loss == FitLoss::squares,
                         "a --sigma that holds a parameter or the model needs --loss squares.");
    require<OptionError>(
        !options_.relative_sigma,
        "--relative-sigma does not go with a fitted sigma. Give that a factor, as in --sigma 's*model' --param s.");
  }

  // The likeliest sigma of a response that can be met exactly is 0, whatever that does to the others.
  void check_has_residuals(std::size_t at) const {
    const std::vector<int> inputs = data_.binding.graph.inputs_under(data_.binding.responses[at].model);
    const std::size_t free = std::ranges::count_if(
        inputs, [&](std::size_t input) { return input < parameters_ && !grid::is_discrete(axes_[input]); });
    require<TooFewRows>(!data_.responses[at].estimates_sigma || data_.responses[at].rows > free,
                        "{0} has {1} for {2}, which leaves none to show its sigma. Give it one, as in --sigma {3}=0.1.",
                        in_quotes(data_.syntax.responses[at].name), count_of(data_.responses[at].rows, "row"),
                        count_of(free, "parameter"), data_.syntax.responses[at].name);
  }

  void take_diagonal() {
    const std::size_t side = table_.rows();
    require<InputError>(options_.covariance.size() == side * side,
                        "the covariance matrix must have a row and a column for each of the {} of {}.",
                        count_of(side, "row"), table_.source);
    require<InputError>(data_.rows.size() <= Whitening::most_rows, "a covariance matrix may have at most {} rows.",
                        Whitening::most_rows);
    for (const std::size_t row : data_.rows) data_.sigma.push_back(std::sqrt(options_.covariance[row * side + row]));
  }

  void check_row(std::size_t row) const {
    const double response = data_.response[row];
    if (!data_.sigma.empty() && options_.loss != FitLoss::binomial &&
        !(data_.sigma[row] > 0 && std::isfinite(data_.sigma[row]))) {
      throw InputError(formatted("{}: {} is not a usable uncertainty. Remove the row or drop --sigma.",
                                 place_of(row, data_.binding.responses[data_.response_of(row)].sigma),
                                 data_.sigma[row]));
    }
    if (!std::isfinite(response)) {
      throw InputError(formatted("{}: the response, {}, has no finite value here. Leave such rows out with --where.",
                                 place_of(row), in_quotes(data_.syntax.responses[data_.response_of(row)].name)));
    }
    if (response < 0 && is_for_counts(options_.loss)) {
      throw InputError(formatted("{}: the response is {}, and --loss {} needs counts of 0 or more.", place_of(row),
                                 response, loss_name(options_.loss)));
    }
  }

  void check_input_sigma(int input, NodeId node) const {
    const std::vector<double> sigmas = evaluate(node);
    const auto bad = std::ranges::find_if(sigmas, [](double sigma) { return !(sigma >= 0 && std::isfinite(sigma)); });
    if (bad == sigmas.end()) return;
    throw InputError(formatted("{}: {} is not a usable uncertainty of {}. Give 0 where it is exact.",
                               place_of(bad - sigmas.begin(), node), *bad,
                               in_quotes(data_.binding.column_names[input - parameters_])));
  }

  void take_trials() {
    const bool may_be_shares = std::ranges::max(data_.response) <= 1;
    for (std::size_t row = 0; row < data_.rows.size(); ++row) {
      const double trials = data_.sigma[row];
      double& successes = data_.response[row];
      if (!(trials >= 1 && trials <= 1e12) || trials != std::round(trials)) {
        throw InputError(formatted("{}: {} is not a number of trials, which is whole and at least 1.",
                                   place_of(row, data_.binding.responses[data_.response_of(row)].sigma), trials));
      }
      // As where the response is share*total.
      if (std::abs(successes - std::round(successes)) <= 1e-9 * trials) successes = std::round(successes);
      if (successes > trials || (may_be_shares && successes != std::round(successes))) {
        throw InputError(
            formatted("{}: the response is {}, of {}. --loss binomial needs counts of successes, and "
                      "--trials for what they are out of.",
                      place_of(row), successes, count_of(static_cast<std::size_t>(trials), "trial")));
      }
      data_.sigma[row] = std::sqrt(trials);
    }
  }

  // The first guess at a sigma is the spread of its response.
  void set_sizes() {
    struct Sums {
      double largest = 0;
      double mean = 0;
      double squares = 0;
    };
    std::vector<Sums> sums(data_.responses.size());
    const auto for_each_row = [&](const auto& visit) {
      for (std::size_t row = 0; row < data_.rows.size(); ++row)
        visit(row, data_.responses[data_.response_of(row)], sums[data_.response_of(row)]);
    };
    for_each_row([&](std::size_t row, Dataset::Response& response, Sums& own) {
      own.largest = std::max(own.largest, std::abs(data_.response[row]));
      own.mean += data_.response[row] / static_cast<double>(response.rows);
      if (sums.size() > 1 && std::isnormal(own.largest)) response.unit = std::ldexp(1, std::ilogb(own.largest));
    });
    for_each_row([&](std::size_t row, const Dataset::Response& response, Sums& own) {
      own.squares += std::pow((data_.response[row] - own.mean) / response.unit, 2) / static_cast<double>(response.rows);
    });
    for_each_row([&](std::size_t row, const Dataset::Response& response, const Sums& own) {
      const double spread = std::max(std::sqrt(own.squares), 1e-3 * own.largest / response.unit);
      const bool is_unknown = response.estimates_sigma || response.has_fitted_sigma;
      data_.response[row] /= response.unit;
      data_.sigma[row] = !is_unknown ? data_.sigma[row] / response.unit : spread > 0 ? spread : 1;
    });
  }

  const Table& table_;
  const std::vector<Axis>& axes_;
  std::size_t parameters_;
  const FitOptions& options_;
  Dataset& data_;
  int threads_;
};

// A row may lack what only another response needs, or a dose. Any of the column's values then does no harm.
void fill_gaps(std::vector<double>& values) {
  const auto is_gap = [](double value) { return std::isnan(value); };
  const auto known = std::ranges::find_if_not(values, is_gap);
  std::ranges::replace_if(values, is_gap, known == values.end() ? 0 : *known);
}

}  // namespace

Dataset::Dataset(const Table& table, const Formula& formula, const std::vector<Axis>& axes, const FitOptions& options,
                 Indexing indexing, const std::string& group_column)
    : parameters(axes.size()),
      syntax(with_sigmas(formula, sigma_texts(options), table, names_of(axes))),
      binding(formula::bind_names(syntax, names_of(axes), table, formula::Sides::both)),
      responses(syntax.responses.size()),
      notes(binding.notes) {
  // After the names are bound, so that a misspelt one is reported as that.
  formula::check_parameters(syntax, names_of(axes), true);
  std::vector<double> response_numbers = choose_rows(table, axes, options, indexing, group_column, *this);
  const int threads = thread_count(options.compute.threads);
  for (const Column* column : binding.columns) {
    columns.push_back(tabulate(rows.size(), threads, [&](std::size_t at) { return column->numbers[rows[at]]; }));
    if (responses.size() > 1 || timeline) fill_gaps(columns.back());
    if (columns.size() <= binding.formula_columns) check_resolution(table, *column, columns.back());
    if (column->is_date) notes.push_back(in_quotes(column->name) + " holds dates or times, which count in seconds.");
  }
  if (responses.size() > 1) columns.push_back(std::move(response_numbers));
  Measurer(table, axes, options, *this).run();
}

bool Dataset::estimates_sigmas() const { return std::ranges::any_of(responses, &Response::estimates_sigma); }
bool Dataset::has_fitted_sigmas() const { return std::ranges::any_of(responses, &Response::has_fitted_sigma); }

NodeId Dataset::stacked(const std::vector<NodeId>& nodes) {
  formula::Graph& graph = binding.graph;
  NodeId chosen = nodes[0];
  for (std::size_t at = 1; at < nodes.size(); ++at) {
    const NodeId number = graph.input(static_cast<int>(parameters + binding.columns.size()));
    chosen = graph.make(Op::where, graph.make(Op::equal, number, graph.constant(static_cast<double>(at))), nodes[at],
                        chosen);
  }
  return chosen;
}

Column labels_of(const Table& table, const std::string& name) {
  Column labels = io::as_text(*io::kept_columns(table, table.column(name).name)[0]);
  io::finish_text(labels);
  io::mark_gaps(labels, table.conventions.na);
  return labels;
}

void check_resolution(const Table& table, const Column& column, std::span<const double> values) {
  const double size = values.empty() ? 0 : std::abs(values.front());
  if (size < 1e9 || size > 0x1p64) return;
  const auto [least, most] = std::ranges::minmax(values);
  const double spacing = std::nextafter(size, INFINITY) - size;
  // Rounding then moves a slope by under a millionth, and each value by under a hundredth of the usual step.
  if (least == most || most - least >= spacing * std::max(1e6, 100.0 * static_cast<double>(values.size()))) return;
  // Smaller whole numbers are exact.
  if (size < 0x1p53 && std::ranges::all_of(values, [](double value) { return value == std::floor(value); })) return;
  throw InputError(formatted(
      "{}, column {}: numbers near {:.3g} are rounded to multiples of {:.3g}, and these span only {:.3g}. Subtract the "
      "first from each before it is read; in the formula that is too late.",
      table.source, in_quotes(column.name), least, spacing, most - least));
}

std::vector<std::string> offset_hints(const Dataset& data, double far_ratio) {
  const std::size_t parameters = data.parameters;
  const formula::Graph& graph = data.binding.graph;
  std::vector<NodeId> models(data.responses.size());
  std::ranges::transform(data.binding.responses, models.begin(), &formula::Response::model);
  std::vector<bool> is_used_bare(data.binding.model_columns);
  for (const NodeId id : graph.needed_by(models)) {
    const Op op = graph[id].op;
    if (op == Op::subtract || op == Op::add || is_comparison(op)) continue;
    for (const NodeId operand : graph[id].operands()) {
      const auto input = static_cast<std::size_t>(graph[operand].input);
      if (graph[operand].op == Op::input && input >= parameters && !formula::is_signal(input))
        is_used_bare[input - parameters] = true;
    }
  }
  std::vector<std::string> hints;
  for (std::size_t column = 0; column < is_used_bare.size(); ++column) {
    const auto [least, most] = std::ranges::minmax(data.columns[column]);
    if (!is_used_bare[column] || least == most || std::abs(least) < far_ratio * (most - least)) continue;
    const std::string& name = data.binding.column_names[column];
    const char* quote = name.find_first_of(" -+*/()[]%") == std::string::npos ? "" : "`";
    hints.push_back(
        formatted("{} starts at {} and spans only {:.4g}. Subtract that offset in the formula: write ({}{}{} {} {}).",
                  in_quotes(name), number_text(least), most - least, quote, name, quote, least < 0 ? '+' : '-',
                  number_text(std::abs(least))));
  }
  return hints;
}

}  // namespace kernfit::fitting
