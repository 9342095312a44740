// What the sampler's kernels are given, on both devices. NVRTC reads this too.
//
// A cost is twice the negative logarithm of a density. Chains move in coordinates without bounds, one for each free
// parameter, which are 0 at a curve's first mode.
#pragma once

#include "fit/solve/maths/normal.hpp"

namespace kernfit::fitting::sampling {

using batch::entry;
using batch::Lanes;
using batch::Loss;
using batch::triangular;

// Far out, the volume of parameters that have no bound would outweigh any data. So a place there counts only if it
// costs less than this over the fit, which is about six standard errors.
constexpr double excluding_cost = 40;

// A GPU's kernels are compiled for these. Parameters are in the plan's order, and sets of them are bit masks.
struct Sizes {
  int free = 0;
  int shared = 0;
  int parameters = 0;
  int derived = 0;
  // Of the mixture that proposes moves, at most.
  int components = 0;
  Loss loss = Loss::squares;
  // Whether the sigmas depend on the parameters.
  bool has_scale = false;
  // Whether the samples are counts whose mean comes from a simulation. Its logarithm is then lost where it underflows.
  bool may_underflow = false;
  // Whether the mean of the counts, or of the failures, is a difference that holds a state. That is lost far sooner.
  bool may_cancel[2] = {};
  u64 logarithmic = 0;
  // For a logarithmic parameter, these are of its size.
  u64 has_low = 0;
  u64 has_high = 0;
  // Bounds that bend a coordinate only where it is near them. They are not among those above.
  u64 soft_low = 0;
  u64 soft_high = 0;
  // Those with neither a prior nor a range to hold them on some side.
  u64 open = 0;
  // Those like the t0 of sin(w*(t - t0)), whose cycle depends on a frequency.
  u64 epochs = 0;
  // The frequencies and places.
  u64 spread = 0;
  // Whether the folding may bar only a part of a mode, as where the canonical form of the rest is out of range.
  bool is_partly_folded = false;
  // Whether some of the pool's starts climb to where the mass is greatest, and not the density.
  bool has_climbs = false;

  KERNFIT_INLINE static constexpr bool has(u64 set, int j) { return (set >> j & 1) != 0; }
  KERNFIT_INLINE constexpr bool is_bounded(int j) const { return has(has_low | has_high, j); }
  KERNFIT_INLINE constexpr bool is_soft(int j) const { return has(soft_low | soft_high, j); }
  // Whether its coordinate is its value, less that at the mode, unless a soft bound is near.
  KERNFIT_INLINE constexpr bool is_plain(int j) const { return !has(has_low | has_high | logarithmic, j); }

  // After the first start, so many go toward the ends of the ranges. Then so many are pinned: there, half way there,
  // and a few standard errors out.
  KERNFIT_INLINE constexpr int edge_starts() const { return 2 * free; }
  KERNFIT_INLINE constexpr int pinned_starts() const { return 6 * free; }

  KERNFIT_INLINE constexpr int reported() const { return free + derived; }
  // A mode has its cost, its volume's too, and a component its weight and its height. Then both have a centre and the
  // triangle that whitens offsets from it.
  KERNFIT_INLINE constexpr int component_pitch() const { return 2 + free + triangular(free); }
  // The coordinates, the cost, and what is reported.
  KERNFIT_INLINE constexpr int draw_pitch() const { return free + 1 + reported(); }
};

// Normal equations, without the cost.
template <class Value, int Capacity>
struct Linearization : batch::Normal<Value, Capacity> {
  // How many counts above 0 have a mean that is about to underflow. It is set only if that would matter.
  Value underflows;
};

// A curve's head holds what the host gives and takes. It begins with a value for each parameter: the fit's, and then
// the first mode's.
struct Head {
  Sizes sizes;

