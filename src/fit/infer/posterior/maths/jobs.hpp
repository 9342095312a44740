// The starts or chains that a Value's lanes work on, and their random numbers.
#pragma once

#include "core/random.hpp"
#include "fit/infer/posterior/maths/task.hpp"

namespace kernfit::fitting::sampling {

template <class Value>
struct Unpacked {
  using Real = typename Lanes<Value>::Real;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a Value may be one Real.
  static constexpr int lanes = sizeof(Value) / sizeof(Real);
  Real numbers[lanes];

  KERNFIT_INLINE static Unpacked of(Value value) {
    Unpacked own;
    memcpy(own.numbers, &value, sizeof(Value));
    return own;
  }
  KERNFIT_INLINE Value packed() const {
    Value value = Lanes<Value>::of(0);
    memcpy(static_cast<void*>(&value), numbers, sizeof(Value));
    return value;
  }
};

// A launch has `each` items for each active curve. Lanes past the end repeat the last, and write nothing.
template <class Value>
class Jobs {
 public:
  using Real = typename Lanes<Value>::Real;
  static constexpr int lanes = Unpacked<Value>::lanes;

  // Of the threads that share a job, only one `writes`.
  KERNFIT_INLINE Jobs(const Workspace<Real>& work, Sizes sizes, u32 first_item, u32 each, bool writes = true)
      : first_item_(first_item) {
    const u32 items = work.active_count * each;
    writing_ = writes ? static_cast<int>(lesser<u32>(lanes, items - first_item)) : 0;
    KERNFIT_EACH(lane, lanes) {
      const u32 item = lesser<u32>(first_item + lane, items - 1);
      curves[lane] = work.active[item / each];
      numbers[lane] = item % each;
      heads[lane] = work.heads + static_cast<u64>(curves[lane]) * Head{sizes}.pitch();
      records[lane] = work.records + curves[lane] * work.record.pitch;
    }
  }

  // `of_lane(lane)` gives a number, and `place(lane)` a reference to one.
  template <class OfLane>
  KERNFIT_INLINE Value gather(const OfLane& of_lane) const {
    Unpacked<Value> own;
    KERNFIT_EACH(lane, lanes) own.numbers[lane] = static_cast<Real>(of_lane(lane));
    return own.packed();
  }
  template <class Place>
  KERNFIT_INLINE void scatter(Value value, const Place& place) const {
    const auto own = Unpacked<Value>::of(value);
    KERNFIT_EACH(lane, lanes) {
      if (lane < writing_) place(lane) = own.numbers[lane];
    }
  }

  KERNFIT_INLINE Value head(int at) const {
    return gather([&](int lane) { return heads[lane][at]; });
  }
  KERNFIT_INLINE void set_head(int at, Value value) const {
    scatter(value, [&](int lane) -> Real& { return heads[lane][at]; });
  }
  // Of a part of the record that has `pitch` numbers for each job.
  KERNFIT_INLINE Value read(u64 first, int pitch) const {
    return gather([&](int lane) { return records[lane][first + static_cast<u64>(numbers[lane]) * pitch]; });
  }
  KERNFIT_INLINE void write(u64 first, int pitch, Value value) const {
    scatter(value, [&](int lane) -> Real& { return records[lane][first + static_cast<u64>(numbers[lane]) * pitch]; });
  }
  KERNFIT_INLINE u32 item(int lane) const { return first_item_ + lane; }

  u32 curves[lanes];
  // Which of its curve's jobs each is.
  u32 numbers[lanes];
  Real* heads[lanes];
  Real* records[lanes];

 private:
  u32 first_item_;
  int writing_;
};

// Numbers in (0, 1]. They depend only on the seed, the curve, the chain, the round and their place in it.
template <class Value>
class Uniforms {
  using Real = typename Lanes<Value>::Real;
  static constexpr int lanes = Unpacked<Value>::lanes;

 public:
  KERNFIT_INLINE Uniforms(const Workspace<Real>& work, const Jobs<Value>& jobs, u32 round, u32 first) {
    KERNFIT_EACH(lane, lanes) {
      const u64 of_curve = random_bits(random_bits(work.seed, round), work.first_curve + jobs.curves[lane]);
      const u64 bits = random_bits(of_curve, jobs.numbers[lane]);
      strides_[lane] = static_cast<u32>(bits >> 32) | 1;
      counters_[lane] = static_cast<u32>(bits) + first * strides_[lane];
    }
  }

  KERNFIT_INLINE Value next() {
    Unpacked<Value> own;
    KERNFIT_EACH(lane, lanes) {
      counters_[lane] += strides_[lane];
      own.numbers[lane] = static_cast<Real>(static_cast<int>(scramble(counters_[lane]) >> 8));
    }
    return (own.packed() + Lanes<Value>::of(0.5)) * Lanes<Value>::of(0x1p-24);
  }

 private:
  u32 counters_[lanes];
  u32 strides_[lanes];
};

}  // namespace kernfit::fitting::sampling
