#include "io/npy.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "io/read_text.hpp"

namespace kernfit::testing {
namespace {

template <class Item>
std::string bytes_of(const std::vector<Item>& items, bool big_endian = false) {
  std::string bytes;
  for (const Item& item : items) {
    std::string one(reinterpret_cast<const char*>(&item), sizeof item);
    if (big_endian) std::ranges::reverse(one);
    bytes += one;
  }
  return bytes;
}

std::string npy(const std::string& type, const std::string& shape, const std::string& data, bool fortran = false,
                char version = 1) {
  const std::string header =
      "{'descr': " + type + ", 'fortran_order': " + (fortran ? "True" : "False") + ", 'shape': " + shape + ", }\n";
  const std::string length = bytes_of<std::uint32_t>({static_cast<std::uint32_t>(header.size())});
  return std::string("\x93NUMPY") + version + '\0' + length.substr(0, version == 1 ? 2 : 4) + header + data;
}

TEST(Npy, ReadsEveryOrderAndVersionAlike) {
  const std::string expected = "c1: 1 4 | c2: 2 5 | c3: 3 6.5";
  const std::vector<double> values{1, 2, 3, 4, 5, 6.5};
  expect_tables({
      {npy("'<f8'", "(2, 3)", bytes_of(values)), expected},
      {npy("'>f8'", "(2, 3)", bytes_of(values, true), false, 2), expected},
      {npy("'<f4'", "(2L, 3L)", bytes_of<float>({1, 4, 2, 5, 3, 6.5}), true, 3), expected},
      {npy("'<f8'", "(3, 2)", bytes_of(values)),
       "x: 1 3 5 | k: '2' '4' '6.5'",
       {.columns = {"x", "k"}, .text_columns = {"k"}}},
  });
}

TEST(Npy, ReadsEveryType) {
  expect_tables({
      {npy("'|b1'", "(2,)", bytes_of<char>({1, 0})), "c1: 1 0"},
      {npy("'|i1'", "(1,)", "\xFF"), "c1: -1"},
      {npy("'|u1'", "(1,)", "\xFF"), "c1: 255"},
      {npy("'>i2'", "(1,)", "\xFF\xFE"), "c1: -2"},
      {npy("'<u2'", "(1,)", "\xFF\xFE"), "c1: 65279"},
      {npy("'<i4'", "(1,)", bytes_of<std::int32_t>({-70000})), "c1: -70000"},
      {npy("'<u4'", "(1,)", bytes_of<std::uint32_t>({4000000000})), "c1: 4000000000"},
      {npy("'<i8'", "(1,)", bytes_of<std::int64_t>({-5000000000})), "c1: -5000000000"},
      {npy("'<u8'", "(1,)", bytes_of<std::uint64_t>({10000000000000000000U})), "c1: 1e+19"},
      {npy("'<f2'", "(5,)", bytes_of<std::uint16_t>({0xC100, 0x7BFF, 0x7C00, 0x7E00, 1})),
       "c1: -2.5 65504 inf _ 5.960464477539063e-08"},
  });
}

TEST(Npy, ReadsManyRows) {
  std::vector<std::int32_t> values(3 * 1001);
  std::iota(values.begin(), values.end(), 0);
  const Table table = read_text(npy("'<i4'", "(1001, 3)", bytes_of(values)));
  for (std::size_t i = 0; i < values.size(); ++i) ASSERT_EQ(table.columns[i % 3].numbers[i / 3], values[i]);
}

TEST(Npy, DescribesArraysOfAnyShape) {
  const std::string bytes = npy("'|u1'", "(2, 3, 4)", std::string(24, 'x'), true);
  const io::NpyArray array = io::parse_npy(bytes, "a.npy");
  EXPECT_EQ(array.shape, (std::vector<std::size_t>{2, 3, 4}));
  EXPECT_EQ(array.stride(2), 6U);
  expect_errors({{bytes, "3 dimensions"}});
}

TEST(Npy, RefusesWhatIsNotOneWholeArrayOfNumbers) {
  const std::string whole = npy("'<f8'", "(2,)", bytes_of<double>({1, 2}));
  for (std::size_t size = 6; size < whole.size(); ++size) expect_errors({{whole.substr(0, size), "cut short"}});
  expect_errors({
      {whole + whole, "after its array"},
      {npy("'|O'", "(1,)", "pickle"), "pickled"},
      {npy("[('x', '<f8')]", "(1,)", "12345678"), "structured"},
      {npy("'<c8'", "(1,)", "12345678"), "\"<c8\""},
      {npy("'<f8'", "(0, 3)", ""), "empty array"},
      {npy("'<f8'", "(-1,)", ""), "damaged"},
      {npy("'<f8'", "(4294967296, 4294967296)", ""), "damaged"},
      {npy("'<f8'", "(1,)", "12345678", false, 4), "version 4"},
  });
}

}  // namespace
}  // namespace kernfit::testing
