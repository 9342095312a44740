#include "mlp/engine/cpu/net.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

namespace kernfit::mlp::cpu {
namespace {

// `ShallowNet` saves some work for each row and unit, and adds some for each row and input, and for each weight.
bool suits_shallow_kernel(const Method& method) {
  const Architecture& net = method.net;
  return net.layers() == 2 && net.outputs() == 1 && net.activation == Activation::relu && method.run.dropout == 0 &&
         net.inputs() <= std::min(net.sizes[1], 24) && std::cmp_greater_equal(method.run.batch, 2 * net.inputs() + 8);
}

// By how many numbers each thread must fetch from other cores in a step.
Sharing best_sharing(const Method& method, int threads) {
  if (method.run.batch == 1) return Sharing::single_row;
  const Architecture& net = method.net;
  const std::size_t units = std::accumulate(net.sizes.begin(), net.sizes.end(), std::size_t{0});
  const std::size_t for_rows = net.parameters() * (threads - 1);
  const std::size_t for_weights = net.parameters() / 2 + units * method.run.batch / threads;
  return (threads > 1 || suits_shallow_kernel(method)) && for_rows < for_weights ? Sharing::rows : Sharing::weights;
}

// The forward pass over a view's rows.
template <class T>
struct ForwardPass {
  const Kernels<T>& kernels;
  const Architecture& shape;
  const NetView<T>& net;
  DataPointers<T> data;
  std::size_t rows;
  int threads;

  double loss(T* logits = nullptr) const {
    const int parts = useful_cpu_threads(shape, rows, threads);
    std::vector<double> losses(parts);
    parallel_for(parts, parts, [&](std::size_t part, int rank) {
      const FlushSubnormals flush;
      const IndexRange own = TeamMember{static_cast<int>(part), parts}.share(rows, slice_rows);
      losses[part] = kernels.evaluate(net, data, own, rank, logits);
    });
    return std::accumulate(losses.begin(), losses.end(), 0.0);
  }

