// The two ways in: a stack whose curves share a table's columns, and a long table of groups.
#include "kernfit/fit_many.hpp"

#include <algorithm>
#include <numeric>

#include "core/format.hpp"
#include "core/stopwatch.hpp"
#include "core/text.hpp"
#include "fit/many/runner.hpp"
#include "fit/problem/dataset.hpp"
#include "fit/problem/fit_options.hpp"
#include "fit/problem/parameters.hpp"
#include "io/columns.hpp"
#include "linalg/product.hpp"
#include "linalg/views.hpp"
#include "runtime/long_vector.hpp"

namespace kernfit {
namespace fitting::many {
namespace {

using batch::Curves;
using batch::Mark;
using batch::StackReader;
using formula::Syntax;

// These play no part, so they ask for no grid.
FitOptions without_sweep(FitOptions options) {
  options.top = FitOptions().top;
  options.prune = true;
  return options;
}

void check_many_options(const Formula& formula, const std::vector<Axis>& axes, const FitOptions& options) {
  if (!options.checkpoint.empty()) throw OptionError("--checkpoint is for a single curve.");
  check_options(formula, axes, without_sweep(options));
  if (options.cluster != nullptr)
    throw OptionError("only a single curve's sweep is shared among ranks. Run this without mpirun.");
  if (options.profile) throw OptionError("--profile is for a single curve.");
  if (options.loss == FitLoss::absolute || options.loss == FitLoss::huber) {
    throw OptionError(
        "many curves are fitted with --loss squares or poisson. The robust losses are for a single curve.");
  }
}

Dataset read_rows(const Table& table, const Formula& formula, const std::vector<Axis>& axes,
                  const FitOptions& options) {
  io::check_shape(table);
  Dataset data(table, Syntax::of(formula), names_of(axes), options);
  formula::check_parameters(Syntax::of(formula), names_of(axes), true);
  return data;
}

Problem problem_of(const Dataset& data, std::size_t parameters, const FitOptions& options) {
  return {data.binding.graph, data.binding.model, parameters,   data.columns,
          data.response,      data.sigma,         options.loss, options.huber_delta};
}

// The table, with zeros in a column that stands for the stack's numbers.
Table with_blank_response(Table table, const Formula& formula, const FitOptions& options) {
  const Syntax& syntax = Syntax::of(formula);
  const std::string& name = syntax.response_name;
  if (syntax.graph[syntax.response].op != Op::input) {
    throw OptionError(
        "a stack's numbers are fitted as they are, so the response must be a plain name, as in z ~ a*x. "
        "Transform the array first.");
  }
  const bool is_used =
      std::ranges::count(syntax.graph.needed_by(syntax.model), syntax.response) > 0 || options.sigma == name ||
      (!options.where.empty() && std::ranges::count(formula::parse(options.where, formula::Dialect::condition).symbols,
                                                    name, &formula::Symbol::name) > 0);
  if (is_used) {
    throw OptionError(formatted("the response {} stands for the stack's numbers, so nothing else may use that name.",
                                in_quotes(name)));
  }
  const std::size_t rows = table.rows();
  std::erase_if(table.columns, [&](const Column& column) { return column.name == name; });
  table.columns.push_back(Column::of_numbers(name, std::vector<double>(rows)));
  return table;
}

// A GPU reads only dense, aligned curves. Any others are copied.
StackReader reader_of(const ConstView& view, const char* name, const std::vector<std::size_t>& rows,
                      std::vector<Array>& copies) {
  linalg::check_view(view, name);
  if (view.gpu == on_host || linalg::element_count(view.shape) == 0) return {view, rows};
  linalg::check_on_gpu(view.gpu, view.data, name);
  const bool is_plain = linalg::is_dense(view) && reinterpret_cast<std::uintptr_t>(view.data) % size_of(view.type) == 0;
  if (!is_plain) return {copies.emplace_back(view, view.gpu).view(), rows};
  // A copy waits for the work that may still be filling the stack.
  char first_byte = 0;
  linalg::copy_with_gpu(view.gpu, &first_byte, view.data, 1);
  return {view, rows};
}

std::vector<Mark> read_mask(const ConstView& mask, const Shape& shape) {
  linalg::check_view(mask, "the mask");
  if (mask.shape != shape) {
    throw InputError(formatted("the mask is {}, and the curves are laid out as {}.", linalg::shape_text(mask.shape),
                               linalg::shape_text(shape)));
  }
  const Array dense(mask);
  const ConstView view = dense;
  std::vector<Mark> flags(linalg::element_count(shape));
  for (std::size_t curve = 0; curve < flags.size(); ++curve)
    flags[curve] = std::abs(entry_of(view, curve)) > 0 ? Mark::plain : Mark::masked;
  return flags;
}

}  // namespace
}  // namespace fitting::many

using namespace fitting;
using namespace fitting::many;

class StackFitter::State {
 public:
  State(const Table& table, const Dataset& data, const std::vector<Axis>& axes, const FitOptions& options)
      : source_(table.source),
        length_(table.rows()),
        rows_(data.rows),
        runner_(problem_of(data, axes.size(), options), axes, {}, options, data.notes,
                offset_hints(data, axes.size(), 1)) {}

