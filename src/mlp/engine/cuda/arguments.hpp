// What the host passes to the kernels. "Operands" are the numbers that enter matrix products: fp16, or Real itself.
//
// A launch serves many nets of one shape. Each has a row of the grid's blocks, and arguments of its own.
#pragma once

#include "mlp/engine/cuda/layout.hpp"
#include "mlp/net/maths/inputs.hpp"
#include "mlp/net/maths/limits.hpp"
#include "mlp/net/maths/optimizer.hpp"

namespace kernfit::mlp::gpu {

// A layer, for the kernels that take the net's shape at run time.
struct LayerEntry {
  int inputs;
  int outputs;
  // Places in `Layout`.
  int weights;
  int biases;
  // The padded outputs of all earlier layers.
  int units_before;
  cuda::TileSize forward_tile;
  cuda::TileSize backward_tile;
  cuda::TileSize gradient_tile;
};

struct LayerTable {
  int count;
  int padded_units;
  LayerEntry entries[max_layers];
};

template <class NetArguments>
struct LaunchArguments {
  // One for each row of the grid.
  const NetArguments* nets;
  LayerTable layers;
};

// Some of the shared samples, and how a net reads them.
template <class Real>
struct RowSource {
  const Real* samples;
  int width;
  u32 count;
  // The same, unless the features are borrowed.
  const Real* label_samples;
  int label_width;
  // Null for every row.
  const u32* rows;
  // padded(inputs) of them.
  const ColumnRule<Real>* inputs;
  const ColumnRule<Real>* labels;
  // May be null.
  const Real* class_weights;
};

constexpr u32 no_sample = ~0U;

// Rows as a net sees them. An empty slot is all zeros, and so has no weight.
template <class Real>
struct LoadedRows {
  // Operands, padded(inputs) a row.
  void* inputs;
  Real* labels;
};

// Room for some rows to pass through the net. Each layer's outputs are a matrix of their own.
template <class Real>
struct ScratchPointers {
  void* values;
  void* deltas;
  Real* logits;
};

// Each of these follows `Layout`.
template <class Real>
struct StatePointers {
  Real* weights;
  Real* first_moments;
  Real* second_moments;
  // The weights as operands: the same array unless those are fp16.
  void* operands;
  // One gradient for each part of a batch that is summed apart. The chained plan keeps its own order of the state here.
  Real* partial_gradients;
  // The warpgroup plan's own copy of the weights.
  void* image;
};

// The rows and rates of a step range, which `load` works out in parallel so that no step waits for them.
template <class Real>
struct StepPlan {
  Rule rule;
  RunSettings run;
  StepRange range;
  // The batch size, rounded up to suit the kernel.
  u32 slots_per_step;
  LoadedRows<Real> slots;
  // Null, or for each slot its row's place or `no_sample`. The loaded rows are then all the net's own, in order, and
  // are loaded only once.
  u32* order;
  bool has_rows;
  StepScale<Real>* scales;
  // For the grid's barrier.
  u32* arrivals;
};

template <class Real>
struct TrainArguments {
  RowSource<Real> source;
  StepPlan<Real> steps;
  UpdateConstants<Real> constants;
  StatePointers<Real> state;
  // One for each block.
  double* losses;
  // For the streamed and warpgroup plans.
  ScratchPointers<Real> scratch;
  const void* ones;
};

template <class Real>
struct EvaluateArguments {
  RowSource<Real> source;
  const void* operands;
  // These two have a tile's height of rows for each block.
  LoadedRows<Real> loaded;
  ScratchPointers<Real> scratch;
  // Either may be null. Logits are dense, and losses are one for each block.
  Real* logits;
  double* losses;
};

template <class Real>
struct CopyArguments {
  const Real* from;
  Real* to;
  // May be null.
  void* operands_to;
};

// Every kernel keeps this much static shared memory for its net's arguments.
constexpr int argument_bytes = 512;
static_assert(sizeof(TrainArguments<double>) <= argument_bytes);
static_assert(sizeof(LaunchArguments<int>) <= 4096);

// How many slots a block of `load` fills at a time. Short rows come many at once, to pay for fetching their rules.
KERNFIT_INLINE constexpr int rows_per_load(int inputs) { return inputs <= 64 ? cuda::product_threads : 64; }

}  // namespace kernfit::mlp::gpu
