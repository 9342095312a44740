// A stack whose curves share a table's columns.
#include "kernfit/fit_many.hpp"

#include <algorithm>

#include "core/require.hpp"
#include "core/stopwatch.hpp"
#include "core/text.hpp"
#include "fit/infer/posterior/setting.hpp"
#include "fit/many/options.hpp"
#include "fit/many/shared_fit.hpp"
#include "fit/problem/fit_options.hpp"
#include "fit/problem/parameters.hpp"
#include "fit/problem/sigmas.hpp"
#include "io/columns.hpp"
#include "linalg/product.hpp"
#include "linalg/views.hpp"

namespace kernfit {
namespace fitting::many {
namespace {

using batch::Curves;
using batch::Mark;
using batch::StackReader;
using formula::Syntax;

// The table, with zeros in a column that stands for the stack's numbers.
Table with_blank_response(Table table, const Formula& formula, const std::vector<Axis>& axes,
                          const FitOptions& options) {
  const Syntax& syntax = Syntax::of(formula);
  require<OptionError>(syntax.responses.size() == 1, "a stack holds one response. For several, give a table and --by.");
  const auto& [model, measured, name, sigma] = syntax.responses[0];
  if (syntax.graph[measured].op != Op::input) {
    throw OptionError(
        "a stack's numbers are fitted as they are, so the response must be a plain name, as in z ~ a*x. "
        "Transform the array first.");
  }
  const bool is_used =
      std::ranges::count(syntax.graph.needed_by(syntax.with_parts({model})), measured) > 0 || options.sigma == name ||
      (!options.where.empty() && std::ranges::count(formula::parse(options.where, formula::Dialect::condition).symbols,
                                                    name, &formula::Symbol::name) > 0);
  if (is_used) {
    throw OptionError(formatted("the response {} stands for the stack's numbers, so nothing else may use that name.",
                                in_quotes(name)));
  }
  const std::size_t rows = table.rows();
  std::erase_if(table.columns, [&](const Column& column) { return column.name == name; });
  table.columns.push_back(Column::of_numbers(name, std::vector<double>(rows)));
  const Syntax whole =
      with_sigmas(formula, sigma_texts(options), table, names_of(declared_axes(formula, axes, options)));
  const formula::Response& response = whole.responses[0];
  require<OptionError>(
      response.sigma == formula::no_node ||
          std::ranges::count(whole.graph.needed_by(response.sigma), response.measured) == 0,
      "--sigma cannot use the stack's own numbers. Give it a stack of sigmas, or --loss poisson for counts.");
  return table;
}

Assembly assemble_for_stack(Dataset& data, const std::vector<Axis>& axes, const FitOptions& options) {
  data.is_for_many_curves = true;
  Assembly assembly = assemble(data, axes, options);
  require<OptionError>(assembly.problem.is_pointwise(),
                       "for a stack, --sigma is a number, an expression of DATA's columns or a stack of sigmas. "
                       "Fitted sigmas and errors in x need a table and --by.");
  return assembly;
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

class StackJob {
 public:
  StackJob(const Table& table, Dataset data, const std::vector<Axis>& axes, const FitOptions& options)
      : options_(options),
        source_(table.source),
        length_(table.rows()),
        rows_(data.rows),
        assembly_(assemble_for_stack(data, axes, options)),
        shared_(shared_of(assembly_.axes, options)),
        notes_(data.notes),
        hints_(offset_hints(data, 1)) {
    if (shared_.empty()) runner_.emplace(assembly_, std::vector<u64>(), Sharing{assembly_.axes}, options_, hints_);
  }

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
    const Workload work{curves, place, view.type == DType::float32 || size_of(view.type) <= 2};
    Team team = team_for(options_);
    SharedFit fitted =
        runner_ ? SharedFit{{}, runner_->run(work)} : fit_shared(assembly_, {}, shared_, work, options_, hints_, team);
    fitted.maps.notes.insert(fitted.maps.notes.begin(), notes_.begin(), notes_.end());
    add_notes(assembly_, fitted.sharing, fitted.maps);
    return std::move(fitted.maps);
  }

 private:
  void check(const Stack& stack) const {
    const Shape& shape = stack.curves.shape;
    if (shape.empty() || std::cmp_not_equal(shape.back(), length_)) {
      const bool is_first = !shape.empty() && std::cmp_equal(shape[0], length_);
      throw InputError(
          formatted("the stack is {}, but its last dimension must have an entry for each of the {} of {}.{}",
                    linalg::shape_text(shape), count_of(length_, "row"), source_,
                    is_first ? " For an array, numpy.moveaxis(stack, 0, -1) moves the first dimension there." : ""));
    }
    const bool knows_sigma = is_for_counts(options_.loss) || assembly_.problem.has_sigma;
    if (options_.relative_sigma && !knows_sigma && !stack.sigma) throw OptionError("--relative-sigma needs --sigma.");
    if (options_.posterior)
      sampling::check_prior_names(assembly_.axes, {sampling::single_noise(knows_sigma || stack.sigma, options_)},
                                  options_);
    if (!stack.sigma) return;
    if (knows_sigma)
      throw OptionError("a stack of sigmas does not go with a loss for counts, or with a column of them.");
    if (stack.sigma->shape != shape || stack.sigma->gpu != stack.curves.gpu) {
      throw InputError(
          formatted("the sigmas are {}, and must be {} like the stack, and in the same memory. For sigmas that all "
                    "curves share, name a column.",
                    linalg::shape_text(stack.sigma->shape), linalg::shape_text(shape)));
    }
  }

  FitOptions options_;
  std::string source_;
  std::size_t length_;
  std::vector<std::size_t> rows_;
  Assembly assembly_;
  std::vector<int> shared_;
  std::vector<std::string> notes_;
  std::vector<std::string> hints_;
  // With shared parameters, each stack needs its own.
  std::optional<Runner> runner_;
};

}  // namespace fitting::many

class StackFitter::State : public fitting::many::StackJob {
  using StackJob::StackJob;
};

StackFitter::StackFitter(const Table& table, const Formula& formula, const std::vector<Axis>& axes,
                         const FitOptions& options) {
  using namespace fitting;
  using namespace fitting::many;
  // Whether there are sigmas to be relative shows only with a stack.
  FitOptions checked = options;
  checked.relative_sigma = false;
  check_many_options(formula, axes, checked);
  io::check_shape(table);
  const Table blank = with_blank_response(table, formula, axes, options);
  const std::vector<Axis> all = find_parameters(blank, formula, axes, without_sweep(options));
  state_ = std::make_shared<State>(table, Dataset(blank, formula, all, options, Dataset::Indexing::in_the_graph), all,
                                   options);
}

FitMaps StackFitter::fit(const Stack& stack) {
  const Stopwatch clock;
  FitMaps maps = state_->fit(stack);
  maps.geometry = stack.geometry;
  maps.seconds.total = clock.seconds();
  return maps;
}

}  // namespace kernfit
