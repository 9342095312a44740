// Instantiates the fits' kernels so that clang-tidy can read them. Nothing builds or runs this file.
#include "fit/infer/posterior/cuda/kernels.cuh"
#include "fit/search/grid/bounds/cuda/halve.cuh"
#include "fit/search/grid/screen/cuda/screen.cuh"
#include "fit/solve/cuda/gather.cuh"
#include "fit/solve/cuda/kernels.cuh"

namespace kernfit::fitting::gpu {

template <class Number, bool AcrossRows>
struct Shape {
  using Real = Number;
  static constexpr int outer_axes = 2;
  static constexpr int tile_size = 8;
  static constexpr bool across_rows = AcrossRows;
  static constexpr bool squares = true;
};

template <class Real, bool AcrossRows>
struct Example : Shape<Real, AcrossRows> {
  using Source = Tables<Shape<Real, AcrossRows>>;
  using Line = Values<Real, 1>;
  using LineRow = Line;
  using Point = Line;

  __device__ static Line prepare_line(const Source& tables) { return {{tables.by_axis(0, 0)}}; }
  __device__ static Line prepare_row(const Source& tables, const Line&, u32 row) {
    return {{tables.by_axis(1, 1, row)}};
  }
  __device__ static Line prepare_point(const Source& tables, const Line&, Position at) {
    return {{tables.by_position(2, at)}};
  }
  __device__ static Real result(const Source& tables, const Line&, const Line&, const Line&, Position at, u32 row) {
    return formula::gpu::apply<formula::Op::min>(tables.by_position(3, at, row), tables.by_row(4, row));
  }
};

__device__ void instantiate(const Arguments<float>& single, const Arguments<double>& wide) {
  screen<Example<float, false>>(single);
  screen<Example<double, true>>(wide);
}

struct Bounded {
  static constexpr int axes = 2;

  __device__ static bool is_within(const HalvingArguments& arguments, const Range* parameters) {
    return Intervals::least_cost(Intervals::apply<Op::power>(parameters[0], parameters[1])) <= arguments.limit;
  }
};

__device__ void instantiate(const HalvingArguments& arguments) {
  vote_on_halves<Bounded>(arguments);
  pack_halves(arguments);
}

}  // namespace kernfit::fitting::gpu

namespace kernfit::fitting::batch::gpu {

template <bool IsGrouped>
struct Line {
  using Real = float;
  __device__ static constexpr Form form() { return {0, 1, 1, 2, 0, Loss::huber, 1, 1}; }
  static constexpr int lanes = IsGrouped ? 32 : 1;
  static constexpr int drawing_lanes = 1;
  static constexpr bool is_grouped = IsGrouped;
  static constexpr bool is_on_chip = !IsGrouped;
  static constexpr bool is_simulated = false;
  static constexpr bool has_sigma = true;
  static constexpr bool has_own_sigmas = !IsGrouped;

  template <class Row>
  __device__ static void shapes(const Real* values, const Row& row, Real* out) {
    out[0] = values[0] * row(2) + values[1];
    out[1] = row(2);
  }
  template <class Row>
  __device__ static void slopes(const Real* values, const Row& row, Real* out) {
    shapes(values, row, out);
  }
  template <class Row>
  __device__ static void all_slopes(const Real* values, const Row& row, Real* out) {
    shapes(values, row, out);
    out[2] = 1;
  }
  template <class Row>
  __device__ static void derived(const Real* values, const Row& row, Real* out) {
    all_slopes(values, row, out);
  }
};

__device__ void instantiate(const KernelArguments<float, SearchCall<float>>& searching,
                            const KernelArguments<float, FinishCall<float>>& finishing,
                            const GatherArguments<float>& gathering, const ScatterArguments<float>& scattering) {
  search_curves<Line<false>>(searching);
  finish_curves<Line<true>>(finishing);
  gather_samples(gathering);
  scatter_results(scattering);
}

struct SampledLine : Line<false> {
  __device__ static constexpr sampling::Sizes sizes() { return {1, 1, 2, 1, 3, Loss::cauchy, false, 0, 1}; }
  __device__ static void prior(const Real* values, int, Real* out) { out[0] = out[1] = values[0]; }
  __device__ static void prior_slopes(const Real* values, int row, Real* out) { prior(values, row, out); }
  __device__ static void sorted(const Real* values, int row, Real* out) { prior(values, row, out); }
};

template <class Call>
using Sampling = sampling::gpu::Work<float, Call>;

__device__ void instantiate(const KernelArguments<float, Sampling<sampling::ModeCall>>& starting,
                            const KernelArguments<float, Sampling<sampling::ChainCall<float>>>& advancing,
                            const Sampling<sampling::AdaptCall>& adapting,
                            const sampling::gpu::Summaries<float>& summing) {
  sampling::gpu::find_modes<SampledLine>(starting);
  sampling::gpu::advance_chains<SampledLine>(advancing);
  sampling::gpu::adapt_mixtures<SampledLine>(adapting);
  sampling::gpu::summarise_draws<SampledLine>(summing);
}

}  // namespace kernfit::fitting::batch::gpu
