// Gradients and the optimiser, in pieces that stay in the first cache and that threads can share out.
#pragma once

#include "mlp/engine/cpu/passes.hpp"
#include "mlp/engine/cpu/transpose.hpp"

namespace kernfit::mlp::cpu::KERNFIT_ISA {

// Applies the optimiser to vectors of a net's weights.
template <Rule rule, class T>
class WeightUpdater {
 public:
  WeightUpdater(const NetView<T>& net, const Updater<Vector<T>>& optimizer)
      : optimizer_(optimizer), weights_(net.weights), firsts_(net.first_moments), seconds_(net.second_moments) {}

  struct Change {
    Vector<T> before;
    Vector<T> after;
  };

  KERNFIT_INLINE Change update(std::size_t at, Vector<T> sums, bool penalised) const {
    const Vector<T> before = load(weights_ + at);
    Vector<T> weight = before;
    Vector<T> first = moment_count(rule) > 0 ? load(firsts_ + at) : before;
    Vector<T> second = moment_count(rule) > 1 ? load(seconds_ + at) : before;
    optimizer_.update(rule, penalised, sums, weight, first, second);
    weight.store_aligned(weights_ + at);
    if constexpr (moment_count(rule) > 0) first.store_aligned(firsts_ + at);
    if constexpr (moment_count(rule) > 1) second.store_aligned(seconds_ + at);
    return {before, weight};
  }

 private:
  Updater<Vector<T>> optimizer_;
  T* weights_;
  T* firsts_;
  T* seconds_;
};

// Calls `action` with the WeightUpdater for `rule`.
template <class T, class Action>
KERNFIT_INLINE void with_updater(Rule rule, const NetView<T>& net, const Updater<Vector<T>>& optimizer,
                                 const Action& action) {
  switch (rule) {
    case Rule::sgd: return action(WeightUpdater<Rule::sgd, T>(net, optimizer));
    case Rule::momentum: return action(WeightUpdater<Rule::momentum, T>(net, optimizer));
    case Rule::nesterov: return action(WeightUpdater<Rule::nesterov, T>(net, optimizer));
    case Rule::adam: return action(WeightUpdater<Rule::adam, T>(net, optimizer));
  }
}

// A contiguous run of a layer's weights: some rows of a panel, part of a narrow layer's row, or a narrow layer's
// biases.
struct Piece {
  enum class Kind { panel_rows, narrow_row, narrow_biases };
  Kind kind;
  std::size_t offset;
  int first_row;
  int rows;
  int first_column;
  int columns;

