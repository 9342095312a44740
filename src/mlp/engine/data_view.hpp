// The one copy of the data that all nets share, and each net's way of reading it.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "mlp/net/maths/inputs.hpp"

namespace kernfit::mlp {

using RowList = std::vector<u32>;

// Dense and row-major: a column for each feature and, unless they are for prediction, for each target and the weight.
// Categories and classes are their numbers, an unknown category is -1, and a gap is NaN.
template <class Real>
struct Samples {
  std::size_t rows = 0;
  int width = 0;
  std::vector<Real> values;

  // If `start` is set, the features are read there, in the caller's memory, and `values` holds only the labels.
  struct Borrowed {
    const Real* start = nullptr;
    int width = 0;
    bool is_on_gpu = false;
  } borrowed;

  int feature_width() const { return borrowed.start != nullptr ? borrowed.width : width; }
  std::span<const Real> features() const {
    return {borrowed.start != nullptr ? borrowed.start : values.data(), rows * feature_width()};
  }
};

template <class Real>
using Rules = std::vector<ColumnRule<Real>>;

template <class Real>
Rules<Real> rounded(const Rules<double>& rules) {
  Rules<Real> narrow(rules.size());
  std::ranges::transform(rules, narrow.begin(), [](const ColumnRule<double>& wide) {
    const InputRule<double>& rule = wide.rule;
    return ColumnRule<Real>{wide.column, {Real(rule.offset), Real(rule.gain), Real(rule.limit), Real(rule.if_missing)}};
  });
  return narrow;
}

// Only `training` moves the weights, and only it and `validation` choose the epoch.
enum class Part { training, validation, scored, test };

template <class Item>
struct ByPart {
  std::array<Item, static_cast<std::size_t>(Part::test) + 1> items{};

  Item& operator[](Part part) { return items.at(static_cast<std::size_t>(part)); }
  const Item& operator[](Part part) const { return items.at(static_cast<std::size_t>(part)); }
};

template <class Real>
struct SampleRows {
  const Samples<Real>* samples = nullptr;
  // In rising order.
  const RowList* rows = nullptr;

  std::size_t size() const { return rows == nullptr ? 0 : rows->size(); }
  bool has_every_row() const { return size() == samples->rows; }
};

template <class Real>
struct DataView {
  Rules<Real> inputs;
  // One for each target, then one for the weight. No label is missing or has a limit.
  Rules<Real> labels;
  // Empty, or for each class a factor of its rows' weights.
  std::vector<Real> class_weights;
  ByPart<SampleRows<Real>> parts;
};

}  // namespace kernfit::mlp
