// The boundary between the CPU engine, which owns memory and threads, and the kernels, which are compiled once for each
// instruction set. Only plain structs cross it: an inline function shared by both sides could be linked in its widest
// form.
#pragma once

#include <cstddef>

#include "mlp/net/maths/inputs.hpp"
#include "mlp/net/maths/losses.hpp"
#include "mlp/net/maths/optimizer.hpp"
#include "runtime/isa.hpp"
#include "runtime/threads.hpp"

namespace kernfit::mlp::cpu {

// A matrix cut into panels of columns, each one register tile wide and contiguous. The last may be narrower.
struct PanelLayout {
  int rows = 0;
  // A whole number of vectors.
  int columns = 0;
  int panel_columns = 0;

  KERNFIT_INLINE int width(int first_column) const { return lesser(panel_columns, columns - first_column); }
  KERNFIT_INLINE std::size_t panel(int first_column) const { return static_cast<std::size_t>(first_column) * rows; }
  KERNFIT_INLINE std::size_t size() const { return panel(columns); }
  KERNFIT_INLINE int panel_start(int column) const { return column / panel_columns * panel_columns; }
  KERNFIT_INLINE std::size_t stride(int column) const { return width(panel_start(column)); }
  KERNFIT_INLINE std::size_t at(int row, int column) const {
    return panel(panel_start(column)) + row * stride(column) + (column - panel_start(column));
  }
};

// A row for each sample of a pass.
template <class T>
struct RowBuffer {
  T* data = nullptr;
  std::size_t stride = 0;

  KERNFIT_INLINE T* row(std::size_t index) const { return data + index * stride; }
};

template <class T>
struct Layer {
  int inputs = 0;
  int outputs = 0;
  // A last layer with too few outputs to fill a vector. Its weights are a row of inputs for each output, then a vector
  // of biases. Any other layer's are `panels`: (inputs + 1) × outputs, the biases last.
  bool narrow = false;
  PanelLayout panels;
  // Where the layer starts in the net's weights, moments and gradient.
  std::size_t offset = 0;
  // outputs × inputs, for the backward pass. Null for the first layer, a narrow one and `Sharing::single_row`.
  T* transposed = nullptr;
  PanelLayout transposed_panels;

  // Followed by a column of ones, which makes the biases' gradient one more row of the weights'.
  RowBuffer<T> in;
  RowBuffer<T> out;
  // The loss's derivative by the layer's sums. Until the backward pass, a hidden layer keeps its slopes here.
  RowBuffer<T> deltas;
};

// How threads share the work of a step.
enum class Sharing {
  // Each has a copy of the net, takes its rows of the batch to a gradient, and applies the sum of everyone's. Only
  // gradients cross between cores, at one barrier a step. Best for small nets.
  rows,
  // They share the rows through the passes, then the weights for the gradient. Best when weights outnumber activations.
  weights,
  // One thread and a batch of one row, where each weight is updated as the backward pass goes by. A layer is one panel.
  single_row
};

template <class T>
struct NetView {
  const Layer<T>* layers = nullptr;
  int layer_count = 0;
  Activation activation = Activation::relu;
  Activation output_activation = Activation::identity;
  Objective objective = Objective::squared;
  int label_count = 0;

  T* weights = nullptr;
  T* first_moments = nullptr;
  T* second_moments = nullptr;
  // Row 0 carries a batch's gradient from one slice to the next. `Sharing::rows` shows the finished one to the other
  // threads in rows 1 and 2 by turns, so that none has to wait for it to be read.
  RowBuffer<T> gradients;
  Sharing sharing = Sharing::rows;

  // These three have a row for each output or label and a column for each sample, so losses use whole vectors.
  RowBuffer<T> logits;
  RowBuffer<T> logit_deltas;
  RowBuffer<T> labels;
};

// The most rows that one thread takes through the net at a time: whole tiles and whole vectors, and enough to pay for
// reading the weights.
constexpr std::size_t slice_rows = 144;

// Some of the shared samples, and how a net reads them.
template <class T>
struct DataPointers {
  const T* samples = nullptr;
  std::size_t width = 0;
  // The same, unless the features are borrowed.
  const T* label_samples = nullptr;
  std::size_t label_width = 0;
  // Null for every row.
  const u32* rows = nullptr;
  // The column that each input reads. Null if they are the first columns, in order.
  const int* columns = nullptr;
  // An array for each field, in whole vectors. The padding leaves its numbers as they are.
  InputRule<const T*> rules{};
  // Null for prediction.
  const ColumnRule<T>* labels = nullptr;
  // May be null.
  const T* class_weights = nullptr;
};

// A step is cut into parts, one for each thread that it was planned for. A smaller team takes several parts a member,
// and gets the same bits.
struct alignas(64) StepPart {
  // Over the step range so far.
  double loss = 0;
  double loss_before_step = 0;
  double squared_weights = 0;
};

// How far a step range has come.
struct RangeState {
  StepPart* parts = nullptr;
  int part_count = 1;
  u32 next_step = 0;
  // Whether `ShallowNet` works out the gradient. It needs `Sharing::rows`.
  bool is_shallow = false;
};

// A layer in the caller's memory, with a row of weights for each input.
template <class T>
struct BorrowedLayer {
  int inputs = 0;
  int outputs = 0;
  const T* weights = nullptr;
  const T* biases = nullptr;
};

template <class T>
struct SparseRow {
  const u32* columns = nullptr;
  const T* values = nullptr;
  std::size_t count = 0;
};

template <class T>
struct InPlacePass {
  std::size_t rows = 0;
  RowBuffer<const T> in;
  // Null, or one for each row, in place of `in`.
  const SparseRow<T>* sparse_in = nullptr;
  Activation activation = Activation::identity;
  // Both are aligned and in whole vectors. `scratch` is as long as three rows of `out`.
  RowBuffer<T> out;
  T* scratch = nullptr;
};

template <class T>
struct Kernels {
  int lanes = 0;
  int panel_columns = 0;
  // Every member of the team calls it. Returns the step that it stopped before: the step range's end, unless the team
  // disbanded. `nets` has one copy of the net, or for `Sharing::rows` one for each part.
  u32 (*train)(const NetView<T>* nets, const DataPointers<T>&, Rule, const RunSettings&, const StepRange&,
               const RangeState&, const TeamMember&);
  // Takes `rows` forward in the buffers' slice number `slice`. Returns their loss if the data has labels, and
  // fills their part of `logits` unless that is null.
  double (*evaluate)(const NetView<T>&, const DataPointers<T>&, IndexRange rows, int slice, T* logits);
  void (*apply_in_place)(const BorrowedLayer<T>&, const InPlacePass<T>&);
  // Adds one row's products to `sums`. The biases and the activation are left to the caller.
  void (*sum_in_f64)(const BorrowedLayer<T>&, const double* inputs, double* sums);
};

template <class T, Isa>
Kernels<T> kernels_for();
template <class T>
Kernels<T> choose_kernels(Isa isa);

}  // namespace kernfit::mlp::cpu
