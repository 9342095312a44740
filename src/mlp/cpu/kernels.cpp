// The training and evaluation loops. Compiled once for each instruction set.
#include <cstring>

#include "mlp/cpu/score.hpp"
#include "mlp/cpu/update.hpp"

namespace kernfit::mlp::cpu {
namespace KERNFIT_ISA {

// Copies sample `source(i)` into row i of the slice.
template <class T, class Source>
void gather(const NetView<T>& net, SamplesView<T> samples, Slice slice, const Source& source) {
  const Layer<T>& first = net.layers[0];
  const std::size_t inputs = first.inputs;
  const std::size_t answers = samples.answers != nullptr ? net.answer_count : 0;
  // Shuffled rows miss the cache, so ask for a group of them before copying any.
  constexpr std::size_t group = 32;
  for (std::size_t done = 0; done < slice.rows; done += group) {
    const std::size_t count = lesser(group, slice.rows - done);
    std::size_t sources[group];
    for (std::size_t i = 0; i < count; ++i) {
      sources[i] = source(done + i);
      __builtin_prefetch(samples.inputs + sources[i] * inputs);
      __builtin_prefetch(samples.answers + sources[i] * answers);
    }
    for (std::size_t i = 0, row = slice.first + done; i < count; ++i, ++row) {
      std::memcpy(first.in.row(row), samples.inputs + sources[i] * inputs, inputs * sizeof(T));
      for (std::size_t j = 0; j < answers; ++j) net.answers.row(j)[row] = samples.answers[sources[i] * answers + j];
    }
  }
  if (answers == 0) return;
  for (std::size_t row = slice.end(); row % lanes<T> != 0; ++row) net.answers.row(answers - 1)[row] = 0;
}

template <class T>
double train(const NetView<T>& net, SamplesView<T> samples, Rule rule, const RunSettings& run, const Stretch& stretch,
             const TeamMember& member) {
  const Shuffle order = stretch.row_order(run);
  const std::size_t pass_rows = net.slice_rows * member.size;
  Updater<Vector<T>> optimizer(run, stretch.rate);
  double loss = 0;
  for (u32 batch = 0; batch < stretch.batches; ++batch) {
    const std::size_t position = std::size_t{stretch.first_batch + batch} * run.batch;
    const std::size_t batch_rows = run.rows_in_batch(stretch.first_batch + batch);
    const Dropout<T> dropout(run, stretch.first_step(run) + batch);
    optimizer.begin_step(step_scale<T>(rule, run, stretch, batch));

    for (std::size_t done = 0; done < batch_rows; done += pass_rows) {
      const std::size_t rows = lesser(pass_rows, batch_rows - done);
      if (const IndexRange mine = member.share(rows, lanes<T>); mine.begin < mine.end) {
        const Slice slice{mine.begin, mine.end - mine.begin};
        const PassMode<T> mode{.training = true, .dropout = run.dropout > 0 ? &dropout : nullptr, .batch_row = done};
        gather(net, samples, slice, [&](std::size_t i) { return order(position + done + slice.first + i); });
        forward(net, slice, mode);
        loss += score(net, slice);
        backward(net, slice, mode);
      }
      member.wait_for_all();
      update<T>(net, {rule, optimizer, rows, done == 0, done + rows == batch_rows}, member);
      member.wait_for_all();
    }
  }
  return loss;
}

template <class T>
double evaluate(const NetView<T>& net, SamplesView<T> samples, IndexRange rows, int slice_index, T* logits) {
  const std::size_t outputs = net.layers[net.layer_count - 1].outputs;
  double loss = 0;
  for (std::size_t first = rows.begin; first < rows.end; first += net.slice_rows) {
    const Slice slice{slice_index * net.slice_rows, lesser(net.slice_rows, rows.end - first)};
    gather(net, samples, slice, [&](std::size_t i) { return first + i; });
    forward(net, slice, {});
    if (samples.answers != nullptr) loss += score(net, slice);
    if (logits == nullptr) continue;
    for (std::size_t i = 0; i < slice.rows; ++i) {
      for (std::size_t j = 0; j < outputs; ++j) logits[(first + i) * outputs + j] = net.logits.row(j)[slice.first + i];
    }
  }
  return loss;
}

}  // namespace KERNFIT_ISA

template <class T, Isa>
Kernels<T> kernels_for() {
  return {KERNFIT_ISA::lanes<T>, KERNFIT_ISA::panel_columns<T>, KERNFIT_ISA::train<T>, KERNFIT_ISA::evaluate<T>};
}

template Kernels<float> kernels_for<float, Isa::KERNFIT_ISA>();
template Kernels<double> kernels_for<double, Isa::KERNFIT_ISA>();

}  // namespace kernfit::mlp::cpu
