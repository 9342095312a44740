#include "mlp/data/examples.hpp"

#include <numeric>

#include "core/format.hpp"
#include "core/require.hpp"
#include "mlp/engine/precision.hpp"

namespace kernfit::mlp::arrays {
namespace {

bool is_possible(double target, const Architecture& net) {
  switch (net.objective) {
    case Objective::softmax: return target >= 0 && target < net.outputs() && target == std::floor(target);
    case Objective::logistic: return target >= 0 && target <= 1;
    case Objective::poisson: return target >= 0;
    default: return true;
  }
}

}  // namespace

template <class Real>
Examples<Real>::Examples(const NetData& data, const Architecture& net, const Device& device)
    : inputs_(data.inputs, device),
      gpu_(data.inputs.gpu),
      training_(data.training_rows),
      held_out_(data.held_out_rows),
      samples_{.rows = rows_of(data.inputs, net), .width = net.labels(), .borrowed = inputs_.borrowed()} {
  require<InputError>(held_out_.empty() == training_.empty(),
                      "list both the training rows and the held-out ones, or neither.");
  if (training_.empty()) {
    training_.resize(samples_.rows);
    std::iota(training_.begin(), training_.end(), 0);
  }
  const auto is_row = [&](u32 row) { return row < samples_.rows; };
  require<InputError>(std::ranges::all_of(training_, is_row) && std::ranges::all_of(held_out_, is_row) &&
                          training_.size() + held_out_.size() <= samples_.rows,
                      "the lists of rows name some that the inputs do not have, or name some twice.");
  add_labels(data, net);
  view_.inputs = rounded<Real>(plain_rules(net.inputs()));
  view_.labels = rounded<Real>(plain_rules(net.labels()));
  view_.parts[Part::training] = {&samples_, &training_};
  view_.parts[Part::validation] = {&samples_, &held_out_};
}

template <class Real>
void Examples<Real>::add_labels(const NetData& data, const Architecture& net) {
  const std::size_t rows = samples_.rows;
  const std::size_t width = net.labels() - 1;
  const std::vector<Real> targets = finite_values<Real>(data.targets, "the targets");
  require<InputError>(targets.size() == rows * width && std::cmp_equal(data.targets.shape.at(0), rows),
                      "the targets need a row for each row of the inputs, and a column for each output.");
  require<InputError>(
      std::ranges::all_of(targets, [&](Real target) { return is_possible(target, net); }),
      "a target lies outside the range of the loss: counts are 0 or more, and classes are numbered from 0.");
  const std::vector<double> weights =
      data.weights ? finite_values<double>(*data.weights, "the rows' weights") : std::vector(rows, 1.0);
  require<InputError>(weights.size() == rows && std::ranges::min(weights) >= 0,
                      "each row needs a weight of 0 or more.");
  if (data.weights) {
    mean_weight_ = 0;
    for (const u32 row : training_) mean_weight_ += weights[row] / static_cast<double>(training_.size());
    require<InputError>(mean_weight_ > 0, "the weights of the training rows are all zero.");
    for (const u32 row : training_) weights_.push_back(weights[row] / mean_weight_);
  }
  samples_.values.resize(rows * (width + 1));
  for (std::size_t row = 0; row < rows; ++row) {
    Real* const last = std::copy_n(&targets[row * width], width, &samples_.values[row * (width + 1)]);
    *last = static_cast<Real>(weights[row] / mean_weight_);
  }
}

template <class Real>
std::vector<double> Examples<Real>::divisors(const RunSettings& run, const StepRange& range) const {
  if (weights_.empty()) return {};
  const RowOrder order(run, range.epoch);
  constexpr u32 at_once = 128;
  u32 places[at_once];
  std::vector<double> sums(range.batches);
  for (u32 step = 0; step < range.batches; ++step) {
    const u32 batch = range.first_batch + step;
    const u32 rows = run.rows_in_batch(batch);
    for (u32 done = 0; done < rows; done += at_once) {
      const u32 count = std::min(at_once, rows - done);
      order.fill(batch * run.batch + done, count, places);
      for (u32 at = 0; at < count; ++at) sums[step] += weights_[places[at]];
    }
    // A batch without weight has no gradient.
    if (static_cast<Real>(sums[step]) < std::numeric_limits<Real>::min()) sums[step] = INFINITY;
  }
  return sums;
}

template <class Real>
bool Examples<Real>::suits_half(const Architecture& net) const {
  if constexpr (std::is_same_v<Real, float>) {
    if (!samples_.borrowed.is_on_gpu) return suits_half_precision(net, samples_.features(), samples_.values);
    // These tell of a narrow column, and a value that is too large shows later as an overflow.
    const Shape first_rows{std::min<std::int64_t>(static_cast<std::int64_t>(samples_.rows), 4096), net.inputs()};
    const Array sample(view_of(samples_.borrowed.start, first_rows, {}, gpu_));
    return suits_half_precision(net, sample.values<float>(), samples_.values);
  }
  return false;
}

template class Examples<float>;
template class Examples<double>;

}  // namespace kernfit::mlp::arrays
