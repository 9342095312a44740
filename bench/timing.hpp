// What the benchmarks of products share.
#pragma once

#include <algorithm>
#include <cstdio>
#include <functional>
#include <random>

#include "core/dtype.hpp"
#include "core/format.hpp"
#include "core/stopwatch.hpp"
#include "kernfit/kernfit.hpp"
#include "linalg/views.hpp"

namespace kernfit::bench {

// Integers take `bits` random bits, and floats are standard normal.
inline Array random_array(DType type, const Shape& shape, int gpu = on_host, int bits = 64) {
  static std::mt19937_64 random(1);
  std::normal_distribution<float> normal;
  Array array(type, shape);
  with_type(type, [&]<class T> {
    std::generate_n(static_cast<T*>(array.view().data), linalg::element_count(shape), [&] {
      return is_float(type) ? static_cast<T>(normal(random)) : static_cast<T>(random() >> (64 - bits));
    });
  });
  return gpu == on_host ? std::move(array) : Array(array.view(), gpu);
}

inline void require_equal(const ConstView& ours, const ConstView& theirs) {
  const Array left(ours);
  const Array right(theirs);
  if (!std::ranges::equal(linalg::span_of(left), linalg::span_of(right))) throw Error("two methods disagree.");
}

// The median seconds of each action, after a warm-up. They take turns, so that a change in load falls on all.
inline std::vector<double> median_seconds(int runs, const std::vector<std::function<void()>>& actions) {
  std::vector<std::vector<double>> times(actions.size());
  for (int run = -1; run < runs; ++run) {
    for (std::size_t at = 0; at < actions.size(); ++at) {
      const Stopwatch clock;
      actions[at]();
      if (run >= 0) times[at].push_back(clock.seconds());
    }
  }
  std::vector<double> medians;
  for (std::vector<double>& some : times) {
    std::ranges::sort(some);
    medians.push_back(some[some.size() / 2]);
  }
  return medians;
}

inline void print_result(const char* name, double seconds) {
  std::puts(formatted(R"({{"name": "{}", "seconds": {}}})", name, seconds).c_str());
}

}  // namespace kernfit::bench
