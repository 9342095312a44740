// One value's summary, with the rank-normalised split R-hat and effective sample sizes of Vehtari, Gelman, Simpson,
// Carpenter and Bürkner (2021).
#pragma once

#include "fit/infer/posterior/maths/task.hpp"

namespace kernfit::fitting::sampling {

constexpr double most_rhat = 1.01;

// The threads of the Group share the draws. It has `sort` beside the members of `batch::OneThread`.
template <class Real, class Group>
class Summariser {
 public:
  // `room` holds twice as many numbers as there are draws.
  KERNFIT_INLINE Summariser(Sizes sizes, const Workspace<Real>& work, u32 curve, Real* room)
      : sizes_(sizes),
        layout_(work.record),
        head_(work.heads + static_cast<u64>(curve) * Head{sizes}.pitch()),
        record_(work.records + curve * work.record.pitch),
        count_(layout_.chains * layout_.draws),
        length_(layout_.draws / 2),
        series_(room),
        sorted_(room + count_) {}

  KERNFIT_INLINE Statistics<Real> run(int value, const SummaryCall<Real>& call) {
    const auto unknown = static_cast<Real>(::nan(""));
    Statistics<Real> found{unknown, unknown, {unknown, unknown, unknown}, unknown, unknown, unknown, 0, 0};
    for (int chain = 0; chain < layout_.chains; ++chain)
      found.leaps += record_[layout_.states + static_cast<u64>(chain) * (chain_position + sizes_.free) + chain_leaps];
    if (value < sizes_.free) {
      fill(value, [](Real z) { return z; });
      found.escapes = count_escapes(value);
      found.rhat = rhat(centre_halves());
      if (!call.is_thorough && !(found.rhat < Real(2 * most_rhat - 1))) return found;
    }
    const int place = sizes_.free + 1 + value;
    fill(place, [](Real own) { return own; });
    if (sum([&](int at) { return Real(series_[at] * 0 == 0 ? 0 : 1); }) > 0) return found;
    sort();
    const Real median = found.quantiles[1] = quantile(Real(0.5));
    found.quantiles[0] = quantile(Real(0.05));
    found.quantiles[2] = quantile(Real(0.95));
    // In units of the whole range, so that no square overflows.
    const Real range = sorted_[count_ - 1] - sorted_[0];
    const Real shift = sum([&](int at) { return series_[at] - median; }) / static_cast<Real>(count_);
    const Real squares = sum([&](int at) { return square((series_[at] - median - shift) / range); });
    found.mean = median + shift;
    found.sd = range > 0 ? range * ::sqrt(squares / static_cast<Real>(count_ - 1)) : 0;
    if (range == 0) return found;

    const Variances bulk = score_ranks(call.scores);
    found.ess = effective_draws(bulk);
    fill(place, [&](Real own) { return own < median ? median - own : own - median; });
    sort();
    found.rhat = greater(rhat(bulk), rhat(score_ranks(call.scores)));
    found.tail_ess = static_cast<Real>(count_);
    for (int end = 0; end <= 2; end += 2) {
      fill(place, [&](Real own) { return Real(own <= found.quantiles[end] ? 1 : 0); });
      found.tail_ess = lesser(found.tail_ess, effective_draws(centre_halves()));
    }
    return found;
  }

 private:
  // Within the halves of the chains, and among their means.
  struct Variances {
    Real within;
    Real between;
  };

  KERNFIT_INLINE static Real square(Real number) { return number * number; }

  template <class Term>
  KERNFIT_INLINE Real sum(const Term& term) const {
    Real own = 0;
    for (int at = Group::rank(); at < count_; at += Group::size) own += term(at);
    return Group::sum(own);
  }

  // The series has one chain after another.
  template <class Change>
  KERNFIT_INLINE void fill(int place, const Change& change) const {
    const Real* const first = record_ + layout_.store + place;
    Group::sync();
    for (int chain = 0; chain < layout_.chains; ++chain) {
      for (int draw = Group::rank(); draw < layout_.draws; draw += Group::size) {
        series_[chain * layout_.draws + draw] =
            change(first[(static_cast<u64>(draw) * layout_.chains + chain) * sizes_.draw_pitch()]);
      }
    }
    Group::sync();
  }

