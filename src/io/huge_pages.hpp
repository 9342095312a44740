// Reserving large buffers.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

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

inline std::vector<double> long_vector(std::size_t count, double value = 0) {
  std::vector<double> values;
  reserve_in_huge_pages(values, count);
  values.resize(count, value);
  return values;
}

// Room that a container has reserved and will soon fill.
class Room {
 public:
  // For the items from `first` to `end`.
  template <class Container>
  Room(Container& items, std::size_t first, std::size_t end)
      : start_(items.data() + std::min(first, items.capacity())),
        bytes_((std::min(end, items.capacity()) - std::min(first, items.capacity())) * sizeof(*items.data())) {}

  // Has the system supply its pages now, which costs less than a fault for each. It changes no byte, so another thread
  // may be filling the room, or may have freed it.
  void fetch_pages() const {
#ifdef MADV_POPULATE_WRITE
    const std::size_t into_page = reinterpret_cast<std::uintptr_t>(start_) % ::getpagesize();
    if (bytes_ > 0) ::madvise(static_cast<char*>(start_) - into_page, into_page + bytes_, MADV_POPULATE_WRITE);
#endif
  }

 private:
  void* start_;
  std::size_t bytes_;
};

}  // namespace kernfit::io
