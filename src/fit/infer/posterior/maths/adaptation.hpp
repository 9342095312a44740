// Making a curve's mixture from its modes, and fitting it to the last round's draws by expectation-maximisation.
#pragma once

#include "fit/infer/posterior/maths/jobs.hpp"
#include "fit/infer/posterior/maths/mixture.hpp"

namespace kernfit::fitting::sampling {

// If the modes that have no component hold more of the mass, the broad one must do their work.
constexpr double most_left_out = 0.01;

// The lanes and the threads of the Group share the draws. Each has its own copy of the mixture, and they all agree.
template <class Value, class Group, int Capacity, int Components>
class MixtureFitter {
  using L = Lanes<Value>;
  using Real = typename L::Real;
  static constexpr int lanes = Unpacked<Value>::lanes;
  // A mass that costs so much more than another is under 1% of it.
  static constexpr Real slight = 10;

 public:
  // `room` holds `Sizes::components` components, and one more.
  KERNFIT_INLINE MixtureFitter(Sizes sizes, const Workspace<Real>& work, u32 curve, Value* room)
      : sizes_(sizes),
        layout_(work.record),
        limits_(work.limits),
        head_(work.heads + static_cast<u64>(curve) * Head{sizes}.pitch()),
        record_(work.records + curve * work.record.pitch),
        components_(room) {}

  KERNFIT_INLINE void run(int draws) {
    draws == 0 ? start() : fit(draws);
    Group::sync();
    if (Group::rank() != 0) return;
    Real* const kept = record_ + layout_.mixture;
    kept[mixture_count] = static_cast<Real>(count_);
    kept[mixture_modes] = static_cast<Real>(modes_);
    for (int at = 0; at < sizes_.components * pitch(); ++at)
      kept[mixture_components + at] = at < count_ * pitch() ? first_lane(components_[at]) : 0;
  }

 private:
  KERNFIT_INLINE static Real first_lane(Value value) { return Unpacked<Value>::of(value).numbers[0]; }
  KERNFIT_INLINE static Real infinity() { return first_lane(batch::infinity<Value>()); }
  KERNFIT_INLINE static Value total(Value parts) {
    const auto own = Unpacked<Value>::of(parts);
    Real sum = 0;
    KERNFIT_EACH(lane, lanes) sum += own.numbers[lane];
    return Value(Group::sum(sum));
  }

  KERNFIT_INLINE int size() const { return sizes_.free; }
  KERNFIT_INLINE int pitch() const { return sizes_.component_pitch(); }
  KERNFIT_INLINE Component<Value> component(int k) const { return {components_ + k * pitch(), size()}; }
  KERNFIT_INLINE void copy(int to, int from) const {
    for (int at = 0; at < pitch(); ++at) components_[to * pitch() + at] = components_[from * pitch() + at];
  }

  // Takes the components' weights as their shares of the posterior. Each keeps enough to be proposed now and then.
  KERNFIT_INLINE void set_weights() const {
    const Value floor = L::of(0.05) / L::of(count_ - 1);
    Value sum = L::of(0);
    for (int k = 1; k < count_; ++k) sum = sum + component(k).weight();
    for (int k = 0; k < count_; ++k) {
      const Component<Value> own = component(k);
      if (k > 0) own.weight() = (L::of(0.95) * own.weight() / sum + floor) * (L::of(1) - component(0).weight());
      Value logarithm = L::log(own.weight());
      KERNFIT_EACH(j, size()) logarithm = logarithm + L::log(own.factor(j, j));
      own.height() = L::exp(logarithm / L::of(size() + 2));
    }
  }

  // Gives a component this mean and covariance, which are in its whitened coordinates. Both are used up.
  KERNFIT_INLINE void reshape(int k, Value* mean, Value* covariance) const {
    const Component<Value> own = component(k);
    Value check = L::of(0);
    KERNFIT_EACH(j, size()) {
      KERNFIT_EACH(i, j + 1) {
        Value& number = covariance[entry(j, i)];
        const Value least = L::of(1e-5) * number;
        KERNFIT_EACH(m, i) number = number - covariance[entry(j, m)] * covariance[entry(i, m)];
        number = i == j ? L::sqrt(batch::at_least(number, least)) : number / covariance[entry(i, i)];
        check = check + number + mean[j];
      }
    }
    if (!L::any(batch::is_finite(check))) return;
    own.colour(mean);
    KERNFIT_EACH(j, size()) {
      own.centre(j) = mean[j];
      KERNFIT_EACH(i, j + 1) {
        KERNFIT_EACH(m, j) {
          if (m >= i) own.factor(j, i) = own.factor(j, i) - covariance[entry(j, m)] * own.factor(m, i);
        }
        own.factor(j, i) = own.factor(j, i) / covariance[entry(j, j)];
      }
    }
  }

