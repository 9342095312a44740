#include <algorithm>

#include "core/atomic_file.hpp"
#include "core/require.hpp"
#include "core/text.hpp"
#include "fit/report/bands.hpp"
#include "formula/run/evaluator.hpp"
#include "formula/syntax/inverse.hpp"
#include "io/columns.hpp"
#include "io/encoding.hpp"
#include "io/input_bytes.hpp"

namespace kernfit {
namespace fitting {
namespace {

void undo_response(const formula::Inverse& inverse, Band& band) {
  formula::Evaluator evaluator(inverse.graph, inverse.root, 0);
  for (std::vector<double>* values : {&band.middle, &band.lower, &band.upper}) {
    *values = evaluator.on_all_rows({*values}, values->size());
  }
  if (inverse.graph[inverse.root].op == formula::Op::input) return;
  for (std::size_t row = 0; row < band.middle.size(); ++row) {
    if (band.lower[row] > band.upper[row]) std::swap(band.lower[row], band.upper[row]);
    // The band of 1/y may straddle zero, and then y has none.
    if (band.middle[row] < band.lower[row] || band.middle[row] > band.upper[row])
      band.lower[row] = band.upper[row] = NAN;
  }
}

// `whose` is empty, or names the response. `doubt` is any other cause of a gap in the band.
void note_gaps(const CurveData& curve, const std::string& whose, const std::string& doubt, Band& band,
               std::vector<std::string>& notes) {
  for (std::vector<double>* values : {&band.middle, &band.lower, &band.upper}) {
    std::ranges::replace_if(*values, [](double value) { return std::isinf(value); }, NAN);
  }
  if (const auto gaps = std::ranges::count_if(band.middle, [](double value) { return std::isnan(value); })) {
    notes.push_back(formatted("no prediction{} for {}: a value is missing, or the model is not finite there.", whose,
                              count_of(gaps, "row")));
  }
  std::size_t unbounded = 0;
  for (std::size_t row = 0; row < band.middle.size(); ++row)
    unbounded += !std::isnan(band.middle[row]) && std::isnan(band.lower[row]) ? 1 : 0;
  if (unbounded > 0 && curve.has_bands()) {
    notes.push_back(formatted("no band{} for {}: {}the fitted data does not determine the prediction there.", whose,
                              count_of(unbounded, "row"), doubt));
  }
}

void add_prediction(const CurveData& curve, const formula::Response& response, Band band, const std::string& doubt,
                    Table& predictions) {
  const formula::Syntax& syntax = formula::Syntax::of(curve.formula);
  // A chance is no count that could be undone.
  const bool is_chance = curve.measures.loss == FitLoss::binomial;
  const std::optional<formula::Inverse> inverse = is_chance ? std::nullopt : invert_response(syntax, response.measured);
  if (inverse) undo_response(*inverse, band);
  if (!inverse && !is_chance)
    predictions.notes.push_back("the response cannot be undone, so the prediction is of " + in_quotes(response.name) +
                                ".");
  const std::string name = io::unused_name(inverse ? inverse->column : response.name, predictions);
  const bool has_several = syntax.responses.size() > 1;
  note_gaps(curve, has_several ? " of " + in_quotes(name) : "", doubt, band, predictions.notes);
  const auto add = [&](const std::string& own, std::vector<double>& values) {
    predictions.columns.push_back(Column::of_numbers(io::unused_name(own, predictions), std::move(values)));
  };
  add(name, band.middle);
  add(has_several ? "lower_" + name : "lower", band.lower);
  add(has_several ? "upper_" + name : "upper", band.upper);
}

}  // namespace

void check_confidence(double confidence, std::string_view flag) {
  require<OptionError>(confidence > 0 && confidence < 1, "{} must lie between 0 and 1, as 0.95 does, not at {}.", flag,
                       confidence);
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
  std::vector<std::string> numeric = data_->columns;
  std::erase_if(numeric, [&](const std::string& name) { return std::ranges::count(data_->text_columns, name) > 0; });
  options.numeric_inputs = std::move(numeric);
  std::ranges::copy(data_->text_columns, std::back_inserter(options.text_columns));
  for (const auto& index : data_->labels) options.verbatim_columns.push_back(index.first);
  if (!data_->series.empty()) options.verbatim_columns.push_back(data_->series);
  return options;
}

Table Curve::predict(const Table& table, const CurveOptions& options) const {
  using namespace fitting;
  const double level = options.interval.value_or(options.confidence);
  check_confidence(level, options.interval ? "--interval" : "--confidence");
  io::check_shape(table);
  const std::vector<const Column*> kept = io::kept_columns(table, options.keep);
  Table predictions{.source = "the predictions"};
  std::vector<Band> bands =
      evaluate_bands(*data_, table, level, options.interval ? BandOf::measurement : BandOf::curve, &predictions.notes);
  if (!data_->series.empty() && table.find(data_->series) == nullptr)
    predictions.notes.push_back("there is no column " + in_quotes(data_->series) + ", so all the rows are one series.");
  if (!data_->has_bands()) predictions.notes.emplace_back("the fit has no standard errors, so there is no band.");
  if (data_->status != "converged")
    predictions.notes.push_back("the fit's status was " + in_quotes(data_->status) + ".");
  std::string doubt;
  for (const std::string& name : data_->noise.columns) {
    const Column* column = options.interval ? table.find(name) : nullptr;
    if (column != nullptr && std::ranges::any_of(column->numbers, [](double value) { return std::isnan(value); }))
      doubt += in_quotes(name) + " has a gap, or ";
  }
  for (std::size_t at = 0; at < bands.size(); ++at)
    add_prediction(*data_, formula::Syntax::of(data_->formula).responses[at], std::move(bands[at]), doubt, predictions);
  io::append_kept(predictions.columns, kept);
  return predictions;
}

}  // namespace kernfit
