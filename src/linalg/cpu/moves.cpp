#include "linalg/cpu/moves.hpp"

namespace kernfit::linalg::cpu {

template <class Sum>
void gather(const Matrix& from, i64 rows, i64 columns, Sum* to, i64 pitch) {
  with_type(from.type, [from, rows, columns, to, pitch]<class T> {
    if constexpr (std::is_integral_v<T> || std::is_floating_point_v<Sum>) {
      const auto at = [&](i64 offset) { return static_cast<Sum>(read_element<T>(from.data, offset)); };
      if (from.column == 1) {
        for (i64 row = 0; row < rows; ++row) {
          for (i64 column = 0; column < columns; ++column) to[row * pitch + column] = at(row * from.row + column);
        }
        return;
      }
      for (i64 column = 0; column < columns; ++column) {
#pragma GCC unroll 4
        for (i64 row = 0; row < rows; ++row) to[row * pitch + column] = at(row * from.row + column * from.column);
      }
    }
  });
}

template <class Sum>
void scatter(const Sum* from, i64 pitch, const Matrix& to, i64 rows, i64 columns, bool adds) {
  const auto write_all = [from, pitch, to, rows, columns, adds]<class T>(auto stride) {
    for (i64 row = 0; row < rows; ++row) {
      for (i64 column = 0; column < columns; ++column) {
        const i64 offset = row * to.row + column * stride;
        write_element(to.data, offset,
                      static_cast<T>(from[row * pitch + column] + (adds ? read_element<T>(to.data, offset) : 0)));
      }
    }
  };
  if (size_of(to.type) == 1) return write_all.template operator()<std::uint8_t>(to.column);
  if constexpr (std::is_same_v<Sum, std::uint64_t>) {
    if (size_of(to.type) == 2) return write_all.template operator()<std::uint16_t>(to.column);
    if (size_of(to.type) == 4) return write_all.template operator()<std::uint32_t>(to.column);
  }
  if (to.column == 1) return write_all.template operator()<Sum>(std::integral_constant<i64, 1>());
  write_all.template operator()<Sum>(to.column);
}

template void gather(const Matrix&, i64, i64, std::uint16_t*, i64);
template void gather(const Matrix&, i64, i64, std::uint32_t*, i64);
template void gather(const Matrix&, i64, i64, std::uint64_t*, i64);
template void gather(const Matrix&, i64, i64, float*, i64);
template void gather(const Matrix&, i64, i64, double*, i64);
template void scatter(const std::uint16_t*, i64, const Matrix&, i64, i64, bool);
template void scatter(const std::uint32_t*, i64, const Matrix&, i64, i64, bool);
template void scatter(const std::uint64_t*, i64, const Matrix&, i64, i64, bool);
template void scatter(const float*, i64, const Matrix&, i64, i64, bool);
template void scatter(const double*, i64, const Matrix&, i64, i64, bool);

}  // namespace kernfit::linalg::cpu