  // Those in the outer nine tenths of the reach, unless they are the end of a tail that falls as quickly as Cauchy's.
  KERNFIT_INLINE Real count_escapes(int j) const {
    if (!Sizes::has(sizes_.open, j)) return 0;
    const Real reach = head_[Head{sizes_}.reach(j)];
    const auto beyond = [&](Real times) {
      const Real far = sizes_.is_plain(j) ? reach / times : reach - ::log(times);
      return sum([&](int at) {
        const bool is_low = !Sizes::has(sizes_.has_low, j) && series_[at] < -far;
        return Real(is_low || (!Sizes::has(sizes_.has_high, j) && series_[at] > far) ? 1 : 0);
      });
    };
    const Real outer = beyond(10);
    return outer > 0 && 4 * outer > beyond(100) ? outer : 0;
  }

  KERNFIT_INLINE void sort() const {
    for (int at = Group::rank(); at < count_; at += Group::size) sorted_[at] = series_[at];
    Group::sort(sorted_, count_);
  }

  KERNFIT_INLINE Real quantile(Real share) const {
    const Real place = share * static_cast<Real>(count_ - 1);
    const int below = static_cast<int>(place);
    return sorted_[below] + (place - static_cast<Real>(below)) * (sorted_[below + 1] - sorted_[below]);
  }

  // How many of the sorted numbers pass the test.
  template <class Test>
  KERNFIT_INLINE int count_passing(const Test& passes) const {
    int passed = 0;
    for (int step = count_ / 2; step > 0; step /= 2) passed += passes(sorted_[passed + step - 1]) ? step : 0;
    return passed + (passes(sorted_[passed]) ? 1 : 0);
  }

  // Ties share their mean rank.
  KERNFIT_INLINE Variances score_ranks(const Real* scores) const {
    Group::sync();
    for (int at = Group::rank(); at < count_; at += Group::size) {
      const Real own = series_[at];
      const int below = count_passing([&](Real other) { return other < own; });
      const bool is_tied = below + 1 < count_ && sorted_[below + 1] == own;
      series_[at] = scores[below - 1 + (is_tied ? count_passing([&](Real other) { return other <= own; }) : below + 1)];
    }
    return centre_halves();
  }

  KERNFIT_INLINE Variances centre_halves() const {
    const int halves = 2 * layout_.chains;
    Real mean = 0;
    Real squares = 0;
    Group::sync();
    for (int half = 0; half < halves; ++half) {
      Real* const own = series_ + half * length_;
      Real part = 0;
      for (int at = Group::rank(); at < length_; at += Group::size) part += own[at];
      const Real level = Group::sum(part) / static_cast<Real>(length_);
      for (int at = Group::rank(); at < length_; at += Group::size) own[at] -= level;
      const Real before = level - mean;
      mean += before / static_cast<Real>(half + 1);
      squares += before * (level - mean);
    }
    Group::sync();
    return {sum([&](int at) { return square(series_[at]); }) / static_cast<Real>(count_ - halves),
            squares / static_cast<Real>(halves - 1)};
  }

  KERNFIT_INLINE Real pooled(Variances variances) const {
    return variances.within * static_cast<Real>(length_ - 1) / static_cast<Real>(length_) + variances.between;
  }
  KERNFIT_INLINE Real rhat(Variances variances) const { return ::sqrt(pooled(variances) / variances.within); }

  // Geyer's initial monotone sequence: pairs of autocorrelations count while they are positive, and may not rise.
  KERNFIT_INLINE Real effective_draws(Variances variances) const {
    const auto correlation = [&](int lag) {
      const Real products =
          sum([&](int at) { return (at & (length_ - 1)) + lag < length_ ? series_[at] * series_[at + lag] : Real(0); });
      return 1 - (variances.within - products / static_cast<Real>(count_)) / pooled(variances);
    };
    if (!(pooled(variances) > 0)) return static_cast<Real>(count_);
    Real even = 1;
    Real pair = even + correlation(1);
    Real lowest = pair;
    Real time = -1;
    for (int lag = 2; lag < length_ - 2 && pair > 0; lag += 2) {
      lowest = lesser(lowest, pair);
      time += 2 * lowest;
      even = correlation(lag);
      pair = even + correlation(lag + 1);
    }
    if (even > 0 || pair >= 0) time += even;
    return static_cast<Real>(count_) / greater<Real>(time, 1 / ::log10(static_cast<Real>(count_)));
  }

  Sizes sizes_;
  const Record& layout_;
  const Real* head_;
  const Real* record_;
  // Of all the draws, and of half a chain.
  int count_;
  int length_;
  Real* series_;
  Real* sorted_;
};

}  // namespace kernfit::fitting::sampling