  // For each free parameter, how far its coordinate may go where it has no bound.
  KERNFIT_INLINE constexpr int reach(int j) const { return sizes.parameters + j; }
  // And its standard error at the first mode.
  KERNFIT_INLINE constexpr int error(int j) const { return reach(sizes.free) + j; }
  // And the distance over which a soft bound bends it.
  KERNFIT_INLINE constexpr int bend(int j) const { return error(sizes.free) + j; }
  // 1 if the posterior is folded, so that ties have one canonical answer.
  KERNFIT_INLINE constexpr int is_folded() const { return bend(sizes.free); }
  // The cost of the first mode.
  KERNFIT_INLINE constexpr int cost() const { return is_folded() + 1; }
  // The cost of its mass, by Laplace's approximation.
  KERNFIT_INLINE constexpr int mass_cost() const { return cost() + 1; }
  // An open parameter in which that mode is flat, and one that has run off toward infinity. -1 for none.
  KERNFIT_INLINE constexpr int flat() const { return mass_cost() + 1; }
  KERNFIT_INLINE constexpr int runaway() const { return flat() + 1; }
  // As in that mode's `Linearization`.
  KERNFIT_INLINE constexpr int underflows() const { return runaway() + 1; }
  // The share of the modes' mass for which the mixture had no room.
  KERNFIT_INLINE constexpr int left_out() const { return underflows() + 1; }
  // And the share of those whose frequencies or places are far from the heaviest's.
  KERNFIT_INLINE constexpr int rivals() const { return left_out() + 1; }
  // And of those that the folding bars for the most part.
  KERNFIT_INLINE constexpr int fragments() const { return rivals() + 1; }
  // How far the mode's coordinate j moves for each unit of shared parameter s.
  KERNFIT_INLINE constexpr int shear(int j, int s) const { return fragments() + 1 + j * sizes.shared + s; }
  // The triangle of what the curve knows of the shared parameters.
  KERNFIT_INLINE constexpr int information(int at) const { return shear(sizes.free, 0) + at; }
  // And half its cost's slope in each.
  KERNFIT_INLINE constexpr int slope(int s) const { return information(triangular(sizes.shared)) + s; }
  KERNFIT_INLINE constexpr int pitch() const { return slope(sizes.shared); }
};

// What a chain keeps between launches. Its coordinates follow.
enum ChainState { chain_step, chain_moves, chain_leaps, chain_position };
// The components follow.
enum MixtureState { mixture_count, mixture_modes, mixture_components };

// A curve's record stays on the device. It begins with a mode for each start.
struct Record {
  int starts = 0;
  // So many of the last climb. Each has a value for one parameter alone.
  int climbs = 0;
  // Both are powers of two. The draws are those of one chain.
  int chains = 0;
  int draws = 0;
  // How many of all the draws the mixture is fitted to, at most.
  int samples = 0;
  // Where each part begins. If modes may be partly barred, the first has what is left of each.
  u64 unbarred = 0;
  u64 mixture = 0;
  u64 states = 0;
  // By draw, then by chain.
  u64 store = 0;
  u64 scratch = 0;
  u64 pitch = 0;
};

// Of a free parameter. The ends are logarithms for a logarithmic one.
template <class Real>
struct Limits {
  Real low;
  Real high;
  // Of a phase that may go all the way round, or 0.
  Real period;
  // An epoch has that period where the parameter in this slot has the size `pace`. It is a frequency, or its inverse.
  int frequency = -1;
  bool is_inverse = false;
  Real pace = 1;
};

template <class Real>
struct Workspace {
  Record record;
  const Limits<Real>* limits;
  // The later starts, each with a value for every parameter. A NaN stands for the first mode's.
  const Real* pool;
  // Cauchy's.
  Real delta;
  u64 seed;
  // The number of the first curve that is held.
  u64 first_curve;
  Real* heads;
  Real* records;
  // Those of the held curves that are being worked on.
  const u32* active;
  u32 active_count;
};

// The first start goes alone, as the others need its mode.
struct ModeCall {
  bool is_first;

  // For a curve.
  KERNFIT_INLINE u32 each(const Record& record) const { return is_first ? 1 : record.starts - 1; }
};

// Some of a round's steps.
struct Steps {
  u32 round;
  u32 first;
  u32 count;
  // In so many at the round's start the chains tune their step. After those, every `thinning`th gives a draw.
  u32 burn_in;
  u32 thinning;
  // If so, the chains stay put and each step is a fresh draw. A call's `changes` then get the cost of each curve's
  // marginal likelihood at the shared values, but for a constant.
  bool weighs = false;
};

template <class Real>
struct ChainCall {
  Steps steps;
  // For each chain, the shared parameters' values and then those proposed for them.
  const Real* shared;
  // For each active curve and chain, what that proposal would add to the cost.
  Real* changes;
};

// With no draws, it starts the mixture and the chains from the modes.
struct AdaptCall {
  int draws;
};

// Of one reported value.
template <class Real>
struct Statistics {
  Real mean;
  Real sd;
  Real quantiles[3];
  Real ess;
  Real rhat;
  Real tail_ess;
  // How many draws came near the reach of an open parameter.
  Real escapes;
  // How many of the curve's moves came from the broad component.
  Real leaps;
};

template <class Real>
struct SummaryCall {
  // Unless it is, chains that plainly disagree get only a rough R-hat.
  bool is_thorough;
  // The normal score of each whole and half rank among all the draws, from rank 1.
  const Real* scores;
  // For each active curve and reported value.
  Statistics<Real>* statistics;
};

}  // namespace kernfit::fitting::sampling