  int count() const { return rows * columns; }
  // How many of its numbers, from the first, are not biases.
  int penalised(int layer_inputs) const {
    return kind == Kind::narrow_biases ? 0
           : kind == Kind::narrow_row  ? columns
                                       : lesser(rows, layer_inputs - first_row) * columns;
  }
};

// Whole tiles, and whole cache lines once transposed.
constexpr int piece_rows = 48;

// Whether the layer's panels divide well enough among the team for each to belong to one member.
template <class T>
bool is_shared_by_columns(const Layer<T>& layer, const TeamMember& member) {
  const int panels = divide_up(layer.panels.columns, panel_columns<T>);
  return member.size > 1 && !layer.narrow && (panels % member.size == 0 || panels >= 4 * member.size);
}

template <class T, class Visit>
KERNFIT_INLINE void for_my_pieces(const Layer<T>& layer, const TeamMember& member, const Visit& visit) {
  const int rows = layer.narrow ? layer.outputs : layer.inputs + 1;
  const int columns = round_up(layer.narrow ? layer.inputs : layer.outputs, lanes<T>);
  const int height = layer.narrow ? 1 : piece_rows;
  const int width = layer.narrow ? row_columns<T> : panel_columns<T>;
  const bool by_columns = is_shared_by_columns(layer, member);
  const IndexRange span = (by_columns ? member : TeamMember{}).share(columns, width);
  const auto left = static_cast<int>(span.begin);
  const auto right = static_cast<int>(span.end);
  const int across = divide_up(right - left, width);
  const IndexRange mine = (by_columns ? TeamMember{} : member).share(divide_up(rows, height) * across);
  // Along each band of rows, so that the inputs which a band reads stay in the first cache.
  int row = static_cast<int>(mine.begin) / across * height;
  int column = left + static_cast<int>(mine.begin) % across * width;
  for (std::size_t index = mine.begin; index < mine.end; ++index) {
    const int taken = lesser(width, columns - column);
    visit(layer.narrow ? Piece{Piece::Kind::narrow_row, layer.offset + row * columns + column, row, 1, column, taken}
                       : Piece{Piece::Kind::panel_rows, layer.offset + layer.panels.panel(column) + row * taken, row,
                               lesser(height, rows - row), column, taken});
    column = column + width < right ? column + width : left;
    if (column == left) row += height;
  }
  if (layer.narrow && member.rank == 0)
    visit(Piece{Piece::Kind::narrow_biases, layer.offset + rows * columns, 0, 1, 0, lanes<T>});
}

// Over this member's share of the weights, without the biases.
template <class T>
T squared_weights(const NetView<T>& net, const TeamMember& member) {
  Vector<T> total(T{0});
  for (int index = 0; index < net.layer_count; ++index) {
    const Layer<T>& layer = net.layers[index];
    const auto add = [&](std::size_t offset, int count) {
      Vector<T> sum(T{0});
      for (int at = 0; at < count; at += lanes<T>)
        sum += load(net.weights + offset + at) * load(net.weights + offset + at);
      total += sum;
    };
    if (net.sharing == Sharing::single_row && !layer.narrow) {
      add(layer.offset, layer.inputs * layer.panels.columns);
    } else {
      for_my_pieces(layer, member, [&](const Piece& piece) { add(piece.offset, piece.penalised(layer.inputs)); });
    }
  }
  return sum_of_lanes(total);
}

// sums = start + the piece's gradient over the slice. A null `start` is zero.
template <class T>
void add_gradient(const NetView<T>& net, const Layer<T>& layer, const Piece& piece, Slice slice, const T* start,
                  T* sums) {
  const std::size_t stride = piece.columns;
  if (piece.kind == Piece::Kind::panel_rows) {
    multiply<Finish::store, T>({.a = layer.in.row(slice.first) + piece.first_row,
                                .a_row_step = 1,
                                .a_term_step = layer.in.stride,
                                .b = {layer.deltas.row(slice.first) + piece.first_column, layer.deltas.stride},
                                .terms = slice.rows,
                                .start = {start, stride},
                                .out = {sums, stride}},
                               piece.rows, piece.columns);
  } else if (piece.kind == Piece::Kind::narrow_row) {
    multiply_row<T>({.a = net.logit_deltas.row(piece.first_row) + slice.first,
                     .a_term_step = 1,
                     .b = {layer.in.row(slice.first) + piece.first_column, layer.in.stride},
                     .terms = slice.rows,
                     .start = {start},
                     .out = {sums}},
                    piece.columns);
    // The inputs' padding is not zero, and the weights that meet it must stay so.
    for (int padding = layer.inputs - piece.first_column; padding < piece.columns; ++padding) sums[padding] = 0;
  } else {
    for (int output = 0; output < piece.columns; ++output) {
      Vector<T> total(T{0});
      for (std::size_t row = slice.first; output < layer.outputs && row < slice.end(); row += lanes<T>) {
        total += load(net.logit_deltas.row(output) + row);
      }
      sums[output] = (start != nullptr ? start[output] : 0) + sum_of_lanes(total);
    }
  }
}

template <class T>
void transpose_piece(const Layer<T>& layer, const Piece& piece, const T* weights) {
  const int outputs = lesser(piece.columns, layer.outputs - piece.first_column);
  const int inputs = lesser(piece.rows, layer.inputs - piece.first_row);
  for (int input = 0; input < inputs; input += lanes<T>) {
    const int count = lesser(lanes<T>, inputs - input);
    const RowBuffer<T> to{layer.transposed + layer.transposed_panels.at(piece.first_column, piece.first_row + input),
                          layer.transposed_panels.stride(piece.first_row + input)};
    const std::size_t stride = piece.columns;
    transpose<T>({weights + input * stride, stride}, count, outputs, to);
  }
}

// What is needed to finish a step.
template <class T>
struct StepUpdate {
  const NetView<T>& net;
  Rule rule;
  const Updater<Vector<T>>& optimizer;

