// Prediction with a net that fits in shared memory. Each warp takes its own rows through all the layers, so the block
// meets only to change nets. Config adds `warps` and `warp_rows`.
#pragma once

#include "mlp/engine/cuda/kernels/predict_rows.cuh"
#include "runtime/cuda/device/warp_product.cuh"

namespace kernfit::mlp::gpu {

template <class Config>
class OnChipPredictor {
  using Real = typename Config::Real;
  using Operand = typename Config::Operand;
  static constexpr int rows = Config::warp_rows;
  static constexpr int threads = Config::warps * warp_size;

  __device__ static constexpr OnChipLayout layout() {
    return {{Config::sizes, Config::layers}, sizeof(Operand), sizeof(Real), rows};
  }

 public:
  __device__ static void run(const PredictArguments& arguments) {
    constexpr int logit_stride = layout().logit_stride();
    constexpr int count = layout().net.count();
    for (int net = 0; net < arguments.nets; ++net) {
      __syncthreads();
      const Real* const weights = static_cast<const Real*>(arguments.weights) + static_cast<u64>(net) * count;
      for_each_constant<Config::layers>([&](auto layer) { load_layer<decltype(layer)::value>(weights); });
      __syncthreads();
#pragma unroll 1
      for (u32 top = (warp_index() * block_count() + block_index()) * rows; top < arguments.rows;
           top += Config::warps * block_count() * rows) {
        load_inputs<Config, rows, layout().units(0), layout().stride(0)>(arguments, net, top, values<Operand, 0>());
        __syncwarp();
        for_each_constant<Config::layers>([&](auto layer) { forward<decltype(layer)::value>(); });
        finish_rows<Config, logit_stride>(arguments, net, top, lesser<u32>(rows, arguments.rows - top),
                                          values<Real, Config::layers>());
        __syncwarp();
      }
    }
  }

 private:
  template <class T, int Level>
  __device__ static T* values() {
    return shared_memory<T>(Constant<layout().values(Level)>::value +
                            warp_index() * Constant<layout().warp_bytes()>::value);
  }
  template <int Layer>
  __device__ static Operand* matrix() {
    return shared_memory<Operand>(Constant<layout().matrix(Layer)>::value);
  }
  template <int Layer>
  __device__ static Real* biases() {
    return shared_memory<Real>(Constant<layout().matrix(Layer) + layout().matrix_bytes(Layer)>::value);
  }

  // Transposed, so that a product in full precision reads four terms at once. The padding gets zeros.
  template <int Layer>
  __device__ __forceinline__ static void load_layer(const Real* weights) {
    constexpr int inputs = Config::sizes[Layer];
    constexpr int columns = padded(Config::sizes[Layer + 1]);
    constexpr int outputs = layout().units(Layer + 1);
    constexpr int terms = layout().units(Layer);
    constexpr int stride = layout().stride(Layer);
    const Real* const from = weights + Constant<layout().net.weights(Layer)>::value;
#pragma unroll 4
    for (int at = thread_index(); at < terms / 4 * outputs; at += threads) {
      const int input = at / outputs * 4;
      const int output = at % outputs;
      Quad<Real> four;
#pragma unroll
      for (int i = 0; i < 4; ++i)
        four[i] = input + i < inputs && output < columns ? __ldg(from + (input + i) * columns + output) : 0;
      store_as(matrix<Layer>() + output * stride + input, four);
    }
    for (int output = thread_index(); output < outputs; output += threads)
      biases<Layer>()[output] = output < columns ? weights[Constant<layout().net.biases(Layer)>::value + output] : 0;
  }

  template <int Layer>
  __device__ __forceinline__ static void forward() {
    constexpr int units = layout().units(Layer + 1);
    constexpr int most = layout().most_columns();
#pragma unroll 1
    for (int left = 0; left + most <= units; left += most) forward_columns<Layer, most>(left);
    if constexpr (units % most != 0) forward_columns<Layer, units % most>(units - units % most);
    __syncwarp();
  }

  template <int Layer, int Columns>
  __device__ __forceinline__ static void forward_columns(int left) {
    using View = Factor<Operand, layout().stride(Layer), Terms::along_rows>;
    WarpSums<Real, rows / square, Columns / square> sums;
    sums.for_each_pair(
        [&](int, int column, Pair<Real>& pair) { pair = load_as<Real, 2>(biases<Layer>() + left + column); });
    sums.template add_product<Config::sizes[Layer]>(View{values<Operand, Layer>()}, View{matrix<Layer>()}.from(left));
    __syncwarp();
    sums.for_each_pair([&](int row, int column, const Pair<Real>& pair) {
      if constexpr (Layer + 1 < Config::layers) {
        Operand* const to =
            values<Operand, Layer + 1>() + row * Constant<layout().stride(Layer + 1)>::value + left + column;
        if constexpr (is_half<Operand> && is_relu<Config> && KERNFIT_CAPABILITY >= 80) {
          *reinterpret_cast<u32*>(to) = pack_ramps(pair[0], pair[1]);
        } else {
          store_as(
              to, Pair<Real>{activate(Config::activation, pair[0]).value, activate(Config::activation, pair[1]).value});
        }
      } else {
        Real* const logits = values<Real, Config::layers>() + row * Constant<layout().logit_stride()>::value;
        if (left + column < Config::outputs) logits[left + column] = pair[0];
        if (left + column + 1 < Config::outputs) logits[left + column + 1] = pair[1];
      }
    });
  }
};

}  // namespace kernfit::mlp::gpu
