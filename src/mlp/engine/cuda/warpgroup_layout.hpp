// Where the warpgroup plan keeps things, in bytes. The planner and the kernel read the same arithmetic.
#pragma once

#include "mlp/engine/cuda/layout.hpp"

namespace kernfit::mlp::gpu {

// A warpgroup's product gives so many units.
constexpr int strip_width = 64;
constexpr int strip_square_bytes = strip_width * strip_width * 2;

// Each plane of a matrix lies as strips of columns, one after another, each a `BlockedFactor`. Any rows of a strip
// are then one run of bytes, which a bulk copy can move. Both sizes are whole squares.
struct StripMatrix {
  int rows;
  int columns;
  int planes;

  KERNFIT_INLINE constexpr int strips() const { return divide_up(columns, strip_width); }
  KERNFIT_INLINE constexpr int width(int strip) const {
    return columns % strip_width == 0 ? strip_width : lesser(strip_width, columns - strip * strip_width);
  }
  // From one block to the one below.
  KERNFIT_INLINE constexpr int pitch(int strip) const { return 16 * width(strip); }
  KERNFIT_INLINE constexpr int at(u32 row, u32 column) const {
    const u32 strip = column / strip_width;
    return static_cast<int>(
        2 * (strip * strip_width * rows + column % strip_width / 8 * 64 + row % 8 * 8 + column % 8) +
        row / 8 * pitch(static_cast<int>(strip)));
  }
  KERNFIT_INLINE constexpr int plane_bytes() const { return 2 * rows * columns; }
  KERNFIT_INLINE constexpr int bytes() const { return planes * plane_bytes(); }
};

struct WarpgroupPlan {
  int blocks = 1;
  // A team of warpgroups takes a tile of rows through the net, each warpgroup some strips of each level.
  int teams = 1;
  int team_size = 1;
  int tile_rows = 16;
  // In a batch. Their rows come to whole squares of a strip.
  int tiles = 4;
  // Whether the teams sum the gradient in their registers. If not, they leave each level's values and deltas in global
  // memory, and a second phase makes the gradient, with the batch cut into so many parts.
  bool keeps_gradient = false;
  int parts = 1;
  // If not 0, the large layers' weights do not stay in shared memory, but pass through so many slots of each warpgroup.
  int weight_slots = 0;
  // 1 for fp16 and 3 for f32.
  int planes = 1;

  KERNFIT_INLINE constexpr int warpgroups() const { return teams * team_size; }
  KERNFIT_INLINE constexpr int slots() const { return tiles * tile_rows; }
};

constexpr int most_warpgroups = 4;
constexpr int most_weight_slots = 6;
// Each has some rows of a strip of values, and of one of deltas.
constexpr int gradient_slots = 3;

// A "level" is a set of units: 0 the inputs, `layers` the outputs.
struct WarpgroupLayout {
  Layout net;
  WarpgroupPlan plan;
  int label_count;
  bool keeps_slopes;

  KERNFIT_INLINE constexpr int units(int level) const { return round_up(net.sizes[level], 16); }
  KERNFIT_INLINE constexpr int units_before(int level) const {
    int count = 0;
    for (int below = 0; below < level; ++below) count += units(below);
    return count;
  }
  KERNFIT_INLINE constexpr StripMatrix matrix(int layer) const { return {units(layer), units(layer + 1), plan.planes}; }
  KERNFIT_INLINE constexpr StripMatrix tile(int level) const { return {plan.tile_rows, units(level), plan.planes}; }
  // How many of a level's strips each warpgroup of a team may have.
  KERNFIT_INLINE constexpr int rounds(int level) const { return divide_up(tile(level).strips(), plan.team_size); }
  // Of a product that gives a layer's outputs, or their gradient.
  KERNFIT_INLINE constexpr int product_columns(int layer) const {
    return layer + 1 == net.layers && net.sizes[net.layers] <= 8 ? 8 : units(layer + 1);
  }