  KERNFIT_INLINE Real* mode(int number) const { return record_ + static_cast<u64>(number) * pitch(); }
  // By Laplace's approximation. It is infinite for a mode that has been dealt with.
  KERNFIT_INLINE Real mass_cost(int number) const { return mode(number)[0] + mode(number)[1]; }

  KERNFIT_INLINE int first_pinned() const { return 1 + sizes_.edge_starts(); }
  KERNFIT_INLINE bool is_pinned(int number) const {
    return number >= first_pinned() && number < lesser(first_pinned() + sizes_.pinned_starts(), layout_.starts);
  }

  // A pinned start's mass is a rough guess. So it counts only where it would move a quantile, and takes the room of no
  // mode that would.
  KERNFIT_INLINE Real rank_cost(int number) const { return mass_cost(number) + (is_pinned(number) ? slight : 0); }
  KERNFIT_INLINE void discount_pinned(Real lowest) const {
    // One at the end of a range has about a fifth of the plateau that leads there.
    constexpr Real plateau = 3;
    for (int number = first_pinned(); is_pinned(number); ++number) {
      if (number < first_pinned() + sizes_.edge_starts()) mode(number)[1] -= plateau;
      const Real excess = mass_cost(number) - lowest;
      mode(number)[1] += excess < slight ? greater<Real>(1 - excess, 0) : infinity();
      shortfall_at(number) = infinity();
    }
  }

  // How much more the components so far cost at a pinned start than the posterior does.
  KERNFIT_INLINE Real& shortfall_at(int number) const { return row(0)[number - first_pinned()]; }
  // Chains find their own way to what lies near a component, so the room goes to what lies far from all.
  KERNFIT_INLINE int least_covered(int best) const {
    for (int number = first_pinned(); is_pinned(number); ++number)
      best = mass_cost(number) < infinity() && shortfall_at(number) > shortfall_at(best) ? number : best;
    return best;
  }

  // A phase is cut half a turn from the first mode, and what lies past the cut comes in at the other end. If that is
  // much of a mode, the mode's place in the table goes to a copy of it there. Returns whether it did.
  KERNFIT_INLINE bool wrap_round(int number, const Component<Value>& own) const {
    int nearest = -1;
    // In standard errors, squared.
    Real least = 9;
    for (int j = 0; j < size(); ++j) {
      const Real period = limits_[j].period;
      const Real gap = period / 2 - greater(mode(number)[2 + j], -mode(number)[2 + j]);
      if (!(gap >= 0 && gap < period / 4)) continue;
      Real variance = 0;
      for (int i = 0; i <= j; ++i) {
        Value point[Capacity];
        for (int k = 0; k < size(); ++k) point[k] = L::of(k == i ? 1 : 0);
        own.colour(point);
        variance += first_lane((point[j] - own.centre(j)) * (point[j] - own.centre(j)));
      }
      if (!(gap * gap < least * variance)) continue;
      least = gap * gap / variance;
      nearest = j;
    }
    if (nearest < 0) return false;
    Real& centre = mode(number)[2 + nearest];
    centre += centre < 0 ? limits_[nearest].period : -limits_[nearest].period;
    mode(number)[0] += 1 + least;
    return true;
  }

  // From the heaviest mode. Starts also stop a few standard errors apart in one bent valley.
  KERNFIT_INLINE bool is_far(const Component<Value>& own) const {
    constexpr Real errors = 6;
    for (int j = 0; j < size(); ++j) {
      const Real gap = first_lane(L::abs(own.centre(j) - component(1).centre(j)));
      if (Sizes::has(sizes_.spread, j) && gap > errors * head_[Head{sizes_}.error(j)]) return true;
    }
    return false;
  }

