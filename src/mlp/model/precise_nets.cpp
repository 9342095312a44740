#include "mlp/model/precise_nets.hpp"

#include <numeric>

#include "mlp/net/scalar_math.hpp"

namespace kernfit::mlp {
namespace {

double input_slope(const InputRule<double>& rule, double value) {
  const double scaled = (value - rule.offset) * rule.gain;
  if (std::isnan(value)) return 0;
  if (rule.limit >= 0) return std::abs(scaled) < rule.limit ? rule.gain : 0;
  return (scaled - std::floor(scaled) < 0.5 ? 4 : -4) * rule.limit * rule.gain;
}

// Of column `column` of the predictions, by each logit.
std::vector<double> link_slopes(const Member& member, const std::vector<double>& logits, std::size_t column) {
  const Architecture& net = member.net;
  const std::vector<double> predicted = link_logits(net, {}, logits).values;
  std::vector<double> slopes(logits.size());
  if (net.objective == Objective::logistic) return {(column == 0 ? -1 : 1) * predicted[0] * predicted[1]};
  if (net.objective == Objective::softmax) {
    for (std::size_t at = 0; at < slopes.size(); ++at)
      slopes[at] = predicted[column] * ((at == column ? 1 : 0) - predicted[at]);
    return slopes;
  }
  slopes[column] =
      member.transform.targets[column].spread *
      (net.objective == Objective::poisson ? predicted[column] : activate(net.output_activation, logits[column]).slope);
  return slopes;
}

std::span<const double> biases_of(const Member& member, int layer) {
  return std::span(member.weights).first(member.net.offset(layer + 1)).last(member.net.sizes[layer + 1]);
}

// From the slopes by a layer's sums to those by its inputs.
std::vector<double> back_through(const Member& member, int layer, const std::vector<double>& slopes) {
  std::vector<double> earlier(member.net.sizes[layer]);
  const double* const weights = member.weights.data() + member.net.offset(layer);
  for (std::size_t input = 0; input < earlier.size(); ++input)
    earlier[input] = std::transform_reduce(slopes.begin(), slopes.end(), weights + input * slopes.size(), 0.0);
  return earlier;
}

}  // namespace

PreciseNets::PreciseNets(const ModelData& model)
    : model_(model),
      narrow_kernels_(cpu::choose_kernels<float>(chosen_isa())),
      wide_kernels_(cpu::choose_kernels<double>(chosen_isa())) {
  for (const Member& member : model.members) {
    total_share_ += member.share;
    if (!model.is_double) narrow_weights_.emplace_back(member.weights.begin(), member.weights.end());
    const std::span biases = biases_of(member, 0);
    Baseline& baseline = baselines_.emplace_back(Baseline{.sums = {biases.begin(), biases.end()}});
    for (const auto& [column, rule] : member.transform.inputs)
      baseline.inputs.push_back(rule.gain > 0 && rule.limit >= 0 ? rule.if_missing : 0);
    add_products(baselines_.size() - 1, 0, baseline.inputs, baseline.sums);
  }
}

void PreciseNets::add_products(std::size_t net, int layer, const std::vector<double>& inputs,
                               std::vector<double>& sums) const {
  const Architecture& shape = model_.members[net].net;
  const auto apply = [&](const auto& kernels, const auto* weights) {
    kernels.sum_in_f64({shape.sizes[layer], shape.sizes[layer + 1], weights + shape.offset(layer), nullptr},
                       inputs.data(), sums.data());
  };
  model_.is_double ? apply(wide_kernels_, model_.members[net].weights.data())
                   : apply(narrow_kernels_, narrow_weights_[net].data());
}

void PreciseNets::forward(std::size_t net, std::span<const double> sample, Values& values,
                          Values* activation_slopes) const {
  const Member& member = model_.members[net];
  const Architecture& shape = member.net;
  values.resize(shape.sizes.size());
  values[0].resize(shape.inputs());
  const Baseline& baseline = baselines_[net];
  for (std::size_t at = 0; at < values[0].size(); ++at) {
    const auto& [column, rule] = member.transform.inputs[at];
    const double value = sample[column];
    values[0][at] = (rule.limit >= 0 ? make_input<false>(rule, value) : make_input(rule, value)) - baseline.inputs[at];
  }
  for (int layer = 0; layer < shape.layers(); ++layer) {
    std::vector<double>& sums = values[layer + 1];
    const std::span<const double> start = layer == 0 ? baseline.sums : biases_of(member, layer);
    sums.assign(start.begin(), start.end());
    add_products(net, layer, values[layer], sums);
    if (layer + 1 == shape.layers()) break;
    if (activation_slopes != nullptr) {
      for (double& sum : activation_slopes->emplace_back(sums)) sum = activate(shape.activation, sum).slope;
    }
    for (double& sum : sums) sum = activate(shape.activation, sum).value;
  }
}

Predictions PreciseNets::predict(const Samples<double>& samples, bool with_spreads) const {
  std::vector<PartPredictions> each;
  Values values;
  for (const Member& member : model_.members) {
    std::vector<double> logits;
    for (std::size_t row = 0; row < samples.rows; ++row) {
      forward(each.size(), samples.features().subspan(row * samples.width, samples.width), values, nullptr);
      logits.insert(logits.end(), values.back().begin(), values.back().end());
    }
    each.push_back({link_logits(member.net, member.transform, logits), member.share / total_share_, 1});
  }
  return blend(std::move(each), with_spreads);
}

void PreciseNets::add_slopes(std::span<const double> sample, std::span<double> slopes) const {
  Values values;
  for (std::size_t net = 0; net < model_.members.size(); ++net) {
    const Member& member = model_.members[net];
    Values activation_slopes;
    forward(net, sample, values, &activation_slopes);
    for (std::size_t column = 0; column < slopes.size() / sample.size(); ++column) {
      std::vector<double> own = link_slopes(member, values.back(), column);
      for (int layer = member.net.layers() - 1; layer >= 0; --layer) {
        own = back_through(member, layer, own);
        if (layer > 0) std::ranges::transform(own, activation_slopes[layer - 1], own.begin(), std::multiplies());
      }
      for (std::size_t input = 0; input < own.size(); ++input) {
        const auto& [feature, rule] = member.transform.inputs[input];
        slopes[column * sample.size() + feature] +=
            member.share / total_share_ * own[input] * input_slope(rule, sample[feature]);
      }
    }
  }
}

}  // namespace kernfit::mlp