  // The "image" is the net as this plan reads it: the biases in f32, the weights that stay on chip, and then the
  // others.
  KERNFIT_INLINE constexpr bool is_streamed(int layer) const {
    return plan.weight_slots > 0 && layer + 1 < net.layers && matrix(layer).bytes() > 2 * strip_square_bytes;
  }
  KERNFIT_INLINE constexpr int biases(int layer) const { return 4 * (units_before(layer + 1) - units(0)); }
  KERNFIT_INLINE constexpr int matrix_bytes(int end_layer, bool streamed) const {
    int bytes = 0;
    for (int layer = 0; layer < end_layer; ++layer) bytes += is_streamed(layer) == streamed ? matrix(layer).bytes() : 0;
    return bytes;
  }
  KERNFIT_INLINE constexpr int first_weights() const { return round_up(biases(net.layers), 128); }
  KERNFIT_INLINE constexpr int resident_bytes() const { return first_weights() + matrix_bytes(net.layers, false); }
  KERNFIT_INLINE constexpr int weights(int layer) const {
    return (is_streamed(layer) ? resident_bytes() : first_weights()) + matrix_bytes(layer, is_streamed(layer));
  }
  KERNFIT_INLINE constexpr int image_bytes() const { return resident_bytes() + matrix_bytes(net.layers, true); }

  // The most squares of streamed weights that a warpgroup takes for a tile.
  KERNFIT_INLINE constexpr int streamed_squares() const {
    int count = 0;
    for (int layer = 0; layer < net.layers; ++layer) {
      const int backward = layer > 0 ? rounds(layer) * tile(layer + 1).strips() : 0;
      if (is_streamed(layer)) count += rounds(layer + 1) * tile(layer).strips() + backward;
    }
    return count * plan.planes;
  }

  // A thread's sums of the gradient: for each layer those of the weights, then four for each strip of biases.
  KERNFIT_INLINE constexpr int first_sum(int layer) const {
    int count = 0;
    for (int before = 0; before < layer; ++before)
      count += rounds(before) * product_columns(before) / 2 + 4 * rounds(before + 1);
    return count;
  }
  // The second phase makes the gradient a square at a time.
  KERNFIT_INLINE constexpr int first_square(int layer) const {
    int count = 0;
    for (int before = 0; before < layer; ++before) count += tile(before).strips() * tile(before + 1).strips();
    return count;
  }

  // Of one of the second phase's slots.
  KERNFIT_INLINE constexpr StripMatrix gradient_factor() const {
    return {plan.planes == 1 ? strip_width : plan.warpgroups() > 2 ? 16 : 32, strip_width, plan.planes};
  }

  // A team's memory has two buffers of inputs, one for them to arrive in if they are f32, and two of labels. Each later
  // level has one for its values and then its deltas, and a hidden one may have another for its slopes.
  KERNFIT_INLINE constexpr int whole_inputs() const { return 2 * tile(0).bytes(); }
  KERNFIT_INLINE constexpr int labels() const {
    return whole_inputs() + (plan.planes > 1 ? 2 * tile(0).plane_bytes() : 0);
  }
  KERNFIT_INLINE constexpr int label_bytes() const { return plan.tile_rows * label_count * 4; }
  KERNFIT_INLINE constexpr int values(int level) const {
    int start = labels() + 2 * label_bytes();
    for (int below = 1; below < level; ++below)
      start += tile(below).bytes() * (keeps_slopes && below < net.layers ? 2 : 1);
    return start;
  }
  KERNFIT_INLINE constexpr int team_bytes() const { return values(net.layers + 1); }

  // Shared memory starts with what lasts: the barriers, a factor of ones, and each warpgroup's list of streamed
  // squares.
  static constexpr int ones = 384;
  static constexpr int square_lists = ones + 128;
  // The rest serves the passes, and then the gradient.
  KERNFIT_INLINE constexpr int image() const {
    return round_up(square_lists + plan.warpgroups() * streamed_squares() * 8, 128);
  }
  KERNFIT_INLINE constexpr int team(int number) const { return image() + resident_bytes() + number * team_bytes(); }
  KERNFIT_INLINE constexpr int weight_ring(int warpgroup) const {
    return team(plan.teams) + warpgroup * plan.weight_slots * strip_square_bytes;
  }
  KERNFIT_INLINE constexpr int gradient_ring(int warpgroup) const {
    return image() + warpgroup * gradient_slots * 2 * gradient_factor().bytes();
  }
  KERNFIT_INLINE constexpr int bytes() const {
    const int other_threads = (plan.teams - 1) * plan.team_size * cuda::warpgroup_size;
    const int for_gradient =
        plan.keeps_gradient ? image() + other_threads * first_sum(net.layers) * 4 : gradient_ring(plan.warpgroups());
    // A product reads 64 units or rows, even of a factor that has fewer.
    return greater(weight_ring(plan.warpgroups()) + (plan.weight_slots > 0 ? 0 : strip_square_bytes), for_gradient);
  }
};

}  // namespace kernfit::mlp::gpu
