#include "mlp/encoding.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/format.hpp"
#include "core/text.hpp"
#include "io/columns.hpp"
#include "kernfit/error.hpp"
#include "mlp/feature_match.hpp"

namespace kernfit::mlp {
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
  check_unnamed_columns(encoding, table, notes);
  for (const Feature& feature : encoding.features) {
    Source& source = sources_.emplace_back(Source{&feature, &match_feature(feature, table, notes)});
    if (feature.is_categorical()) match_categories(source, notes);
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
                            table_.source, in_quotes(text.name), rows_have(unseen), in_quotes(example)));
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
