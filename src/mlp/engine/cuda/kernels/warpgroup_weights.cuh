// How a warpgroup gets the weights for its products. Those that do not stay in shared memory pass through a ring, a
// square of a strip at a time, in the order that a tile needs them.
#pragma once

#include "mlp/engine/cuda/kernels/warpgroup_team.cuh"
#include "runtime/cuda/device/copy_ring.cuh"

namespace kernfit::mlp::gpu {

enum class Direction { forward, backward };

template <class Config>
class WeightSupply {
  using Team = TileTeam<Config>;
  static constexpr int slots = Config::plan.weight_slots;
  static constexpr int planes = Config::plan.planes;

  // Bytes of the image.
  struct Square {
    u32 start;
    u32 length;
  };

 public:
  // The block must then meet at a barrier.
  __device__ WeightSupply(const Team& team, const void* image)
      : image_(static_cast<const char*>(image)),
        list_(shared_memory<Square>(WarpgroupLayout::square_lists) +
              team.warpgroup() * KERNFIT_LAYOUT(streamed_squares())),
        ring_(shared_memory<char>(KERNFIT_LAYOUT(weight_ring(0)) + team.warpgroup() * slots * strip_square_bytes),
              WarpgroupBarriers::get().weights[team.warpgroup()]) {
    if (thread_index() == 0) WarpgroupBarriers::get().image.start(1);
    for_each_constant<Config::layers>([&](auto layer) { list<decltype(layer)::value, Direction::forward>(team); });
    for_each_constant<Config::layers - 1>(
        [&](auto from_top) { list<Config::layers - 1 - decltype(from_top)::value, Direction::backward>(team); });
  }

  // For a block that has tiles, once the image is whole. The team will take so many.
  __device__ __forceinline__ void begin_step(u32 step, int tiles) {
    PhaseBarrier& landed = WarpgroupBarriers::get().image;
    if (thread_index() == 0) {
      fence_for_async();
      landed.arrive_expecting(KERNFIT_LAYOUT(resident_bytes()));
      start_bulk_load(resident(), image_, KERNFIT_LAYOUT(resident_bytes()), landed);
    }
    if constexpr (slots > 0) ring_.start(tiles * listed_, filler());
    landed.await(step % 2);
  }

  template <int Layer>
  __device__ static const float* biases() {
    return reinterpret_cast<const float*>(resident() + KERNFIT_LAYOUT(biases(Layer)));
  }
  // For a layer that is not streamed.
  template <int Layer, Terms Order>
  __device__ __forceinline__ static auto factor(int output_strip, int first_input) {
    return factor_of<Config, Order>(resident() + KERNFIT_LAYOUT(weights(Layer)), matrix_of<Config, Layer>(),
                                    output_strip, first_input);
  }

  // Gives the sums of a strip of units, for each of a tile's rows. Forward they are the layer's outputs, from its
  // inputs. Backward they are its inputs, from its outputs' deltas.
  template <int Layer, Direction Way, int Count>
  __device__ __forceinline__ void multiply(float (&sums)[Count], int strip, const Team& team) {
    constexpr bool is_forward = Way == Direction::forward;
    constexpr int level = Layer + (is_forward ? 0 : 1);
    constexpr int pieces = tile_of<Config, level>().strips();
    constexpr Terms order = is_forward ? Terms::down_columns : Terms::along_rows;
    if constexpr (KERNFIT_LAYOUT(is_streamed(Layer))) {
      for_each_constant<planes * pieces>([&](auto index) {
        constexpr int item = decltype(index)::value;
        constexpr int piece = item % pieces;
        const auto add = [&](const char* slot) {
          run_products(sums, [&] {
            start_product<Team::rows, tile_of<Config, level>().width(piece), (item > 0), item / pieces + 1>(
                sums, BlockedFactor<order, 1>(slot, 0, matrix_of<Config, Layer>().pitch(is_forward ? strip : piece), 0),
                team.template factor<level, Terms::along_rows>(piece));
          });
        };
        ring_.take(add, filler());
      });
    } else {
      run_products(sums, [&] {
        for_each_constant<pieces>([&](auto index) {
          constexpr int piece = decltype(index)::value;
          start_product<Team::rows, tile_of<Config, level>().width(piece), (piece > 0)>(
              sums, factor<Layer, order>(is_forward ? strip : piece, (is_forward ? piece : strip) * strip_width),
              team.template factor<level, Terms::along_rows>(piece));
        });
      });
    }
  }

 private:
  __device__ static char* resident() { return shared_memory<char>(KERNFIT_LAYOUT(image())); }

  template <int Layer, Direction Way>
  __device__ __forceinline__ static Square square_of(int strip, int piece, int plane) {
    constexpr StripMatrix matrix = matrix_of<Config, Layer>();
    const int down = Way == Direction::forward ? piece : strip;
    const int across = Way == Direction::forward ? strip : piece;
    return {static_cast<u32>(KERNFIT_LAYOUT(weights(Layer)) + plane * matrix.plane_bytes() +
                             matrix.at(down * strip_width, across * strip_width)),
            static_cast<u32>(2 * tile_of<Config, Layer>().width(down) * matrix.width(across))};
  }

  template <int Layer, Direction Way>
  __device__ void list(const Team& team) {
    if constexpr (KERNFIT_LAYOUT(is_streamed(Layer))) {
      constexpr bool is_forward = Way == Direction::forward;
      constexpr int pieces = tile_of<Config, Layer + (is_forward ? 0 : 1)>().strips();
      team.template for_own_strips<Layer + (is_forward ? 1 : 0)>([&](int strip) {
        // The smallest plane goes first.
        for (int item = index_in_warpgroup(); item < planes * pieces; item += warpgroup_size)
          list_[listed_ + item] = square_of<Layer, Way>(strip, item % pieces, planes - 1 - item / pieces);
        listed_ += planes * pieces;
      });
    }
  }

  // The ring asks for the items in order.
  __device__ auto filler() {
    return [this](u32, char* slot, PhaseBarrier& landed) {
      const Square next = list_[asked_];
      asked_ = asked_ + 1 < listed_ ? asked_ + 1 : 0;
      landed.arrive_expecting(next.length);
      start_bulk_load(slot, image_ + next.start, next.length, landed);
    };
  }

  const char* image_;
  Square* list_;
  int listed_ = 0;
  int asked_ = 0;
  CopyRing<greater(slots, 1), strip_square_bytes> ring_;
};

}  // namespace kernfit::mlp::gpu
