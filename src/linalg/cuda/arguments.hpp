// What the host passes to the products' kernels. NVRTC reads this file too.
#pragma once

#include "linalg/residues.hpp"

namespace kernfit::linalg::gpu {

using Index = long long;
constexpr int block_threads = 256;

// Strides are in elements. An input is described as lines along the depth: the rows of a, or the columns of b.
struct Strided {
  void* data;
  Index line;
  Index step;
  Index batch;
};

struct TiledArguments {
  Strided a;
  Strided b;
  Strided c;
  Index rows;
  Index columns;
  Index depth;
  // A block takes one tile of one batch.
  int tile_rows;
  int tile_columns;
  u32 tiles_down;
  u32 tiles_across;
  // If it is not 0, the batches are slices of one product's depth, each this deep but the last.
  Index slice_depth;
  Modulus modulus;
};

// The lines and steps that one block of `split` takes. Both are padded with zeros to whole numbers of these.
constexpr int split_lines = 32;
constexpr int split_steps = 128;

// For the check: at each step, the sum of the lines' elements times their weights.
struct StepSums {
  // Two for each step, which count in ones and in 2^32s. Null if they are not wanted.
  Index* halves;
  u64 first_weight;
};

// For the check: the sum of the result's elements times the weights of their rows and columns.
struct ResultSum {
  // Null if it is not wanted.
  u64* limbs;
  u64 first_row_weight;
  u64 first_column_weight;
};

struct MeasureArguments {
  Strided source;
  Index lines;
  Index depth;
  Index batches;
  Modulus modulus;
  // Starts at zero. Every representative is then from −1 − `*size` to `*size`, unless that reaches `enough`.
  u64* size;
  u64 enough;
};

struct SplitArguments {
  Strided source;
  Index lines;
  Index depth;
  Modulus modulus;
  // [line][plane][padded depth]. A plane holds one digit, or one residue, of each element.
  signed char* bytes;
  int planes;
  // Gets a bit for each digit that is not zero throughout. May be null.
  u32* used_digits;
  StepSums sums;
  residues::Basis basis;
};

struct JoinArguments {
  // [part][row][pitch]
  const void* parts;
  Index pitch;
  Index part_size;
  int count;
  bool adds;
  Strided c;
  Index rows;
  Index columns;
  Modulus modulus;
  // Part n stands for its value times base^n, unless the parts are residues.
  int base;
  residues::Basis basis;
  residues::Weights weights;
};

// The driver's CUtensorMap.
struct alignas(128) TensorMap {
  u64 opaque[16];
};

// A box is so many lines of `split_steps` bytes. A block of the fused kernel works out one box of a by two of b.
constexpr int box_lines = 128;
constexpr int fused_stages = 4;
constexpr int fused_threads = block_threads + 32;
constexpr int fused_shared_bytes = fused_stages * 3 * box_lines * split_steps + 2048;

// The fused kernel leaves remainders in rows padded to whole runs of this many. Each run is in the order that its
// threads hold it: byte 16 t + 2 j + e is column 8 j + 2 t + e.
constexpr int remainder_run = 64;

struct FusedArguments {
  // As `split` leaves them.
  TensorMap a;
  TensorMap b;
  // Padded.
  int depth;
  // The pairs of blocks that cover c.
  int pairs_down;
  int pairs_across;
  // For residues it holds their remainders, with a batch for each modulus.
  Strided c;
  int rows;
  int columns;
  // For digits.
  const u32* used_digits;
  int b_digits;
  bool adds;
  ResultSum sum;
  // For residues.
  residues::Basis basis;
};

// A thread of the check sums so many neighbouring steps, which share their weights.
constexpr int check_steps = 4;

struct CheckArguments {
  Strided a;
  Strided b;
  // Its lines are its columns.
  Strided c;
  Index rows;
  Index columns;
  Index depth;
  Index batches;
  u64 seed;
  // The threads that share a sum: powers of two.
  int input_lanes;
  int result_lanes;
  Index input_strips;
  Index result_strips;
  // In place of the inputs' strips, the `StepSums::halves` of all the batches of a, then of b. May be null.
  const Index* halves;
  // Start at zero.
  u64* limbs;
};

struct DotArguments {
  Strided a;
  Strided b;
  Index count;
  void* result;
  // Both start at zero.
  u32* finished_blocks;
  void* partial_sums;
  Modulus modulus;
};

}  // namespace kernfit::linalg::gpu
