// Arrays and their files.
#include "kernfit/array.hpp"

#include "support/gpu.hpp"
#include "support/scratch.hpp"

namespace kernfit::testing {
namespace {

Array from_text(std::string_view text, std::optional<DType> type = {}) {
  return read_array(Scratch().write("m.csv", text), type).array;
}

TEST(ArrayText, KeepsEveryDigitOfAWholeNumber) {
  EXPECT_EQ(from_text("9007199254740993,-9223372036854775808\n1,+2\n").values<std::int64_t>(),
            (std::vector<std::int64_t>{9007199254740993, INT64_MIN, 1, 2}));
  EXPECT_EQ(from_text("18446744073709551615\n0\n").values<std::uint64_t>(),
            (std::vector<std::uint64_t>{UINT64_MAX, 0}));
  EXPECT_EQ(from_text("2.0 1e2\n", DType::uint8).values<std::uint8_t>(), (std::vector<std::uint8_t>{2, 100}));
  EXPECT_EQ(
      from_text("1e18 9007199254740993.0 1.000000000000000100e+17 -0.0 0e-5\n", DType::int64).values<std::int64_t>(),
      (std::vector<std::int64_t>{1'000'000'000'000'000'000, 9007199254740993, 100'000'000'000'000'010, 0, 0}));
  EXPECT_EQ(from_text("\u22129007199254740993\n1\n").values<std::int64_t>()[0], -9007199254740993);
  EXPECT_EQ(from_text("1\n\uFF11\uFF12\n").values<std::int64_t>()[1], 12);
  EXPECT_EQ(from_text("2.0 1\n").type(), DType::float64);
}

TEST(ArrayText, ReadsWhatSpreadsheetsAndPandasWrite) {
  EXPECT_EQ(from_text("\xEF\xBB\xBF"
                      "1,5;2\r\n3;4,25\r\n")
                .values<double>(),
            (std::vector{1.5, 2.0, 3.0, 4.25}));
  const Array framed = from_text(",0,1\n0,5,6\n1,7,8\n");
  EXPECT_EQ(framed.shape(), (Shape{2, 2}));
  EXPECT_EQ(framed.values<std::int64_t>(), (std::vector<std::int64_t>{5, 6, 7, 8}));
}

TEST(ArrayText, NamesACellThatDoesNotFit) {
  EXPECT_TRUE(fails_with("line 2, column \"c2\": \"256\" cannot", [] { from_text("1,2\n3,256\n", DType::uint8); }));
  EXPECT_TRUE(fails_with("\"-1\" cannot", [] { from_text("1,-1\n", DType::uint32); }));
  EXPECT_TRUE(fails_with("\"2.5\" cannot", [] { from_text("1 2.5\n", DType::int32); }));
  EXPECT_TRUE(fails_with("cannot be held", [] { from_text("1 1e39\n", DType::float32); }));
  EXPECT_TRUE(fails_with("missing", [] { from_text("1,2\n3,\n5,6\n"); }));
}

TEST(ArrayText, RefusesToGuess) {
  EXPECT_TRUE(fails_with("cannot be held", [] { from_text("4503599627370497.5 1\n", DType::int64); }));
  EXPECT_TRUE(fails_with("no 64-bit type", [] { from_text("18446744073709551615 -1\n"); }));
  EXPECT_TRUE(fails_with("part of a number", [] { from_text("1,000\n2,500\n12,050\n"); }));
  EXPECT_TRUE(fails_with("--header yes", [] { from_text("1O\n2\n3\n"); }));
  EXPECT_TRUE(fails_with("--header yes", [] { from_text("0,1\n5.5,6.5\n7.5,8.5\n"); }));
  EXPECT_TRUE(has_note(read_array(Scratch().write("m.csv", "0,1\n5,6\n7,8\n")).notes, "pandas"));
  EXPECT_EQ(from_text("01,02\n10,05\n").shape(), (Shape{2, 2}));
}

TEST(ArrayFiles, RoundTripAStridedView) {
  const Scratch scratch;
  const std::int16_t numbers[] = {1, 2, 3, -4, 5, 6};
  const ConstView turned = view_of(numbers + 2, {3, 2}, {-1, 3});
  write_array(turned, scratch.path("m.csv"));
  EXPECT_EQ(contents(scratch.path("m.csv")), "3,6\n2,5\n1,-4\n");
  write_array(turned, scratch.path("m.npy"));
  EXPECT_EQ(read_array(scratch.path("m.npy")).array.values<std::int16_t>(),
            (std::vector<std::int16_t>{3, 6, 2, 5, 1, -4}));

  std::string bytes = contents(scratch.path("m.npy"));
  bytes.replace(bytes.find("<i2"), 3, ">i2").replace(bytes.find("False"), 5, "True ");
  EXPECT_EQ(read_array(scratch.write("other.npy", bytes)).array.values<std::int16_t>(),
            (std::vector<std::int16_t>{3 << 8, 5 << 8, 6 << 8, 1 << 8, 2 << 8, -769}));
}

TEST(ArrayMemory, MovesAStridedViewThroughTheGpu) {
  KERNFIT_NEEDS_GPU();
  const int numbers[] = {1, 2, 3, 4, 5, 6};
  Array on_gpu(view_of(numbers, {3, 2}, {1, 3}), 0);
  const ConstView backwards = view_of(static_cast<int*>(on_gpu.view().data) + 5, {3}, {-2}, 0);
  EXPECT_EQ(Array(backwards, 0).values<int>(), (std::vector{6, 5, 4}));
  EXPECT_TRUE(
      fails_with<DeviceError>("needs another 4194304.0 MiB", [] { Array(DType::int32, {1 << 20, 1 << 20}, 0); }));
  EXPECT_TRUE(fails_with<OptionError>("its memory is not", [&] { Array(view_of(numbers, {6}, {}, 0)); }));
}

}  // namespace
}  // namespace kernfit::testing
