#pragma once

#include <cstddef>
#include <new>
#include <vector>

namespace kernfit {

constexpr std::size_t cache_line_bytes = 64;

template <class T>
struct CacheLineAllocator {
  using value_type = T;

  CacheLineAllocator() = default;
  template <class Other>
  explicit CacheLineAllocator(const CacheLineAllocator<Other>&) {}

  T* allocate(std::size_t count) {
    return static_cast<T*>(::operator new(count * sizeof(T), std::align_val_t{cache_line_bytes}));
  }
  void deallocate(T* memory, std::size_t) { ::operator delete(memory, std::align_val_t{cache_line_bytes}); }
  bool operator==(const CacheLineAllocator&) const = default;
};

// A vector that starts on a cache line, and so suits aligned SIMD loads of any width.
template <class T>
using AlignedArray = std::vector<T, CacheLineAllocator<T>>;

}  // namespace kernfit