  // The heaviest first, each with all the others that lie within it. Only the first thread's result counts.
  KERNFIT_INLINE void start() {
    constexpr Real negligible = 24;
    if (Group::rank() != 0) return;
    const int spare = sizes_.components;
    Real lowest = 0;
    Value kept = L::of(0);
    Value all = L::of(0);
    Value far = L::of(0);
    Value fragments = L::of(0);
    int heavy = 0;
    for (int found = 0;; ++found) {
      int best = 0;
      for (int number = 1; number < layout_.starts; ++number)
        best = rank_cost(number) < rank_cost(best) && (found > 0 || !is_pinned(number)) ? number : best;
      if (found == 0) discount_pinned(lowest = mass_cost(best));
      if (found > 0 && !(rank_cost(best) < lowest + negligible)) break;
      if (is_pinned(best)) best = least_covered(best);
      const Real cost = mode(best)[0];
      const Component<Value> own = component(count_ < sizes_.components ? count_++ : spare);
      for (int at = 0; at < pitch(); ++at) own.numbers[at] = Value(mode(best)[at]);
      own.weight() = L::exp(Value((lowest - mass_cost(best)) / 2));
      if (!is_pinned(best)) all = all + own.weight();
      if (!is_pinned(best) && is_far(own)) far = far + own.weight();
      if (const Real part = sizes_.is_partly_folded ? record_[layout_.unbarred + best] : 1; part < Real(0.5)) {
        fragments = fragments + own.weight();
        // Most of its proposals will be barred.
        own.weight() = own.weight() / L::sqrt(Value(part));
      }
      heavy += rank_cost(best) < lowest + slight ? 1 : 0;
      if (found + 1 < sizes_.components) kept = all;
      const bool has_copy = wrap_round(best, own);
      for (int number = 0; number < layout_.starts; ++number) {
        Value white[Capacity];
        KERNFIT_EACH(j, size()) white[j] = Value(mode(number)[2 + j]);
        const Value square = own.whiten(white, white);
        if (is_pinned(number)) {
          const Real rise = 2 * (size() + 2) * first_lane(L::log(L::of(1) + square / L::of(freedom_for(size()))));
          shortfall_at(number) = lesser(shortfall_at(number), cost + rise - mode(number)[0]);
        }
        const bool is_within = (is_pinned(number) || !is_pinned(best)) && L::any(square < L::of(1));
        if (number == best ? !has_copy : is_within) mode(number)[0] = infinity();
      }
    }
    modes_ = count_ - 1;
    const Real left_out = head_[Head{sizes_}.left_out()] = first_lane(L::of(1) - kept / all);
    head_[Head{sizes_}.rivals()] = first_lane(far / all);
    head_[Head{sizes_}.fragments()] = first_lane(fragments / all);
    // Among many modes there are likely to be more, which no start found.
    make_broad(left_out > most_left_out || heavy > 3);
    set_weights();
    start_chains();
  }

  KERNFIT_INLINE void make_broad(bool is_needed) const {
    Value mean[Capacity];
    Value covariance[triangular(Capacity)];
    copy(0, 1);
    KERNFIT_EACH(j, size()) {
      mean[j] = L::of(0);
      KERNFIT_EACH(i, j + 1) covariance[entry(j, i)] = L::of(i == j ? 4 : 0);
    }
    for (int k = 2; k < count_; ++k) {
      Value white[Capacity];
      component(0).whiten(&component(k).centre(0), white);
      const Value share = L::sqrt(component(k).weight()) * L::of(4) / L::of(count_);
      KERNFIT_EACH(j, size()) {
        KERNFIT_EACH(i, j + 1) covariance[entry(j, i)] = covariance[entry(j, i)] + share * white[j] * white[i];
      }
    }
    reshape(0, mean, covariance);
    component(0).weight() = L::of(is_needed ? 0.3 : 0.03);
  }

  // In turn at the centres of the modes that matter.
  KERNFIT_INLINE void start_chains() const {
    int heavy = 1;
    while (heavy + 1 < count_ && L::any(component(heavy + 1).weight() > L::of(0.05) * component(1).weight())) ++heavy;
    for (int chain = 0; chain < layout_.chains; ++chain) {
      Real* const state = record_ + layout_.states + static_cast<u64>(chain) * (chain_position + size());
      state[chain_step] = Real(0.5);
      KERNFIT_EACH(j, size()) state[chain_position + j] = first_lane(component(1 + chain % heavy).centre(j));
    }
  }

