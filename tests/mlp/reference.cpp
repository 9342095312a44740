#include "mlp/reference.hpp"

#include <cmath>
#include <numbers>
#include <numeric>

namespace kernfit::mlp::reference {
namespace {

using Numbers = std::vector<double>;

double logistic(double z) { return 1 / (1 + std::exp(-z)); }
double normal_cdf(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

double value_of(Activation activation, double z) {
  switch (activation) {
    case Activation::relu: return z > 0 ? z : 0;
    case Activation::tanh: return std::tanh(z);
    case Activation::sigmoid: return logistic(z);
    case Activation::gelu: return z * normal_cdf(z);
    case Activation::silu: return z * logistic(z);
    default: return z;
  }
}

double slope_of(Activation activation, double z) {
  switch (activation) {
    case Activation::relu: return z > 0 ? 1 : 0;
    case Activation::tanh: return 1 / std::pow(std::cosh(z), 2);
    case Activation::sigmoid: return logistic(z) * logistic(-z);
    case Activation::gelu: return normal_cdf(z) + z * std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi);
    case Activation::silu: return logistic(z) + z * logistic(z) * logistic(-z);
    default: return 1;
  }
}

// Returns the row's unweighted loss, and fills in its derivative by each logit.
double row_loss(const Architecture& net, const Numbers& logits, const double* targets, Numbers& deltas) {
  deltas.resize(logits.size());
  double exponentials = 0;
  for (const double logit : logits) exponentials += std::exp(logit);
  double loss = 0;
  for (std::size_t j = 0; j < logits.size(); ++j) {
    const double z = logits[j];
    const double y = net.objective == Objective::softmax ? (targets[0] == static_cast<double>(j) ? 1 : 0) : targets[j];
    const double error = value_of(net.output_activation, z) - y;
    const double sign = error > 0 ? 1 : error < 0 ? -1 : 0;
    const auto add = [&](double part, double delta) {
      loss += part;
      deltas[j] = delta * slope_of(net.output_activation, z);
    };
    switch (net.objective) {
      case Objective::squared: add(error * error / 2, error); break;
      case Objective::absolute: add(std::abs(error), sign); break;
      case Objective::huber:
        std::abs(error) < 1 ? add(error * error / 2, error) : add(std::abs(error) - 0.5, sign);
        break;
      case Objective::poisson:
        add((y > 0 ? y * std::log(y / std::exp(z)) : 0) - y + std::exp(z), std::exp(z) - y);
        break;
      case Objective::logistic:
        add(-y * std::log(logistic(z)) - (1 - y) * std::log(logistic(-z)), logistic(z) - y);
        break;
      case Objective::softmax: add(-y * std::log(std::exp(z) / exponentials), std::exp(z) / exponentials - y); break;
    }
  }
  return loss;
}

// For each layer: its inputs followed by a 1, and its outputs' slopes.
struct Trace {
  std::vector<Numbers> inputs;
  std::vector<Numbers> slopes;
  Numbers logits;
};

Trace forward(const Architecture& net, const Weights& weights, const double* row, const Dropout<double>& dropout,
              u32 row_in_batch) {
  Trace trace;
  Numbers values(row, row + net.inputs());
  for (int layer = 0; layer < net.layers(); ++layer) {
    values.push_back(1);
    trace.inputs.push_back(values);
    Numbers sums(net.sizes[layer + 1]);
    const double* weight = &weights[net.offset(layer)];
    for (const double value : values) {
      for (double& sum : sums) sum += value * *weight++;
    }
    trace.logits = values = sums;
    Numbers& slopes = trace.slopes.emplace_back(sums.size());
    for (u32 unit = 0; unit < sums.size(); ++unit) {
      const double kept = dropout.factor(dropout.row_key(layer, row_in_batch), unit);
      values[unit] = kept * value_of(net.activation, sums[unit]);
      slopes[unit] = kept * slope_of(net.activation, sums[unit]);
    }
  }
  return trace;
}

void backward(const Architecture& net, const Weights& weights, const Trace& trace, Numbers deltas, Weights& gradient) {
  for (int layer = net.layers() - 1; layer >= 0; --layer) {
    Numbers below(trace.inputs[layer].size());
    std::size_t at = net.offset(layer);
    for (std::size_t input = 0; input < below.size(); ++input) {
      for (const double delta : deltas) {
        gradient[at] += trace.inputs[layer][input] * delta;
        below[input] += weights[at++] * delta;
      }
    }
    below.pop_back();
    for (std::size_t unit = 0; layer > 0 && unit < below.size(); ++unit) below[unit] *= trace.slopes[layer - 1][unit];
    deltas = below;
  }
}

}  // namespace

Examples load(const DataView<double>& data, Part part) {
  const auto apply = [](const InputRule<double>& rule, double value) {
    if (std::isnan(value)) return rule.if_missing;
    const double scaled = (value - rule.offset) * rule.gain;
    if (rule.limit >= 0) return std::clamp(scaled, -rule.limit, rule.limit);
    if (rule.gain == 0) return value == rule.offset ? -rule.limit : 0;
    return value < 0 ? 0 : -rule.limit * (1 - 4 * std::abs(std::remainder(scaled, 1)));
  };
  const auto& [samples, rows] = data.parts[part];
  Examples examples{rows->size()};
  for (const std::size_t row : *rows) {
    const double* const values = &samples->values[row * samples->width];
    for (const auto& [column, rule] : data.inputs) examples.inputs.push_back(apply(rule, values[column]));
    for (const auto& [column, rule] : data.labels)
      examples.labels.push_back((values[column] - rule.offset) * rule.gain);
    if (data.class_weights.empty()) continue;
    examples.labels.back() *= data.class_weights.at(static_cast<std::size_t>(values[data.labels[0].column]));
  }
  return examples;
}

Numbers logits(const Architecture& net, const Weights& weights, const Examples& samples) {
  Numbers all;
  for (std::size_t row = 0; row < samples.rows; ++row) {
    const Numbers own = forward(net, weights, &samples.inputs[row * net.inputs()], {{}, 0}, 0).logits;
    all.insert(all.end(), own.begin(), own.end());
  }
  return all;
}

BatchResult batch_gradient(const Method& method, const Weights& weights, const Examples& samples,
                           const std::vector<std::size_t>& rows, u64 step) {
  const Architecture& net = method.net;
  BatchResult result{.gradient = Weights(weights.size())};
  for (u32 i = 0; i < rows.size(); ++i) {
    const Trace trace = forward(net, weights, &samples.inputs[rows[i] * net.inputs()], {method.run, step}, i);
    const double* labels = &samples.labels[rows[i] * net.labels()];
    const double weight = labels[net.labels() - 1];
    Numbers deltas;
    result.loss += weight * row_loss(net, trace.logits, labels, deltas);
    for (double& delta : deltas) delta *= weight;
    backward(net, weights, trace, deltas, result.gradient);
  }
  const auto count = static_cast<double>(rows.size());
  result.objective = result.loss / count;
  for_each_parameter(net, [&](std::size_t at, int layer, int input, int) {
    const double penalty = input < net.sizes[layer] ? method.run.l2 : 0;
    result.objective += penalty / 2 * weights[at] * weights[at] / count;
    result.gradient[at] = (result.gradient[at] + penalty * weights[at]) / count;
  });
  return result;
}

double total_loss(const Architecture& net, const Weights& weights, const Examples& samples) {
  std::vector<std::size_t> rows(samples.rows);
  std::iota(rows.begin(), rows.end(), 0);
  return batch_gradient({net}, weights, samples, rows, 0).loss;
}

Trainer::Trainer(Method method, const Weights& start, const Examples& samples)
    : method_(std::move(method)), samples_(samples), weights_(start), first_(start.size()), second_(start.size()) {}

double Trainer::train_epoch(u32 epoch, double rate) {
  const RunSettings& run = method_.run;
  const RowOrder order(run, epoch);
  double loss = 0;
  for (u32 position = 0; position < run.rows;) {
    std::vector<std::size_t> rows;
    while (rows.size() < run.batch && position < run.rows) rows.push_back(order(position++));
    const BatchResult batch = batch_gradient(method_, weights_, samples_, rows, steps_++);
    loss += batch.loss;
    update(batch.gradient, rate);
  }
  return loss;
}

void Trainer::update(const Weights& gradient, double rate) {
  const RunSettings& run = method_.run;
  const auto steps = static_cast<double>(steps_);
  const double adam_rate =
      rate * std::sqrt(1 - std::pow(run.square_momentum, steps)) / (1 - std::pow(run.momentum, steps));
  for_each_parameter(method_.net, [&](std::size_t at, int layer, int input, int) {
    const double g = gradient[at];
    if (method_.rule == Rule::adam) {
      first_[at] = run.momentum * first_[at] + (1 - run.momentum) * g;
      second_[at] = run.square_momentum * second_[at] + (1 - run.square_momentum) * g * g;
      if (input < method_.net.sizes[layer]) weights_[at] *= 1 - rate * run.weight_decay;
      weights_[at] -= adam_rate * first_[at] / (std::sqrt(second_[at]) + 1e-8);
    } else {
      first_[at] = (method_.rule == Rule::sgd ? 0 : run.momentum) * first_[at] - rate * g;
      weights_[at] += method_.rule == Rule::nesterov ? run.momentum * first_[at] - rate * g : first_[at];
    }
  });
}

}  // namespace kernfit::mlp::reference
