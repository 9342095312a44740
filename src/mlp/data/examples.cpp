#include "mlp/data/examples.hpp"

#include <numeric>

#include "core/format.hpp"
#include "core/require.hpp"

namespace kernfit::mlp::arrays {
namespace {

// How many numbers of sparse inputs are dense at a time. A CPU wants them in its cache, and a GPU must pay for moving
// the net to each chunk.
constexpr std::size_t cpu_chunk_numbers = 1 << 21;
constexpr std::size_t gpu_chunk_numbers = 1 << 27;

bool is_possible(double target, const Architecture& net) {
  switch (net.objective) {
    case Objective::softmax: return target >= 0 && target < net.outputs() && target == std::floor(target);
    case Objective::logistic: return target >= 0 && target <= 1;
    case Objective::poisson: return target >= 0;
    default: return true;
  }
}

RowList first_rows(std::size_t count) {
  RowList rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

// Calls `visit(place)` for `count` positions of an epoch.
template <class Visit>
void for_each_place(const RowOrder& order, u32 first, u32 count, const Visit& visit) {
  constexpr u32 at_once = 128;
  u32 places[at_once];
  for (u32 done = 0; done < count; done += at_once) {
    const u32 taken = std::min(at_once, count - done);
    order.fill(first + done, taken, places);
    for (u32 at = 0; at < taken; ++at) visit(places[at]);
  }
}

template <class Real>
std::vector<ValueRange> column_ranges(std::span<const Real> rows, std::size_t width) {
  std::vector<Real> least(width, INFINITY);
  std::vector<Real> most(width, -INFINITY);
  for (std::size_t first = 0; first < rows.size(); first += width) {
    for (std::size_t column = 0; column < width; ++column) {
      least[column] = std::min(least[column], rows[first + column]);
      most[column] = std::max(most[column], rows[first + column]);
    }
  }
  std::vector<ValueRange> ranges(width);
  std::ranges::transform(least, most, ranges.begin(), [](Real low, Real high) { return ValueRange{low, high}; });
  return ranges;
}

}  // namespace

template <class Real>
Examples<Real>::Examples(const NetData& data, const Method& method, const Device& device)
    : has_weights_(data.weights.has_value()),
      samples_{.rows = rows_of(data, method.net), .width = method.net.labels()} {
  split_rows(data);
  add_labels(data, method.net);
  view_.inputs = rounded<Real>(plain_rules(method.net.inputs()));
  view_.labels = rounded<Real>(plain_rules(method.net.labels()));
  view_.parts[Part::training] = {&samples_, &training_};
  view_.parts[Part::validation] = {&samples_, &held_out_};
  if (data.sparse_inputs) {
    add_sparse_inputs(*data.sparse_inputs, method, device);
  } else {
    gpu_ = data.inputs.gpu;
    samples_.borrowed = inputs_.emplace(data.inputs, device).borrowed();
  }
}

template <class Real>
void Examples<Real>::split_rows(const NetData& data) {
  require<InputError>(data.held_out_rows.empty() == data.training_rows.empty(),
                      "list both the training rows and the held-out ones, or neither.");
  training_ = data.training_rows.empty() ? first_rows(samples_.rows) : data.training_rows;
  held_out_ = data.held_out_rows;
  const auto is_row = [&](u32 row) { return row < samples_.rows; };
  require<InputError>(std::ranges::all_of(training_, is_row) && std::ranges::all_of(held_out_, is_row) &&
                          training_.size() + held_out_.size() <= samples_.rows,
                      "the lists of rows name some that the inputs do not have, or name some twice.");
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
  }
  samples_.values.resize(rows * (width + 1));
  for (std::size_t row = 0; row < rows; ++row) {
    Real* const last = std::copy_n(&targets[row * width], width, &samples_.values[row * (width + 1)]);
    *last = static_cast<Real>(weights[row] / mean_weight_);
  }
}

template <class Real>
void Examples<Real>::add_sparse_inputs(const SparseView& inputs, const Method& method, const Device& device) {
  SparseRows<Real> sparse(inputs, method.net);
  const std::size_t numbers = device.gpu ? gpu_chunk_numbers : cpu_chunk_numbers;
  // L-BFGS takes all the rows in every step.
  if (method.uses_lbfgs || samples_.rows * sparse.width <= numbers) {
    sparse.make_dense(first_rows(samples_.rows), made_dense_);
    samples_.borrowed = {made_dense_.data(), method.net.inputs()};
    return;
  }
  chunk_rows_ = std::max<std::size_t>(numbers / (sparse.width * method.run.batch), 1) * method.run.batch;
  sparse_ = std::move(sparse);
  view_.parts = {};
  view_.parts[Part::training] = {&chunk_, &chunk_places_};
}

template <class Real>
u32 Examples<Real>::load_chunk(const RunSettings& run, u32 epoch, u32 first) {
  // A short last batch joins the chunk before it, as an engine needs at least one whole batch.
  const u32 count = run.rows - first < std::size_t{chunk_rows_} + run.batch ? run.rows - first : chunk_rows_;
  const std::size_t width = samples_.width;
  RowList rows;
  chunk_ = {.rows = count, .width = samples_.width};
  for_each_place(RowOrder(run, epoch), first, count, [&](u32 place) {
    const Real* const labels = &samples_.values[rows.emplace_back(training_[place]) * width];
    chunk_.values.insert(chunk_.values.end(), labels, labels + width);
  });
  sparse()->make_dense(rows, made_dense_);
  chunk_.borrowed = {made_dense_.data(), static_cast<int>(sparse()->width)};
  chunk_places_ = first_rows(count);
  return count;
}

template <class Real>
std::vector<double> Examples<Real>::divisors(const RunSettings& run, const StepRange& range) const {
  if (!has_weights_) return {};
  const SampleRows<Real>& training = view_.parts[Part::training];
  const std::size_t width = samples_.width;
  const Real* const weights = training.samples->values.data() + width - 1;
  const RowOrder order(run, range.epoch);
  std::vector<double> sums(range.batches);
  for (u32 step = 0; step < range.batches; ++step) {
    const u32 batch = range.first_batch + step;
    for_each_place(order, batch * run.batch, run.rows_in_batch(batch),
                   [&](u32 place) { sums[step] += weights[(*training.rows)[place] * width]; });
    // A batch without weight has no gradient.
    if (sums[step] < std::numeric_limits<Real>::min()) sums[step] = INFINITY;
  }
  return sums;
}

template <class Real>
ValueRanges Examples<Real>::ranges(const Architecture& net) const {
  const Samples<Real>& samples = *view_.parts[Part::training].samples;
  ValueRanges ranges{.targets = column_ranges<Real>(samples.values, samples.width)};
  ranges.largest_weight = ranges.targets.back().most;
  ranges.targets.resize(net.objective == Objective::softmax ? 0 : net.outputs());
  if (samples.borrowed.is_on_gpu) {
    // These tell of a narrow column, and a value that is too large shows later as an overflow.
    const Shape some{std::min<std::int64_t>(static_cast<std::int64_t>(samples.rows), 4096), net.inputs()};
    const Array copy(view_of(samples.borrowed.start, some, {}, gpu_));
    ranges.inputs = column_ranges<Real>(copy.values<Real>(), net.inputs());
  } else {
    ranges.inputs = column_ranges(samples.features(), net.inputs());
  }
  return ranges;
}

template class Examples<float>;
template class Examples<double>;

}  // namespace kernfit::mlp::arrays