  std::vector<double> logits() const {
    std::vector<T> logits(rows * shape.outputs());
    loss(logits.data());
    return {logits.begin(), logits.end()};
  }
};

}  // namespace

template <class T>
Kernels<T> choose_kernels(Isa isa) {
  return dispatch_isa(isa, []<Isa chosen>() { return kernels_for<T, chosen>(); });
}

template <class T>
InputRules<T>::InputRules(const Rules<T>& rules) {
  const std::size_t length = round_up(rules.size(), cache_line_bytes / sizeof(T));
  fields_ = {AlignedArray<T>(length), AlignedArray<T>(length, 1),
             AlignedArray<T>(length, std::numeric_limits<T>::max()), AlignedArray<T>(length)};
  bool is_in_order = true;
  for (std::size_t input = 0; input < rules.size(); ++input) {
    const auto& [column, rule] = rules[input];
    is_in_order = is_in_order && std::cmp_equal(column, input);
    columns_.push_back(column);
    fields_.offset[input] = rule.offset;
    fields_.gain[input] = rule.gain;
    fields_.limit[input] = rule.limit;
    fields_.if_missing[input] = rule.if_missing;
  }
  if (is_in_order) columns_.clear();
}

template <class T>
DataPointers<T> InputRules<T>::view(const Samples<T>& samples) const {
  return {.samples = samples.features().data(),
          .width = static_cast<std::size_t>(samples.feature_width()),
          .label_samples = samples.values.data(),
          .label_width = static_cast<std::size_t>(samples.width),
          .columns = columns_.empty() ? nullptr : columns_.data(),
          .rules = {fields_.offset.data(), fields_.gain.data(), fields_.limit.data(), fields_.if_missing.data()}};
}

template <class T>
PredictingNet<T>::PredictingNet(const Architecture& shape, const TrainedNet& net, int threads, Isa isa)
    : shape_(shape),
      threads_(threads),
      kernels_(choose_kernels<T>(isa)),
      rules_(rounded<T>(*net.inputs)),
      workspace_(shape, *net.weights, kernels_, {threads}) {}

template <class T>
std::vector<double> PredictingNet<T>::logits(const Samples<T>& samples) const {
  return ForwardPass<T>{kernels_, shape_, workspace_.view(), rules_.view(samples), samples.rows, threads_}.logits();
}

template <class T>
LearningNet<T>::LearningNet(const Job<T>& job, int threads, int training_threads, Isa isa)
    : method_(job.method),
      data_(job.data),
      threads_(threads),
      training_threads_(training_threads),
      kernels_(choose_kernels<T>(isa)),
      rules_(data_->inputs) {
  const Sharing sharing = best_sharing(method_, training_threads_);
  for (int copy = 0; copy < (sharing == Sharing::rows ? training_threads_ : 1); ++copy) {
    const WorkShape shape{copy == 0 ? threads : 1, true, sharing};
    views_.push_back(copies_.emplace_back(method_.net, job.start, kernels_, shape).view());
  }
  keep_weights();
}

template <class T>
bool LearningNet<T>::rebind(const Method& method, const DataView<T>& data) {
  if (method.net != method_.net || cpu_threads_per_net(method, 1, threads_) != training_threads_ ||
      best_sharing(method, training_threads_) != views_[0].sharing) {
    return false;
  }
  method_ = method;
  data_ = &data;
  rules_ = InputRules<T>(data.inputs);
  return true;
}

template <class T>
DataPointers<T> LearningNet<T>::view_of(Part part) const {
  const SampleRows<T>& chosen = data_->parts[part];
  DataPointers<T> view = rules_.view(*chosen.samples);
  if (!chosen.has_every_row()) view.rows = chosen.rows->data();
  view.labels = data_->labels.data();
  if (!data_->class_weights.empty()) view.class_weights = data_->class_weights.data();
  return view;
}

template <class T>
double LearningNet<T>::train(const StepRange& range) {
  const DataPointers<T> data = view_of(Part::training);
  const bool is_shallow = views_[0].sharing == Sharing::rows && suits_shallow_kernel(method_);
  std::vector<StepPart> parts(training_threads_);
  for (u32 next_step = 0; next_step < range.batches;) {
    const RangeState state{parts.data(), training_threads_, next_step, is_shallow};
    run_team(training_threads_, [&](const TeamMember& member) {
      const FlushSubnormals flush;
      // A copy is out of date if an earlier team was too small to include its thread.
      if (copies_.size() > 1 && member.rank >= last_team_size_) copies_[member.rank].copy_state(copies_[0]);
      member.wait_for_all();
      const u32 reached = kernels_.train(views_.data(), data, method_.rule, method_.run, range, state, member);
      if (member.rank > 0) return;
      last_team_size_ = member.size;
      next_step = reached;
    });
  }
  double loss = 0;
  for (const StepPart& part : parts) loss += part.loss;
  return loss;
}

template <class T>
double LearningNet<T>::measure(Part part) const {
  return ForwardPass<T>{kernels_, method_.net, views_[0], view_of(part), data_->parts[part].size(), threads_}.loss();
}

template <class T>
std::vector<double> LearningNet<T>::logits(Part part) const {
  return ForwardPass<T>{kernels_, method_.net, views_[0], view_of(part), data_->parts[part].size(), threads_}.logits();
}

template <class T>
void LearningNet<T>::keep_weights() {
  kept_.assign(copies_[0].weights().begin(), copies_[0].weights().end());
}

template <class T>
void LearningNet<T>::restore_weights() {
  std::ranges::copy(kept_, copies_[0].weights().begin());
}

template Kernels<float> choose_kernels(Isa);
template Kernels<double> choose_kernels(Isa);
template class PredictingNet<float>;
template class PredictingNet<double>;
template class LearningNet<float>;
template class LearningNet<double>;

}  // namespace kernfit::mlp::cpu
