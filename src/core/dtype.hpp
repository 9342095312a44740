// From an element type at run time to one at compile time.
#pragma once

#include <cstring>

#include "kernfit/array.hpp"

namespace kernfit {

constexpr bool is_float(DType type) { return type >= DType::float32; }
constexpr bool is_unsigned(DType type) { return type >= DType::uint8 && type <= DType::uint64; }
constexpr int size_of(DType type) {
  return type == DType::float32 ? 4 : type == DType::float64 ? 8 : 1 << static_cast<int>(type) % 4;
}

constexpr bool fits_double(DType type) { return type != DType::int64 && type != DType::uint64; }

// Calls `action.template operator()<T>()`.
template <class Action>
auto with_type(DType type, const Action& action) {
  switch (type) {
    case DType::int8: return action.template operator()<std::int8_t>();
    case DType::int16: return action.template operator()<std::int16_t>();
    case DType::int32: return action.template operator()<std::int32_t>();
    case DType::int64: return action.template operator()<std::int64_t>();
    case DType::uint8: return action.template operator()<std::uint8_t>();
    case DType::uint16: return action.template operator()<std::uint16_t>();
    case DType::uint32: return action.template operator()<std::uint32_t>();
    case DType::uint64: return action.template operator()<std::uint64_t>();
    case DType::float32: return action.template operator()<float>();
    default: return action.template operator()<double>();
  }
}

// At any alignment.
template <class T>
[[gnu::always_inline]] inline T read_element(const void* data, std::int64_t index = 0) {
  T value;
  std::memcpy(&value, static_cast<const char*>(data) + index * std::int64_t{sizeof(T)}, sizeof(T));
  return value;
}

template <class T>
[[gnu::always_inline]] inline void write_element(void* data, std::int64_t index, T value) {
  std::memcpy(static_cast<char*>(data) + index * std::int64_t{sizeof(T)}, &value, sizeof(T));
}

}  // namespace kernfit