  // The scratch has a row for each coordinate of the samples, one for their costs, and one for the mixture's.
  KERNFIT_INLINE Real* row(int number) const { return record_ + layout_.scratch + static_cast<u64>(number) * samples_; }
  KERNFIT_INLINE static Value load(const Real* from) {
    Unpacked<Value> own;
    memcpy(own.numbers, from, sizeof(Value));
    return own.packed();
  }
  template <class Visit>
  KERNFIT_INLINE void for_each_sample(const Visit& visit) const {
    for (int at = Group::rank() * lanes; at < samples_; at += Group::size * lanes) {
      Value z[Capacity];
      KERNFIT_EACH(j, size()) z[j] = load(row(j) + at);
      visit(at, z);
    }
  }

  KERNFIT_INLINE void take_samples(int draws) {
    samples_ = lesser(draws * layout_.chains, layout_.samples);
    const int every = draws * layout_.chains / samples_;
    for (int at = Group::rank(); at < samples_; at += Group::size) {
      // The last of each chain's `every` draws.
      const u64 number =
          static_cast<u64>(at / layout_.chains * every + every - 1) * layout_.chains + at % layout_.chains;
      KERNFIT_EACH(j, size() + 1) row(j)[at] = record_[layout_.store + number * sizes_.draw_pitch() + j];
    }
    Group::sync();
  }

  KERNFIT_INLINE void weigh_samples() const {
    for_each_sample([&](int at, const Value* z) {
      Value shares[Components];
      const Value cost = mixture_cost<Capacity>(components_ + pitch(), count_ - 1, sizes_, z, shares);
      memcpy(row(size() + 1) + at, &cost, sizeof(Value));
    });
    Group::sync();
  }

  // Chains stick where the mixture is too thin. Returns the sample at which it is thinnest, or -1 if it will do.
  KERNFIT_INLINE int thinnest_sample() const {
    constexpr Real tolerable = 3;
    const auto shortfall = [&](int at) { return row(size() + 1)[at] - row(size())[at]; };
    const Real first = shortfall(0);
    Real sum = 0;
    int worst = Group::rank();
    for (int at = Group::rank(); at < samples_; at += Group::size) {
      sum += shortfall(at) - first;
      worst = shortfall(at) > shortfall(worst) ? at : worst;
    }
    const Real most = -Group::least(-shortfall(worst));
    worst = Group::least(shortfall(worst) == most ? worst : samples_);
    return worst < samples_ && most - first - Group::sum(sum) / static_cast<Real>(samples_) > tolerable ? worst : -1;
  }

  // It has the shape of the component that is highest there.
  KERNFIT_INLINE void add_component(int k, int sample) {
    Value z[Capacity];
    Value shares[Components];
    KERNFIT_EACH(j, size()) z[j] = Value(row(j)[sample]);
    mixture_cost<Capacity>(components_ + pitch(), count_ - 1, sizes_, z, shares);
    int parent = 1;
    for (int other = 2; other < count_; ++other)
      parent = L::any(shares[other - 1] > shares[parent - 1]) ? other : parent;
    copy(k, parent);
    count_ = greater(count_, k + 1);
    component(k).weight() = L::of(0.1);
    KERNFIT_EACH(j, size()) component(k).centre(j) = z[j];
    set_weights();
    Group::sync();
    weigh_samples();
  }

