#include <algorithm>
#include <numeric>

#include "core/atomic_file.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "fit/model/model.hpp"
#include "fit/report/curve_data.hpp"
#include "fit/solve/least_squares.hpp"
#include "formula/syntax/binding.hpp"
#include "formula/syntax/inverse.hpp"
#include "io/columns.hpp"
#include "io/encoding.hpp"
#include "io/input_bytes.hpp"
#include "io/units.hpp"
#include "kernfit/error.hpp"

namespace kernfit {
namespace fitting {
namespace {

// Under the formula's own names, so that other columns of the table cannot change what a name means.
Table model_columns(const CurveData& curve, const Table& table) {
  const std::size_t fitted = curve.conventions.unnamed_columns;
  const std::size_t given = table.conventions.unnamed_columns;
  if (fitted > 0 && given > 0 && given != fitted && given != curve.columns.size()) {
    throw InputError(
        formatted("{} has {} without names, and the fitted table had {}, so they cannot be matched by place. "
                  "Say which they are with --columns.",
                  table.source, count_of(given, "column"), fitted));
  }
  Table inputs;
  for (const std::string& name : curve.columns) {
    Column column = io::numeric_column(table, name, "in the formula");
    io::mark_gaps(column, curve.conventions.na);
    if (std::ranges::count(curve.date_columns, name) > 0) io::check_could_be_dates(table, column);
    io::check_same_unit(curve.conventions, table, column);
    inputs.columns.push_back(Column::of_numbers(name, std::move(column.numbers)));
  }
  return inputs;
}

// NaN where the prediction moves along a direction that the data did not see.
double variance_at(const CurveData& curve, const std::vector<int>& uncertain, const formula::Evaluator& slopes,
                   std::size_t row) {
  const auto shift_along = [&](const std::vector<std::vector<double>>& directions, std::size_t direction) {
    std::pair<double, double> sum_and_size;
    for (std::size_t at = 0; at < uncertain.size(); ++at) {
      const double part = slopes.result(at + 1)[row] * directions[uncertain[at]][direction];
      sum_and_size = {sum_and_size.first + part, sum_and_size.second + std::abs(part)};
    }
    return sum_and_size;
  };
  for (std::size_t direction = 0; direction < curve.free_directions[0].size(); ++direction) {
    const auto [shift, size] = shift_along(curve.free_directions, direction);
    if (std::abs(shift) > 1e-6 * size) return NAN;
  }
  double variance = 0;
  for (std::size_t direction = 0; direction < curve.covariance_factor[0].size(); ++direction) {
    variance += std::pow(shift_along(curve.covariance_factor, direction).first, 2);
  }
  return variance;
}

void undo_response(const formula::Inverse& inverse, Band& band) {
  formula::Evaluator evaluator(inverse.graph, inverse.root, 0);
  for (std::vector<double>* values : {&band.middle, &band.lower, &band.upper}) {
    *values = evaluator.on_all_rows({*values}, values->size());
  }
  for (std::size_t row = 0; row < band.middle.size(); ++row) {
    if (band.lower[row] > band.upper[row]) std::swap(band.lower[row], band.upper[row]);
    // The band of 1/y may straddle zero, and then y has none.
    if (band.middle[row] < band.lower[row] || band.middle[row] > band.upper[row])
      band.lower[row] = band.upper[row] = NAN;
  }
}

}  // namespace

void check_confidence(double confidence) {
  if (!(confidence > 0 && confidence < 1)) {
    throw OptionError(formatted("--confidence must lie between 0 and 1, as 0.95 does, not at {}.", confidence));
  }
}

Band evaluate_band(const CurveData& curve, const Table& table, double confidence) {
  const Table inputs = model_columns(curve, table);
  const formula::Binding binding =
      bind_names(formula::Syntax::of(curve.formula), curve.names, inputs, formula::Sides::model);
  formula::Columns columns;
  for (const Column* column : binding.columns) columns.push_back(column->numbers);
  const auto& factor = curve.covariance_factor;
  const auto is_not_zero = [](double entry) { return entry != 0; };
  std::vector<int> uncertain;
  for (int at = 0; at < std::ssize(factor); ++at) {
    if (std::ranges::any_of(factor[at], is_not_zero) || std::ranges::any_of(curve.free_directions[at], is_not_zero))
      uncertain.push_back(at);
  }
  formula::Evaluator slopes = with_slopes(binding.graph, binding.model, curve.names.size(), uncertain);
  slopes.set_parameters(curve.values);
  const double widths = factor.empty() ? NAN : two_sided_quantile(confidence, curve.degrees_of_freedom);

  Band band;
  for (std::size_t first = 0; first < table.rows(); first += slopes.chunk_rows) {
    const std::size_t count = std::min(slopes.chunk_rows, table.rows() - first);
    slopes.run(columns, first, count);
    for (std::size_t row = 0; row < count; ++row) {
      const double variance = factor.empty() ? NAN : variance_at(curve, uncertain, slopes, row);
      // A comparison would hide a missing value.
      const bool has_gap =
          std::ranges::any_of(columns, [&](const auto& column) { return std::isnan(column[first + row]); });
      const double middle = band.middle.emplace_back(has_gap ? NAN : slopes.result()[row]);
      band.lower.push_back(middle - widths * std::sqrt(variance));
      band.upper.push_back(middle + widths * std::sqrt(variance));
    }
  }
  return band;
}

bool looks_like_curve(std::string_view bytes) {
  // A net's file opens with a 64-bit length, whose low byte may be a brace but whose high bytes are zero.
  if (bytes.substr(0, 8).ends_with(std::string_view("\0\0", 2))) return false;
  // Blanks, and what byte-order marks and UTF-16 add.
  const std::size_t first = bytes.find_first_not_of(std::string_view(" \t\r\n\xEF\xBB\xBF\xFE\xFF\0", 10));
  return first != std::string_view::npos && bytes[first] == '{';
}

Curve open_curve(std::string_view bytes, const std::filesystem::path& path) {
  const std::string source = io::source_name(path);
  const std::string text = io::decode_text(bytes, "UTF-8", source);
  try {
    return decode_curve(text).into_curve();
  } catch (const InputError& error) {
    throw InputError(formatted("{} cannot be opened as a saved fit: {}", source, error.what()));
  }
}

}  // namespace fitting

Curve Curve::load(const std::filesystem::path& path) { return fitting::open_curve(io::read_bytes(path), path); }

Curve Curve::from_bytes(const std::string& bytes) { return fitting::open_curve(bytes, "the bytes"); }
std::string Curve::to_bytes() const { return encode_curve(*data_); }

void Curve::save(const std::filesystem::path& path) const { write_file(path, to_bytes()); }

const Formula& Curve::formula() const { return data_->formula; }

ReadOptions Curve::read_options(ReadOptions options) const {
  options.like = data_->conventions;
  options.numeric_inputs = data_->columns;
  return options;
}

Table Curve::predict(const Table& table, const CurveOptions& options) const {
  fitting::check_confidence(options.confidence);
  io::check_shape(table);
  const std::vector<const Column*> kept = io::kept_columns(table, options.keep);
  fitting::Band band = evaluate_band(*data_, table, options.confidence);
  const formula::Syntax& syntax = formula::Syntax::of(data_->formula);
  const std::optional<formula::Inverse> inverse = invert_response(syntax);
  if (inverse) fitting::undo_response(*inverse, band);

  Table predictions{.source = "the predictions"};
  auto& notes = predictions.notes;
  if (!inverse)
    notes.push_back("the response cannot be undone, so the prediction is of " + in_quotes(syntax.response_name) + ".");
  if (data_->covariance_factor.empty()) notes.emplace_back("the fit has no standard errors, so there is no band.");
  if (data_->status != "converged") notes.push_back("the fit's status was " + in_quotes(data_->status) + ".");
  for (std::vector<double>* values : {&band.middle, &band.lower, &band.upper}) {
    std::ranges::replace_if(*values, [](double value) { return std::isinf(value); }, NAN);
  }
  if (const auto gaps = std::ranges::count_if(band.middle, [](double value) { return std::isnan(value); })) {
    notes.push_back(formatted("no prediction for {}: a value is missing, or the model is not finite there.",
                              count_of(gaps, "row")));
  }
  std::size_t unbounded = 0;
  for (std::size_t row = 0; row < band.middle.size(); ++row)
    unbounded += !std::isnan(band.middle[row]) && std::isnan(band.lower[row]) ? 1 : 0;
  if (unbounded > 0 && !data_->covariance_factor.empty()) {
    notes.push_back(formatted("no band for {}: the fitted data does not determine the prediction there.",
                              count_of(unbounded, "row")));
  }
  predictions.columns = {Column::of_numbers(inverse ? inverse->column : syntax.response_name, std::move(band.middle)),
                         Column::of_numbers("lower", std::move(band.lower)),
                         Column::of_numbers("upper", std::move(band.upper))};
  io::append_kept(predictions.columns, kept);
  return predictions;
}

}  // namespace kernfit
