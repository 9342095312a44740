#include "mlp/data/encoding.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/format.hpp"
#include "core/text.hpp"
#include "io/columns.hpp"
#include "kernfit/error.hpp"
#include "mlp/data/feature_match.hpp"
#include "runtime/threads.hpp"

namespace kernfit::mlp {

int Encoding::outputs() const {
  if (classes.empty()) return static_cast<int>(targets.size());
  return classes.size() == 2 ? 1 : static_cast<int>(classes.size());
}

std::span<const Feature> Encoding::columns() const {
  return {features.begin(), std::ranges::find_if(features, &Feature::cycle)};
}

CategoryIndexes index_categories(const Encoding& encoding) {
  CategoryIndexes indexes;
  indexes.reserve(encoding.features.size());
  for (const Feature& feature : encoding.features) indexes.push_back(io::label_index(feature.categories));
  return indexes;
}

FeatureEncoder::FeatureEncoder(const Encoding& encoding, const CategoryIndexes& indexes, const Table& table,
                               std::vector<std::string>& notes)
    : table_(table) {
  check_unnamed_columns(encoding, table, notes);
  const io::NameIndex known(table.columns, &Column::name);
  std::vector<const Column*> matched;
  for (const Feature& feature : encoding.columns()) {
    Source& source =
        sources_.emplace_back(Source{&feature, &match_feature(feature, encoding.conventions, table, known, notes)});
    if (feature.is_categorical()) match_categories(source, indexes[sources_.size() - 1], notes);
    matched.push_back(source.column);
  }
  note_numbers_out_of_range(encoding.columns(), table, matched, notes);
  for (const Feature& feature : std::span(encoding.features).subspan(matched.size())) {
    std::vector<double> places = matched[feature.date]->numbers;
    for (double& place : places) place = feature.cycle->place_of(place);
    sources_.push_back({&feature, &cycle_columns_.emplace_back(Column::of_numbers(feature.name, std::move(places)))});
  }
}

void FeatureEncoder::match_categories(Source& source, const io::NameIndex& known,
                                      std::vector<std::string>& notes) const {
  const Feature& feature = *source.feature;
  const Column text = io::as_text(*source.column);
  constexpr int unknown = -1;
  std::vector<int> by_code;
  by_code.reserve(text.labels.size());
  for (const std::string& label : text.labels) by_code.push_back(known.find(label).value_or(unknown));

  std::size_t unseen = 0;
  std::string_view example;
  source.categories.reserve(text.codes.size());
  for (const std::int32_t code : text.codes) {
    source.categories.push_back(code == Column::missing_code ? NAN : static_cast<float>(by_code[code]));
    if (code != Column::missing_code && by_code[code] == unknown && unseen++ == 0) example = text.labels[code];
  }
  if (unseen == 0 || feature.has_rare_categories) return;
  notes.push_back(formatted("{}, column {}: {} a category that training never saw, such as {}; no category is set.",
                            table_.source, in_quotes(text.name), rows_have(unseen), in_quotes(example)));
}

template <class Real>
Real stored_number(const Scaling& storage, const Table& table, const Column& column, std::size_t row) {
  const double value = column.numbers[row];
  if (std::isnan(value)) return NAN;
  const double scaled = storage.apply(value);
  if (std::abs(scaled) <= std::numeric_limits<Real>::max()) return static_cast<Real>(scaled);
  throw InputError(
      formatted("{}: {} is too large for the net's arithmetic.", io::cell_place(table, column, row), value));
}

template <class Real>
Samples<Real> FeatureEncoder::encode(std::span<const u32> rows, int spare_columns, int threads) const {
  // Going down the columns a few rows at a time keeps the rows being written in the cache.
  constexpr std::size_t block_rows = 256;
  constexpr std::size_t numbers_per_thread = 100'000;
  const std::size_t width = sources_.size() + spare_columns;
  Samples<Real> samples{rows.size(), static_cast<int>(width), std::vector<Real>(rows.size() * width)};
  const auto useful = static_cast<int>(std::min<std::size_t>(threads, 1 + samples.values.size() / numbers_per_thread));
  parallel_for(useful, divide_up(rows.size(), block_rows), [&](std::size_t block, int) {
    const std::size_t end = std::min(rows.size(), (block + 1) * block_rows);
    for (std::size_t column = 0; column < sources_.size(); ++column) {
      const Source& source = sources_[column];
      const Feature& feature = *source.feature;
      for (std::size_t i = block * block_rows; i < end; ++i) {
        samples.values[i * width + column] =
            feature.is_categorical() ? source.categories[rows[i]]
                                     : stored_number<Real>(feature.numbers.storage, table_, *source.column, rows[i]);
      }
    }
  });
  return samples;
}

template float stored_number(const Scaling&, const Table&, const Column&, std::size_t);
template double stored_number(const Scaling&, const Table&, const Column&, std::size_t);
template Samples<float> FeatureEncoder::encode(std::span<const u32>, int, int) const;
template Samples<double> FeatureEncoder::encode(std::span<const u32>, int, int) const;

}  // namespace kernfit::mlp
