// A large file is read in pieces, and must give just what its whole text gives.

#include <functional>
#include <span>

#include "io/parse_table.hpp"
#include "io/read_text.hpp"

namespace kernfit::testing {
namespace {

constexpr int rows = 40'000;
using Line = std::function<std::string(int)>;

std::string file_of(const std::string& top, const Line& line, const std::string& bottom = "") {
  std::string text = top;
  // The blanks make it large without making it slow.
  for (int row = 0; row < rows; ++row) text += std::string(line(row).starts_with("#") ? 0 : 50, ' ') + line(row);
  return text + bottom;
}

void expect_same(const Column& one, const Column& other) {
  const auto facts = [](const Column& column) {
    return std::tie(column.name, column.is_text, column.spellings, column.is_date, column.is_row_index, column.fault);
  };
  EXPECT_EQ(facts(one), facts(other));
  EXPECT_TRUE(one.codes == other.codes && one.labels == other.labels) << one.name;
  EXPECT_TRUE(std::ranges::equal(std::as_bytes(std::span(one.numbers)), std::as_bytes(std::span(other.numbers))));
}

void expect_as_whole(const std::string& text, const ReadOptions& options = {}) {
  SCOPED_TRACE(text.substr(0, 200));
  ASSERT_GT(text.size(), 2U << 20U);
  const Table whole = io::parse_table(text, "t.csv", options);
  const Table table = read_text(text, options);
  EXPECT_EQ(table.notes, whole.notes);
  EXPECT_TRUE(table.lines == whole.lines);
  EXPECT_EQ(table.conventions.decimal, whole.conventions.decimal);
  ASSERT_EQ(table.columns.size(), whole.columns.size());
  for (std::size_t at = 0; at < table.columns.size(); ++at) expect_same(table.columns[at], whole.columns[at]);
  for (std::size_t at = 0; at < whole.verbatim.size(); ++at) expect_same(table.verbatim.at(at), whole.verbatim[at]);
}

std::string plain(int row) { return formatted("{},{}\n", row * 0.25, row % 7); }

// The plain rows, but for one far down.
Line with_late(const std::string& odd) {
  return [=](int row) { return row == 29'000 ? odd : plain(row); };
}

TEST(Pieces, KeepTheValuesAndLines) {
  expect_as_whole(
      file_of("\xEF\xBB\xBF"
              "A title\r\n\r\nx;y\r\n",
              [](int row) { return formatted("{},5;\"é{}\"\r\n", row, row / 999); }));
  expect_as_whole(file_of("", [](int row) { return row < 30'000 ? "+1\t\n" : "-1\t2.0\n"; }, "1\t3"), {.threads = 1});
  expect_as_whole(file_of("x,y\n", plain), {.text_columns = {"y"}, .verbatim_columns = {"x"}});
  expect_as_whole(file_of("x\n", [](int row) { return row % 5000 == 9 ? "\n" : formatted("{}.5\n", row); }, "\n\n"));
}

TEST(Pieces, SeeWhatComesLate) {
  for (const char* odd : {"1,NA\n", "12..5,3\n", "1,five\n", "# a remark\n", "\n,\n", "1,caf\u00E9\n", "1,2\r3,4\r"}) {
    expect_as_whole(file_of("x,y\n", with_late(odd)));
  }
  expect_as_whole(file_of("x;y\n", [](int row) { return row == 29'000 ? "1,5;2\n" : "1;2\n"; }));
  for (const char* bottom : {"Total,119995\n", "x,y\n1,2\n", "\x1A", "*** end ***\n"})
    expect_as_whole(file_of("x,y\n", plain, bottom));
}

TEST(Pieces, DoNotCutAQuotedCellOrAGap) {
  expect_as_whole(file_of("x,y\n", [](int row) { return formatted("{},\"a\n{},b\n\"\n", row, row % 3); }));
  expect_as_whole(file_of("x\n", [](int row) { return formatted("{}\n\n\n", row); }));
}

TEST(Pieces, DoNotTakeHalfARowForAComment) {
  const auto order = [](int row) {
    return formatted("#{},\"{} Mill Lane\nLeeds, UK\",{}\n", row, std::string(50, 'a'), row);
  };
  const Table table = read_text(file_of("order,address,amount\n", order));
  EXPECT_EQ(table.rows(), rows);
  EXPECT_EQ(table.column("address").labels.size(), 1U);
  EXPECT_TRUE(table.notes.empty());
}

TEST(Pieces, NameTheLineOfAFault) {
  expect_errors({{file_of("x,y\n", with_late("1,2,3\n")), "line 29002: "},
                 {file_of("x,y\n", with_late("1,\"2\n")), "line 29002: a quote opens"},
                 {file_of("x,y\n", with_late("1,caf\xE9\n")), "line 29002 is not UTF-8"}});
}

}  // namespace
}  // namespace kernfit::testing