  FitMaps fit(const Stack& stack) {
    check(stack);
    const ConstView& view = stack.curves;
    const MapsPlace place{{view.shape.begin(), view.shape.end() - 1}, view.gpu, stack.spill_folder};
    std::vector<Array> copies;
    const StackReader responses = reader_of(view, "the stack", rows_, copies);
    const std::optional<StackReader> sigmas =
        stack.sigma ? std::optional(reader_of(*stack.sigma, "the sigmas", rows_, copies)) : std::nullopt;
    const std::vector<Mark> mask = stack.mask ? read_mask(*stack.mask, place.shape) : std::vector<Mark>();
    const Curves curves{.count = static_cast<std::size_t>(linalg::element_count(place.shape)),
                        .responses = &responses,
                        .sigmas = sigmas ? &*sigmas : nullptr,
                        .marks = stack.mask ? mask.data() : nullptr,
                        .chunk = stack.chunk};
    return runner_.run(curves, place, view.type == DType::float32 || size_of(view.type) <= 2);
  }

 private:
  void check(const Stack& stack) const {
    const Shape& shape = stack.curves.shape;
    if (shape.empty() || std::cmp_not_equal(shape.back(), length_)) {
      const bool is_first = !shape.empty() && std::cmp_equal(shape[0], length_);
      throw InputError(
          formatted("the stack is {}, but its last dimension must have an entry for each of the {} of {}.{}",
                    linalg::shape_text(shape), count_of(length_, "row"), source_,
                    is_first ? " Move its first dimension there, as with numpy.moveaxis(stack, 0, -1)." : ""));
    }
    const FitOptions& options = runner_.options();
    const bool is_poisson = options.loss == FitLoss::poisson;
    if (options.relative_sigma && !is_poisson && options.sigma.empty() && !stack.sigma)
      throw OptionError("--relative-sigma needs --sigma.");
    if (!stack.sigma) return;
    if (is_poisson || !options.sigma.empty())
      throw OptionError("a stack of sigmas does not go with --loss poisson, or with a column of them.");
    if (stack.sigma->shape != shape || stack.sigma->gpu != stack.curves.gpu) {
      throw InputError(
          formatted("the sigmas are {}, and must be {} like the stack, and in the same memory. For sigmas that all "
                    "curves share, name a column.",
                    linalg::shape_text(stack.sigma->shape), linalg::shape_text(shape)));
    }
  }

  std::string source_;
  std::size_t length_;
  std::vector<std::size_t> rows_;
  Runner runner_;
};

StackFitter::StackFitter(const Table& table, const Formula& formula, const std::vector<Axis>& axes,
                         const FitOptions& options) {
  // Whether there are sigmas to be relative shows only with a stack.
  FitOptions checked = options;
  checked.relative_sigma = false;
  check_many_options(formula, axes, checked);
  const Table blank = with_blank_response(table, formula, options);
  const std::vector<Axis> all = find_parameters(blank, formula, axes, without_sweep(options));
  state_ = std::make_shared<State>(table, read_rows(blank, formula, all, options), all, options);
}

FitMaps StackFitter::fit(const Stack& stack) {
  const Stopwatch clock;
  FitMaps maps = state_->fit(stack);
  maps.seconds.total = clock.seconds();
  return maps;
}

FitMaps fit_groups(const Table& table, const std::string& by, const Formula& formula, const std::vector<Axis>& axes,
                   const FitOptions& options) {
  const Stopwatch clock;
  check_many_options(formula, axes, options);
  const std::vector<Axis> all = find_parameters(table, formula, axes, without_sweep(options), by);
  const Dataset data = read_rows(table, formula, all, options);
  Column labels = io::as_text(*io::kept_columns(table, table.column(by).name)[0]);
  io::finish_text(labels);
  io::mark_gaps(labels, table.conventions.na);

  std::vector<std::size_t> order(data.rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<std::string> notes = data.notes;
  if (const std::size_t loose =
          std::erase_if(order, [&](std::size_t at) { return labels.is_missing(data.rows[at]); })) {
    notes.push_back(formatted("dropped {} without a value in {}.", count_of(loose, "row"), in_quotes(labels.name)));
  }
  if (order.empty())
    throw InputError(formatted("{}, column {}: no row to fit has a group.", table.source, in_quotes(labels.name)));
  io::note_look_alikes(labels.name, labels.labels, notes);
  std::ranges::stable_sort(order, {}, [&](std::size_t at) { return labels.codes[data.rows[at]]; });
  std::vector<u64> starts(labels.labels.size() + 1);
  for (const std::size_t at : order) ++starts[labels.codes[data.rows[at]] + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (std::size_t column = 0; column < data.columns.size(); ++column) {
    const std::vector<double> values =
        tabulate(order.size(), 1, [&](std::size_t at) { return data.columns[column][order[at]]; });
    for (std::size_t group = 0; group + 1 < starts.size(); ++group)
      check_resolution(table, *data.binding.columns[column],
                       std::span(values).subspan(starts[group], starts[group + 1] - starts[group]));
  }

  Runner runner(problem_of(data, all.size(), options).with_rows(order), all, std::move(starts), options,
                std::move(notes), offset_hints(data, all.size(), 1));
  FitMaps maps = runner.run({.count = labels.labels.size()}, {{std::ssize(labels.labels)}}, false);
  maps.groups = Column::of_text(labels.name, labels.labels);
  maps.seconds.total = clock.seconds();
  return maps;
}

}  // namespace kernfit
