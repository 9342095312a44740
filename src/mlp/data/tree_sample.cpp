#include "mlp/data/tree_sample.hpp"

#include <algorithm>

namespace kernfit::mlp {

TreeSample::TreeSample(const LabelledTable& data, const Encoding& encoding, const RowList& candidates, std::size_t uses,
                       u64 key) {
  // So that the trees take a small part of the nets' time.
  constexpr std::size_t most_cells = 1 << 20;
  const std::size_t most_rows = std::clamp<std::size_t>(most_cells / (encoding.features.size() * uses), 2000, 30'000);
  const Shuffle order(candidates.size(), key);
  rows.resize(std::min(candidates.size(), most_rows));
  double total = 0;
  for (u32 place = 0; place < rows.size(); ++place) {
    rows[place] = candidates[order(place)];
    total += weights.emplace_back(data.targets.weights[rows[place]]);
  }
  for (double& weight : weights) weight = weight / total * static_cast<double>(rows.size());
  for (const Feature& feature : encoding.features) {
    TreeColumn column{.is_categorical = feature.is_categorical()};
    for (const u32 row : rows) column.values.push_back(data.features.value(columns.size(), row));
    columns.emplace_back(column);
  }
}

}  // namespace kernfit::mlp
