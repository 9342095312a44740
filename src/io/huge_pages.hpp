// Reserving large buffers.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>

namespace kernfit::io {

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

}  // namespace kernfit::io