  [[gnu::flatten]] void apply(const Layer<T>& layer, const Piece& piece, const T* sums) const {
    with_updater(rule, net, optimizer,
                 [sums, offset = piece.offset, count = piece.count(),
                  penalised = piece.penalised(layer.inputs)](const auto updater) {
                   for (int at = 0; at < count; at += lanes<T>)
                     updater.update(offset + at, load(sums + at), at < penalised);
                 });
    if (layer.transposed != nullptr) transpose_piece(layer, piece, net.weights + piece.offset);
  }
};

// Works out `start` + the slice's gradient for this member's share of the weights. It goes to `destination(piece)`,
// after which `done(layer, piece)` is called. A null `start` is zero.
template <class T, class Destination, class Done>
KERNFIT_INLINE void for_my_gradients(const NetView<T>& net, Slice slice, const TeamMember& member, const T* start,
                                     const Destination& destination, const Done& done) {
  for (int index = net.layer_count - 1; index >= 0; --index) {
    const Layer<T>& layer = net.layers[index];
    for_my_pieces(layer, member, [&](const Piece& piece) {
      add_gradient<T>(net, layer, piece, slice, start != nullptr ? start + piece.offset : nullptr, destination(piece));
      done(layer, piece);
    });
  }
}

template <class T>
void store_gradient(const NetView<T>& net, Slice slice, const TeamMember& member, const T* start, T* gradient) {
  for_my_gradients(
      net, slice, member, start, [&](const Piece& piece) { return gradient + piece.offset; }, [](const auto&...) {});
}

// Each piece goes to the optimiser while it is still in the first cache.
template <class T>
void apply_gradient(const StepUpdate<T>& update, Slice slice, const TeamMember& member, const T* start) {
  alignas(Vector<T>) T sums[piece_rows * panel_columns<T>];
  for_my_gradients(
      update.net, slice, member, start, [&](const Piece&) { return sums; },
      [&](const Layer<T>& layer, const Piece& piece) { update.apply(layer, piece, sums); });
}

// Asks early for the start of a gradient that another core has, so that many cache lines travel at once.
template <bool ToWrite, class T>
KERNFIT_INLINE void prefetch_gradient(RowBuffer<T> gradients, int row) {
  constexpr std::size_t most_bytes = 8 << 10;
  for (std::size_t at = 0; at < lesser(gradients.stride, most_bytes / sizeof(T)); at += 64 / sizeof(T)) {
    __builtin_prefetch(gradients.row(row) + at, ToWrite ? 1 : 0);
  }
}

// Adds up row `row` of the gradients of `count` copies of the net, in one order for all, and applies it to this copy.
template <class T>
void apply_merged_gradients(const StepUpdate<T>& update, const NetView<T>* copies, int count, int row) {
  T* const total = count == 1 ? copies[0].gradients.row(row) : update.net.gradients.data;
  const std::size_t length = update.net.gradients.stride;
  for (int copy = 0; copy < count; ++copy) {
    if (&copies[copy] != &update.net) prefetch_gradient<false>(copies[copy].gradients, row);
  }
  for (int copy = 1; copy < count; ++copy) {
    const T* const before = copy == 1 ? copies[0].gradients.row(row) : total;
    const T* const part = copies[copy].gradients.row(row);
    for (std::size_t at = 0; at < length; at += lanes<T>)
      (load(before + at) + load(part + at)).store_aligned(total + at);
  }
  for (int index = 0; index < update.net.layer_count; ++index) {
    const Layer<T>& layer = update.net.layers[index];
    for_my_pieces(layer, {}, [&](const Piece& piece) { update.apply(layer, piece, total + piece.offset); });
  }
}

}  // namespace kernfit::mlp::cpu::KERNFIT_ISA
