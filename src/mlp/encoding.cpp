#include "mlp/encoding.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/format.hpp"
#include "core/text.hpp"
#include "io/columns.hpp"
#include "kernfit/error.hpp"

namespace kernfit::mlp {
namespace {

const Column& feature_column(const Table& table, const Feature& feature) {
  if (table.find(feature.name) == nullptr) {
    std::vector<std::string> names;
    names.reserve(table.columns.size());
    for (const Column& column : table.columns) names.push_back(column.name);
    throw InputError(formatted("{} has no column {}, which the model needs.{}", table.source, in_quotes(feature.name),
                               suggestion(feature.name, names)));
  }
  return feature.is_categorical() ? table.column(feature.name)
                                  : io::numeric_column(table, feature.name, "a numeric feature of the model");
}

std::string unseen_gaps_note(const Table& table, const Column& column, std::string_view remedy) {
  std::size_t gaps = 0;
  for (std::size_t row = 0; row < column.size(); ++row) gaps += column.is_missing(row) ? 1 : 0;
  if (gaps == 0) return {};
  return formatted("{}, column {}: {} no value, which training never saw; {}.", table.source, in_quotes(column.name),
                   count_of(gaps, "row") + (gaps == 1 ? " has" : " have"), remedy);
}

}  // namespace

int Encoding::inputs() const {
  int count = 0;
  for (const Feature& feature : features) count += feature.width();
  return count;
}

int Encoding::outputs() const {
  if (classes.empty()) return static_cast<int>(targets.size());
  return classes.size() == 2 ? 1 : static_cast<int>(classes.size());
}

FeatureEncoder::FeatureEncoder(const Encoding& encoding, const Table& table, std::vector<std::string>& notes)
    : table_(table), width_(encoding.inputs()) {
  for (const Feature& feature : encoding.features) {
    Source& source = sources_.emplace_back(Source{&feature, &feature_column(table, feature)});
    if (feature.is_categorical()) match_categories(source, notes);
    if (feature.marks_missing) continue;
    const char* remedy = feature.is_categorical() ? "no category is set" : "a typical value stands in";
    if (std::string note = unseen_gaps_note(table, *source.column, remedy); !note.empty()) notes.push_back(note);
  }
}

void FeatureEncoder::match_categories(Source& source, std::vector<std::string>& notes) const {
  const Feature& feature = *source.feature;
  const Column text = io::as_text(*source.column);
  const io::LabelIndex known(feature.categories);
  std::vector<int> by_code;
  by_code.reserve(text.labels.size());
  for (const std::string& label : text.labels) by_code.push_back(known.find(label).value_or(no_input));

  const int for_missing = feature.marks_missing ? feature.width() - 1 : no_input;
  std::size_t unseen = 0;
  std::string_view example;
  source.hot_inputs.reserve(text.codes.size());
  for (const std::int32_t code : text.codes) {
    source.hot_inputs.push_back(code == Column::missing_code ? for_missing : by_code[code]);
    if (code != Column::missing_code && by_code[code] == no_input && unseen++ == 0) example = text.labels[code];
  }
  if (unseen == 0 || feature.has_rare_categories) return;
  notes.push_back(formatted("{}, column {}: {} a category that training never saw, such as {}; no category is set.",
                            table_.source, in_quotes(text.name),
                            count_of(unseen, "row") + (unseen == 1 ? " has" : " have"), in_quotes(example)));
}

template <class Real>
void FeatureEncoder::encode_numbers(const Source& source, std::span<const std::size_t> rows, Real* inputs) const {
  const Feature& feature = *source.feature;
  for (const std::size_t row : rows) {
    const double value = source.column->numbers[row];
    const bool is_missing = std::isnan(value);
    const double scaled = feature.scaling.apply(is_missing ? feature.fill : value);
    if (!(std::abs(scaled) <= std::numeric_limits<Real>::max())) {
      throw InputError(formatted("{}: {} is too large for the net's arithmetic.",
                                 io::cell_place(table_, *source.column, row), value));
    }
    inputs[0] = static_cast<Real>(scaled);
    if (is_missing && feature.marks_missing) inputs[1] = 1;
    inputs += width_;
  }
}

template <class Real>
std::vector<Real> FeatureEncoder::encode(std::span<const std::size_t> rows) const {
  // Going down the columns a few rows at a time keeps the rows being written in the cache.
  constexpr std::size_t block_rows = 128;
  std::vector<Real> inputs(rows.size() * width_);
  for (std::size_t first = 0; first < rows.size(); first += block_rows) {
    const auto block = rows.subspan(first, std::min(block_rows, rows.size() - first));
    Real* corner = inputs.data() + first * width_;
    for (const Source& source : sources_) {
      if (source.feature->is_categorical()) {
        for (std::size_t i = 0; i < block.size(); ++i) {
          if (const int hot = source.hot_inputs[block[i]]; hot != no_input) corner[i * width_ + hot] = 1;
        }
      } else {
        encode_numbers(source, block, corner);
      }
      corner += source.feature->width();
    }
  }
  return inputs;
}

template std::vector<float> FeatureEncoder::encode(std::span<const std::size_t>) const;
template std::vector<double> FeatureEncoder::encode(std::span<const std::size_t>) const;

}  // namespace kernfit::mlp
