#include "mlp/model/trend.hpp"

#include <algorithm>
#include <numeric>

#include "mlp/model/model_data.hpp"

namespace kernfit::mlp {
namespace {

double way_along(const TrendPiece& piece, double value) { return (value - piece.from) / (piece.to - piece.from); }

}  // namespace

template <class Real>
void add_trend(const Trend& trend, std::span<const Real> sample, std::span<double> predictions) {
  for (const TrendPiece& piece : trend) {
    const double way = way_along(piece, sample[piece.feature]);
    for (std::size_t target = 0; way > 0 && target < predictions.size(); ++target)
      predictions[target] += piece.rises[target] * std::min(way, 1.0);
  }
}

template void add_trend(const Trend&, std::span<const float>, std::span<double>);
template void add_trend(const Trend&, std::span<const double>, std::span<double>);

void add_trend_slopes(const Trend& trend, std::span<const double> sample, std::span<double> slopes) {
  for (const TrendPiece& piece : trend) {
    const double way = way_along(piece, sample[piece.feature]);
    for (std::size_t target = 0; way > 0 && way <= 1 && target < piece.rises.size(); ++target)
      slopes[target * sample.size() + piece.feature] += piece.rises[target] / (piece.to - piece.from);
  }
}

Member trend_as_net(const Trend& trend) {
  const std::size_t targets = trend[0].rises.size();
  Member net{.net = {{static_cast<int>(trend.size()), static_cast<int>(targets)}}};
  // The weights are at most 1, so that f32 holds them whatever the targets' units.
  net.transform.targets.assign(targets, {0, 0});
  for (const TrendPiece& piece : trend) {
    for (std::size_t target = 0; target < targets; ++target) {
      net.transform.targets[target].spread += std::abs(piece.rises[target]);
      net.transform.targets[target].offset += piece.rises[target] / 2;
    }
  }
  for (const TrendPiece& piece : trend) {
    net.transform.inputs.push_back(
        {piece.feature, {std::midpoint(piece.from, piece.to), 1 / (piece.to - piece.from), 0.5, -0.5}});
    for (std::size_t target = 0; target < targets; ++target)
      net.weights.push_back(Scaling{0, net.transform.targets[target].spread}.apply(piece.rises[target]));
  }
  net.weights.resize(net.net.parameters());
  return net;
}

}  // namespace kernfit::mlp
