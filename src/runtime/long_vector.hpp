// Large buffers, whose page faults cost more than filling them.
#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <vector>

#include "runtime/threads.hpp"

namespace kernfit {

// Reserves room for `count` items, in huge pages where the system has them. With small pages, faults take a third of
// the time of reading a large table.
template <class Container>
void reserve_in_huge_pages(Container& items, std::size_t count) {
  items.reserve(count);
#ifdef MADV_HUGEPAGE
  constexpr std::size_t huge_page = std::size_t{1} << 21;
  void* start = items.data();
  std::size_t bytes = count * sizeof(typename Container::value_type);
  if (std::align(huge_page, huge_page, start, bytes) != nullptr) {
    ::madvise(start, bytes - bytes % huge_page, MADV_HUGEPAGE);
  }
#endif
}

// Threads share the faults, which the vector would take on one as it makes its zeros.
template <class T = double>
std::vector<T> long_vector(std::size_t count, int threads, T value = 0) {
  constexpr std::size_t page = 4096;
  std::vector<T> values;
  reserve_in_huge_pages(values, count);
  auto* const bytes = reinterpret_cast<volatile char*>(values.data());
  in_parts(threads, count * sizeof(T) / page, 512, [&](IndexRange pages) {
    for (std::size_t at = pages.begin; at < pages.end; ++at) bytes[at * page] = 0;
  });
  values.resize(count, value);
  return values;
}

// Each entry is `entry(index)`.
template <class Entry>
auto tabulate(std::size_t count, int threads, const Entry& entry) {
  auto values = long_vector<decltype(entry(0))>(count, threads);
  in_parts(threads, count, rows_per_part, [&](IndexRange own) {
    for (std::size_t at = own.begin; at < own.end; ++at) values[at] = entry(at);
  });
  return values;
}

}  // namespace kernfit
