// Delimiters, headers, and the lines round a table.
#include <gtest/gtest.h>

#include "io/read_text.hpp"

namespace kernfit::testing {
namespace {

TEST(TableLayout, ReadsTheSameTableInEveryDialect) {
  for (const char* text : {
           "x,y\n1.5,2\n-3,4.25\n",
           "x,y\n1.5,2\n-3,4.25",
           "x,y\r\n1.5,2\r\n-3,4.25\r\n",
           "x,y\r1.5,2\r-3,4.25\r",
           "x,y\r\r\n1.5,2\r\r\n-3,4.25\n",
           "x;y\n1,5;2\n-3;4,25\n",
           "x;y\n1.5;2\n-3;4.25\n",
           "x\ty\n1,5\t2\n-3\t4,25\n",
           "x|y\n1.5|2\n-3|4.25\n",
           "   x    y\n 1.5\t 2  \n  -3 4.25\n",
           "x y\n1,5 2\n-3 4,25\n",
           "x , y \n1.5, 2\n -3 , 4.25\xC2\xA0\n",
           "\"x\",\"y\"\n\"1.5\", \"2\"\n\"-3\",\"4.25\"\n",
           "x,y\n\"1,5\",2\n-3,\"4,25\"\n",
           "x,y,\n1.5,2,\n-3,4.25,\n",
           "x,y\n1.5,2,\n-3,4.25,\n",
           "x,y,\n1.5,2\n-3,4.25\n",
           "sep=;\nx;y\n1,5;2\n-3;4,25\n",
           "\n\nx,y\n\n1.5,2\n  \n,\n-3,4.25\n\"\",\"\"\n,\n\n",
           "# made by hand, \"today\n#v2\nx,y\n1.5,2\n# a pause\n#9,9\n-3,4.25\n",
           "# x y\n1.5 2\n-3 4.25\n",
           "Results of run 7\nx,y\n1.5,2\n-3,4.25\n",
           "Results,\n,\nx,y\n1.5,2\n-3,4.25\n",
           "Operator,Ann\nRun,5\n\nx,y\n1.5,2\n-3,4.25\n",
           "Inputs,Inputs\nx,y\n1.5,2\n-3,4.25\n",
           "x,y\n[s],m/s\n1.5,2\n-3,4.25\n",
           "x,y\n1.5,2\nx,y\n-3,4.25\n",
           "x,y\n1.5,2\n-3,4.25\nTotal,6.25\nMean,3.1\n",
           "x,y\n1.5,2\n-3,4.25\nSource: a survey,\n",
           "```\n| x | y |\n|---|---|\n| 1.5 | 2 |\n| -3 | 4.25 |\n```\n",
       }) {
    expect_tables({{text, "x: 1.5 -3 | y: 2 4.25"}});
  }
}

TEST(TableLayout, KeepsAQuotedCellWholeAndCountsItsLines) {
  const Table table =
      read_text("k,x\r\n\"a,b\",1\r\n\"two\r\nlines\",2\r\n\"say \"\"hi\"\"\",3\r\n\r\n\"Big\" 5\",4\r\n");
  EXPECT_EQ(spelled(table), "k: 'a,b' 'two\nlines' 'say \"hi\"' '\"Big\" 5\"' | x: 1 2 3 4");
  EXPECT_EQ(table.lines, (std::vector<std::size_t>{2, 3, 5, 7}));
}

TEST(TableLayout, IsSoundOnTinyFiles) {
  expect_tables({
      {"5", "c1: 5"},
      {"1,2\n", "c1: 1 | c2: 2"},
      {"1,5;2,5\n", "c1: 1.5 | c2: 2.5"},
      {"1,5\n2,7\n", "c1: 1 2 | c2: 5 7"},
      {"x y\n1 234\n", "x: 1 | y: 234"},
      {"x,y\nNA,?\n", "x: _ | y: _"},
      {"a,b\nu,v\n", "a: 'u' | b: 'v'"},
      {"a,b\nu;v,1\n", "a: 'u;v' | b: 1"},
      {"red,1\nblue,2\n", "c1: 'red' 'blue' | c2: 1 2"},
      {"NA,1\n2,3\n", "c1: _ 2 | c2: 1 3"},
      {"a b c,d e f\nx y 1,2\n", "a b c: 'x y 1' | d e f: 2"},
      {"a\tb\n1\t\n\t2\n", "a: 1 _ | b: _ 2"},
      {"#,n\n1,2\n", "#: 1 | n: 2"},
      {"colour,x\n#f00,1\n", "colour: '#f00' | x: 1"},
      {"Run,5\n\nname,y\na,1\n", "name: 'a' | y: 1"},
  });
}

TEST(TableLayout, ReadsASingleColumn) {
  expect_tables({
      {"x\n1\n\n3\n\"\"\n\n\n", "x: 1 _ 3 _"},
      {"x\n1,5\n2\n", "x: 1.5 2"},
      {"Mass, kg\n1\n2\n", "Mass, kg: 1 2"},
      {"full name\nAnn Lee\nBo Chen\n", "full name: 'Ann Lee' 'Bo Chen'"},
      {"size\n5 kg\n6 kg\n", "size: '5 kg' '6 kg'"},
      {"Report\n\"\"\nx\n1\n", "x: 1"},
      {"when\n1970-01-02 00:00\n", "when: 86400"},
  });
}

TEST(TableLayout, ObeysOptions) {
  expect_tables({
      {"9,9\nx,y\n1,2\n", "x: 1 | y: 2", {.skip = 1}},
      {"1 2\n3 4\n", "y: 1 3 | x: 2 4", {.columns = {"y", "x"}}},
      {"a,b\n1,2\n", "y: 1 | x: 2", {.columns = {"y", "x"}}},
      {"u,v\nw,z\n", "a: 'u' 'w' | b: 'v' 'z'", {.columns = {"a", "b"}}},
      {"a:b\n1:2\n", "a: 1 | b: 2", {.delimiter = ':'}},
      {"1,5\n2,5\n", "c1: 1.5 2.5", {.decimal = ','}},
      {"a,b\n1,2\n\"3,5\",4\n", "a: 1 3.5 | b: 2 4", {.decimal = ','}},
      {"400,410\n1,2\n", "400: 1 | 410: 2", {.header = true}},
      {"a,b\nu,v\n", "c1: 'a' 'u' | c2: 'b' 'v'", {.header = false}},
      {"Zip,x\n007,1\n,2\n1.0,3\n", "Zip: '007' _ '1.0' | x: 1 2 3", {.text_columns = {"zip", "absent"}}},
  });
  expect_errors({
      {"1,2\n", "has 2 columns, but --columns gives 1 name", {.columns = {"a"}}},
      {"1,2\n", "--skip", {.skip = 5}},
  });
}

TEST(TableLayout, MarksARowIndex) {
  expect_tables({
      {",x\n0,5\n1,6\n", "c1 (index): 0 1 | x: 5 6"},
      {"Unnamed: 0,x\n7,5\n", "Unnamed: 0 (index): 7 | x: 5"},
      {",0,1\n0,1.5,2.5\n", "c1 (index): 0 | 0: 1.5 | 1: 2.5"},
      {"\"x\" \"y\"\n\"Fiat\" 5 6\n", "c1 (index): 'Fiat' | x: 5 | y: 6"},
      {"x y\n1 5 6\n2 7 8\n", "c1 (index): 1 2 | x: 5 7 | y: 6 8"},
      {",x\n0.5,5\n1.5,6\n", "c1: 0.5 1.5 | x: 5 6"},
  });
}

TEST(TableLayout, MakesNamesDistinct) {
  const Table table = read_text("a,a,,a_2,c3\n1,2,3,4,5\n");
  EXPECT_EQ(spelled(table), "a: 1 | a_3: 2 | c3_2: 3 | a_2: 4 | c3: 5");
  EXPECT_TRUE(has_note(table, R"(column 2 repeats the name "a")"));
  EXPECT_TRUE(has_note(table, "column 3 has no name"));
}

TEST(TableLayout, ReportsARaggedRowWithItsLine) {
  const std::string rows = "x,y\n" + counting_lines(1000, ",1");
  expect_errors({
      {rows + "5\n6,7\n", R"(t.csv, line 1002: "5" has 1 cell, but line 1 has 2.)"},
      {rows + "5,6,7\n", "line 1002: \"5,6,7\" has 3 cells"},
      {rows + "Source: a survey\n7,8\n", "line 1002"},
      {"a,b\n1\n", "line 2"},
      {"a,b\n1,2,3\n", "line 2"},
      {"a,b\nu,v,w\nx,y,z\n", "line 2"},
      {"a,b,c\n1,2,3\n4,5\n6,7\n8,9\n", "line 3"},
      {"1 2 3\n4 5\n6 7\n", "line 2"},
      {"name,age\nLee, Ann,30\nChen, Bo,40\n", "line 2"},
      {"k,a,b\nu,1,2\nv,3,4\nw,5,6\n\nx,y\n1,2\n3,4\n", "line 6"},
      {"x,y\n" + counting_lines(1000, ",1,") + "5,6,7\n", "line 1002"},
      {"k,x\na,1\n\"b,2\nc,3\n", "line 3: a quote opens"},
  });
}

TEST(TableLayout, NamesTheFlagThatSettlesADoubt) {
  expect_errors({
      {"0,1,2\n0.5,1.5,2.5\n", "--header yes"},
      {"country,2020,2021\nPeru,5,9\n", "--header yes"},
      {"u,v\nu,w\n", "--header yes"},
      {"Operator,Ann\nfoo,bar\n1,2\n", "--skip 1"},
      {"A study\nof the flow in a pipe\nby several people\nin one long afternoon\n1 2\n3 4\n", "--skip 4"},
      {"x,y\n", "no rows"},
      {" \n", "t.csv is empty"},
  });
}

TEST(TableLayout, SaysWhatItPassedOver) {
  EXPECT_TRUE(has_note(read_text("A title\nx,y\n1,2\n"), "passed over line 1"));
  EXPECT_TRUE(has_note(read_text("x,y\n1,2\n,\n3,4\n"), "passed over 1 empty row"));
  EXPECT_TRUE(read_text("x,k\n1,a\n2,b\n").notes.empty());
}

TEST(TableLayout, DropsTotalsOnlyWhereTheyAreCertain) {
  const Table summed = read_text("k,x\na,1\nb,2\nTotal,3\n");
  EXPECT_EQ(spelled(summed), "k: 'a' 'b' | x: 1 2");
  EXPECT_TRUE(has_note(summed, "line 4"));
  for (const char* text :
       {"firm,x\na,1\nb,2\nc,4\nTotal,9\n", "name,year,x\nAnn,2024,1\nBob,2024,7\nCy,2024,3\nMax,2024,9\n",
        "firm,year,x\na,2023,1\nb,2024,7\nc,2025,3\nTotal Oil,2025,9\n"}) {
    const Table doubtful = read_text(text);
    EXPECT_EQ(doubtful.rows(), 4U);
    EXPECT_TRUE(has_note(doubtful, "was read as data"));
  }
  expect_tables({{"pool,x\nmean,1\nmax,1\nmean,1\n", "pool: 'mean' 'max' 'mean' | x: 1 1 1"},
                 {"k,x\na,1\nb,3\nMean,2\nMax,3\n", "k: 'a' 'b' | x: 1 3"},
                 {"k,x\nAnn,1\nBob,3\nMax,5\nTotal,9\n", "k: 'Ann' 'Bob' 'Max' | x: 1 3 5"}});
}

TEST(TableLayout, PassesOverAllTheLinesOfARepeatedHeader) {
  const std::string part = "\"mass\nkg\",y\n1,2\n3,4\n";
  const Table table = read_text(part + part);
  EXPECT_EQ(table.columns[0].numbers, (std::vector<double>{1, 3, 1, 3}));
  EXPECT_EQ(table.lines, (std::vector<std::size_t>{3, 4, 7, 8}));
}

}  // namespace
}  // namespace kernfit::testing
