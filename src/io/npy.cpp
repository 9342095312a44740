#include "io/npy.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "core/dtype.hpp"
#include "core/format.hpp"
#include "core/portable.hpp"
#include "core/text.hpp"
#include "core/unicode.hpp"
#include "io/limits.hpp"
#include "kernfit/error.hpp"

namespace kernfit::io {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view magic = "\x93NUMPY";

struct Half {
  std::uint16_t bits;

  explicit operator double() const {
    const int exponent = bits >> 10 & 0x1F;
    const int fraction = bits & 0x3FF;
    double size = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 0x400, exponent - 25);
    if (exponent == 0x1F) size = fraction == 0 ? HUGE_VAL : NAN;
    return bits >> 15 != 0 ? -size : size;
  }
};

template <class Item>
void convert(const NpyArray& array, std::size_t first, std::size_t step, std::span<double> values) {
  std::array<char, sizeof(Item)> bytes{};
  for (std::size_t i = 0; i < values.size(); ++i) {
    std::memcpy(bytes.data(), array.data.data() + (first + i * step) * sizeof(Item), sizeof(Item));
    if (array.big_endian) std::ranges::reverse(bytes);
    values[i] = static_cast<double>(std::bit_cast<Item>(bytes));
  }
}

// Of the types given, the one of the array's size is used.
template <class... Items>
void convert_by_size(const NpyArray& array, std::size_t first, std::size_t step, std::span<double> values) {
  ((sizeof(Items) == array.item_size ? convert<Items>(array, first, step, values) : void()), ...);
}

[[noreturn]] void fail_damaged(std::string_view source) {
  throw InputError(formatted("{}: the .npy header is damaged. Save the array again with numpy.save.", source));
}

[[noreturn]] void fail_cut_short(std::string_view source) {
  throw InputError(formatted("{}: the .npy file is cut short. Copy or save it again.", source));
}

// The header, a Python dictionary, from the value of `key` on.
std::string_view value_of(std::string_view header, std::string_view key, std::string_view source) {
  const std::size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) fail_damaged(source);
  const std::string_view value = trim(header.substr(colon + 1));
  if (value.empty()) fail_damaged(source);
  return value;
}

void parse_type(std::string_view value, std::string_view source, NpyArray& array) {
  if (value.starts_with('[')) {
    throw InputError(formatted(
        "{} holds a structured array. Save a plain one (numpy.lib.recfunctions.structured_to_unstructured), or CSV.",
        source));
  }
  const std::string_view type = value.substr(1, value.find(value.front(), 1) - 1);
  const std::string_view code = type.substr(std::min(type.find_first_not_of("<>|="), type.size()));
  if (code.starts_with('O')) {
    throw InputError(formatted("{} holds pickled Python objects. Save array.astype(float), or CSV.", source));
  }
  constexpr std::array<std::string_view, 12> known{"b1", "i1", "i2", "i4", "i8", "u1",
                                                   "u2", "u4", "u8", "f2", "f4", "f8"};
  if (std::ranges::find(known, code) == known.end()) {
    throw InputError(
        formatted("{} holds values of type {}, not integers or floats of up to 64 bits. Save "
                  "array.astype(float), or CSV.",
                  source, in_quotes(valid_utf8(type))));
  }
  using enum NpyArray::Kind;
  array.kind = code[0] == 'b' ? boolean : code[0] == 'i' ? signed_integer : code[0] == 'u' ? unsigned_integer : real;
  array.item_size = code[1] - '0';
  array.big_endian = type.starts_with('>');
}

std::vector<std::size_t> parse_shape(std::string_view value, std::string_view source) {
  const std::size_t close = value.find(')');
  if (!value.starts_with('(') || close == std::string_view::npos) fail_damaged(source);
  std::vector<std::size_t> shape;
  for (const std::string& part : split(value.substr(1, close - 1), ',')) {
    std::string_view digits = trim(part);
    if (digits.empty()) continue;
    if (digits.ends_with('L')) digits.remove_suffix(1);  // Python 2's long integers.
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), shape.emplace_back());
    if (error != std::errc() || end != digits.data() + digits.size()) fail_damaged(source);
  }
  return shape;
}

}  // namespace