  // Its present shape counts as `inertia` samples. A chain that sticks would still collapse it, turn by turn, and its
  // mode would be lost. So it shrinks and fades only slowly unless many different draws lie in it.
  KERNFIT_INLINE void refit(int k, Value inertia) const {
    // A proposal that is a little too wide costs less than one that is too narrow.
    constexpr double widening = 1.1;
    const Component<Value> own = component(k);
    const Value freedom = L::of(freedom_for(size()));
    Value share = L::of(0);
    Value weight = L::of(0);
    Value different = L::of(0);
    Value mean[Capacity];
    Value covariance[triangular(Capacity)];
    KERNFIT_EACH(j, size()) mean[j] = L::of(0);
    KERNFIT_EACH(at, triangular(size())) covariance[at] = L::of(0);
    for_each_sample([&](int at, const Value* z) {
      Value white[Capacity];
      const Value square = own.whiten(z, white);
      const Value per_root = L::exp(load(row(size() + 1) + at) * L::of(0.5 / (size() + 2)));
      const Value part = whole_power(own.root_at(square) * per_root, size() + 2);
      const Value pull = part * (freedom + L::of(size())) * L::reciprocal(freedom + square);
      share = share + part;
      // Against its chain's next sample. For the last ones, that is some number of the next row.
      different = different + L::select(z[0] == load(row(0) + at + layout_.chains), L::of(0), part);
      weight = weight + pull;
      KERNFIT_EACH(j, size()) {
        mean[j] = mean[j] + pull * white[j];
        KERNFIT_EACH(i, j + 1) covariance[entry(j, i)] = covariance[entry(j, i)] + pull * white[j] * white[i];
      }
    });
    const Value evidence = total(different) / L::of(2 * (size() + 2));
    const Value doubt = L::of(1) / (L::of(1) + evidence * evidence);
    const auto slowed = [&](Value before, Value after) {
      return after + doubt * batch::at_least(before - after, L::of(0));
    };
    const Value per_weight = L::of(1) / (total(weight) + inertia);
    KERNFIT_EACH(j, size()) {
      mean[j] = total(mean[j]) * per_weight;
      KERNFIT_EACH(i, j + 1) {
        const Value sum = L::of(widening) * total(covariance[entry(j, i)]) + (i == j ? inertia : L::of(0));
        covariance[entry(j, i)] = sum * per_weight - mean[j] * mean[i];
      }
      covariance[entry(j, j)] = slowed(L::of(1), covariance[entry(j, j)]);
    }
    // With fewer draws than it has numbers, a new shape would be noise, and chains would seldom enter it.
    const Value support = total(different) / L::of(2 * triangular(size()));
    const Value pace = support * support / (L::of(1) + support * support);
    KERNFIT_EACH(j, size()) {
      mean[j] = pace * mean[j];
      KERNFIT_EACH(i, j + 1)
      covariance[entry(j, i)] = pace * covariance[entry(j, i)] + (i == j ? L::of(1) - pace : L::of(0));
    }
    reshape(k, mean, covariance);
    share = total(share) / L::of(samples_);
    if (L::any(batch::is_finite(share)))
      own.weight() = slowed(L::of(0.9) * own.weight() / (L::of(1) - component(0).weight()), share);
  }

  KERNFIT_INLINE void fit(int draws) {
    constexpr int most_added = 7;
    const Real* const kept = record_ + layout_.mixture;
    count_ = static_cast<int>(kept[mixture_count]);
    modes_ = static_cast<int>(kept[mixture_modes]);
    for (int at = 0; at < count_ * pitch(); ++at) components_[at] = Value(kept[mixture_components + at]);
    take_samples(draws);
    Real moves = 0;
    for (int chain = 0; chain < layout_.chains; ++chain)
      moves += record_[layout_.states + static_cast<u64>(chain) * (chain_position + size()) + chain_moves];
    // About so many of the samples are independent.
    const Real different = lesser(moves / 2, static_cast<Real>(samples_)) + 1;
    const int supported = 1 + static_cast<int>(different) / (3 * pitch());
    const int most = lesser(sizes_.components, 1 + modes_ + lesser(most_added, supported - 1));
    const Value inertia(static_cast<Real>(size() + 2) * static_cast<Real>(samples_) / different);

    int unused = -1;
    for (int turn = 0; turn < (sizes_.components > most_added ? 9 : 5); ++turn) {
      weigh_samples();
      const int room = count_ < most ? count_ : count_ == sizes_.components && turn == 1 ? unused : -1;
      if (const int sample = room < 0 || turn % 2 == 0 ? -1 : thinnest_sample(); sample >= 0)
        add_component(room, sample);
      for (int k = 1; k < count_; ++k) {
        refit(k, inertia);
        if (draws == layout_.draws && L::any(component(k).weight() < L::of(0.002))) unused = k;
      }
      set_weights();
      Group::sync();
    }
  }

  Sizes sizes_;
  const Record& layout_;
  const Limits<Real>* limits_;
  Real* head_;
  Real* record_;
  Value* components_;
  int count_ = 1;
  int modes_ = 0;
  int samples_ = 0;
};

}  // namespace kernfit::fitting::sampling
