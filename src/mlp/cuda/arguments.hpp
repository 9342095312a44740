// What the host passes to the kernels. "Operands" are the numbers that enter matrix products: fp16, or Real itself.
#pragma once

#include "mlp/cuda/layout.hpp"
#include "mlp/maths/limits.hpp"
#include "mlp/maths/optimizer.hpp"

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

template <class Real>
struct SamplesPointers {
  // Operands, padded(inputs) a row.
  const void* inputs;
  const Real* answers;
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
  // One gradient for each part of a batch that is summed apart.
  Real* partial_gradients;
};

// The rows and rates of a stretch, which `prepare` works out in parallel so that no step waits for them.
template <class Real>
struct StepPlan {
  Rule rule;
  RunSettings run;
  Stretch stretch;
  // The batch size, rounded up to suit the kernel.
  u32 slots_per_step;
  // The sample in each slot of each step, or -1 for none.
  int* order;
  StepScale<Real>* scales;
  // For the grid's barrier.
  u32* arrivals;
};

template <class Real>
struct TrainArguments {
  StepPlan<Real> steps;
  UpdateConstants<Real> constants;
  SamplesPointers<Real> samples;
  StatePointers<Real> state;
  // One for each block.
  double* losses;
  // For the streamed plan.
  ScratchPointers<Real> scratch;
  const void* ones;
  LayerTable layers;
};

template <class Real>
struct EvaluateArguments {
  SamplesPointers<Real> samples;
  int rows;
  const void* operands;
  ScratchPointers<Real> scratch;
  // Either may be null. Logits are dense, and losses are one for each block.
  Real* logits;
  double* losses;
  LayerTable layers;
};

// Dense rows of Real to padded rows of operands.
template <class Real>
struct PackArguments {
  const Real* from;
  void* to;
  u64 rows;
  int columns;
};

static_assert(sizeof(TrainArguments<double>) <= 4096);

}  // namespace kernfit::mlp::gpu