std::size_t NpyArray::stride(std::size_t axis) const {
  std::size_t elements = 1;
  for (std::size_t other = 0; other < shape.size(); ++other) {
    if (fortran_order ? other < axis : other > axis) elements *= shape[other];
  }
  return elements;
}

void NpyArray::copy_as_doubles(std::size_t first, std::size_t step, std::span<double> values) const {
  if (kind == Kind::real) {
    convert_by_size<Half, float, double>(*this, first, step, values);
  } else if (kind == Kind::signed_integer) {
    convert_by_size<std::int8_t, std::int16_t, std::int32_t, std::int64_t>(*this, first, step, values);
  } else {
    convert_by_size<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(*this, first, step, values);
  }
}

bool is_npy(std::string_view bytes) { return bytes.starts_with(magic); }

NpyArray parse_npy(std::string_view bytes, std::string_view source) {
  constexpr std::size_t length_offset = 8;
  if (!is_npy(bytes)) throw InputError(formatted("{} is not a .npy file. Save the array with numpy.save.", source));
  if (bytes.size() < length_offset + sizeof(std::uint32_t)) fail_cut_short(source);
  const int version = static_cast<unsigned char>(bytes[magic.size()]);
  if (version < 1 || version > 3) {
    throw InputError(
        formatted("{} is a .npy file of version {}. Save it as version 1, 2 or 3, or as CSV.", source, version));
  }
  const std::size_t length_size = version == 1 ? 2 : 4;
  std::uint32_t header_size = 0;
  std::memcpy(&header_size, bytes.data() + length_offset, length_size);
  bytes.remove_prefix(length_offset + length_size);
  if (header_size > most_npy_header_bytes) {
    throw InputError(formatted("{}: the .npy header is damaged, or longer than the {} KiB that it may be.", source,
                               most_npy_header_bytes >> 10));
  }
  if (bytes.size() < header_size) fail_cut_short(source);
  const std::string_view header = bytes.substr(0, header_size);

  NpyArray array{.data = bytes.substr(header_size)};
  parse_type(value_of(header, "descr", source), source, array);
  const std::string_view order = value_of(header, "fortran_order", source);
  array.fortran_order = order.starts_with("True");
  if (!array.fortran_order && !order.starts_with("False")) fail_damaged(source);
  array.shape = parse_shape(value_of(header, "shape", source), source);

  std::size_t needed = array.item_size;
  for (const std::size_t extent : array.shape) {
    if (__builtin_mul_overflow(needed, extent, &needed)) fail_damaged(source);
  }
  if (array.data.size() < needed) fail_cut_short(source);
  if (array.data.size() > needed) {
    throw InputError(formatted("{} has {} after its array. Save one array in each file.", source,
                               count_of(array.data.size() - needed, "byte")));
  }
  return array;
}

std::string npy_header(DType type, const std::vector<std::size_t>& shape) {
  constexpr std::size_t alignment = 64;
  const char kind = is_float(type) ? 'f' : is_unsigned(type) ? 'u' : 'i';
  std::string fields =
      formatted("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}{}), }}", size_of(type) == 1 ? '|' : '<',
                kind, size_of(type), joined(shape, ", "), shape.size() == 1 ? "," : "");
  // Before them come the magic, the version and their length.
  const std::size_t before = magic.size() + 4;
  fields.resize(round_up(before + fields.size() + 1, alignment) - before, ' ');
  fields.back() = '\n';
  return std::string(magic) +
         std::string{1, 0, static_cast<char>(fields.size()), static_cast<char>(fields.size() >> 8)} + fields;
}

}  // namespace kernfit::io
