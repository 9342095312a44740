// The lines above and below the rows, and which of them a file to predict on keeps.
#include <gtest/gtest.h>

#include "io/read_text.hpp"

namespace kernfit::testing {
namespace {

const std::string clean = "x: 1.5 -3 | y: 2 4.25";

ReadOptions predicting_from(std::vector<std::string> inputs) { return {.numeric_inputs = std::move(inputs)}; }

TEST(TableEnds, ReadsALoggersHeading) {
  const std::string rows = "\"2024-01-01 00:00:00\",0,12.5,3\n\"2024-01-01 00:00:01\",1,12.5,\"NAN\"\n";
  const std::string rest = R"("TIMESTAMP","RECORD","BattV","AirT"
"TS","RN","Volts","Deg C"
"","","Smp","Avg"
)" + rows;
  for (const std::string title : {"", "\"TOA5\",\"north\",\"CR1000\",\"1234\",\"Std.32\",\"CPU:a.CR1\",\"56\",\"T1\"\n",
                                  "\"TOA5\",\"north\",\"CR1000\",\"1234\"\n", "Station north\n"}) {
    expect_tables({{title + rest, "TIMESTAMP: 1704067200 1704067201 | RECORD: 0 1 | BattV: 12.5 12.5 | AirT: 3 _"}});
  }
  expect_tables({{"A run\nx,y\nfurlongs,knots\nSmp,Smp\n1.5,2\n-3,4.25\n", clean}});
}

TEST(TableEnds, EachRemedyForTwoHeadersWorks) {
  const std::string text = "A run\nx,y\nfurlongs,knots\n1.5,2\n-3,4.25\n";
  expect_errors({{text, "Give --skip 1 if it is line 2 and line 3 holds units, --skip 2 if it is line 3"}});
  expect_tables({{text, clean, {.skip = 1}}, {text, "furlongs: 1.5 -3 | knots: 2 4.25", {.skip = 2}}});
  EXPECT_EQ(read_text(text, {.header = true}).rows(), 3U);
}

TEST(TableEnds, PassesOverPercentComments) {
  for (const char* text : {
           "% one\n% two, three\n%\n% four, five, six\nx,y\n1.5,2\n-3,4.25\n",
           "% made today\nx,y\n1.5,2\n% a pause\n%9,9\n-3,4.25\n% the end\n",
           "% Model: beam\n% Nodes: 2\n% x y\n1.5 2\n-3 4.25\n",
           "% Sample A, second run\nx,y\n1.5,2\n-3,4.25\n",
           "% x y\n1.5 2\n-3 4.25\n",
           "x y\n% first run\n1.5 2\n% a b\n-3 4.25\n",
       }) {
    expect_tables({{text, clean}});
  }
  expect_tables({{"% yield,t\n5,1\n", "% yield: 5 | t: 1"},
                 {"%CV,t\n%,s\n5,1\n6,2\n", "%CV: 5 6 | t: 1 2"},
                 {"what,x\nmass,1\n% fat,2\n", "what: 'mass' '% fat' | x: 1 2"}});
}

TEST(TableEnds, ReadsRowsThatAllLackTheLastCell) {
  expect_tables({{"x,y,note\n1.5,2\n-3,4.25\n", clean + " | note: _ _"}, {"x;y;\n1,5;2\n-3;4,25\n", clean}});
  EXPECT_EQ(read_text("x,y,note\n" + counting_lines(500, ",1") + "1,2,late\n").column("note").labels.at(0), "late");
  expect_errors({{"Mass, kg,y\n1.5,2\n-3,4.25\n", "line 2"}});
}

TEST(TableEnds, PassesOverAFooterThatCannotBeARow) {
  for (const char* footer :
       {"*** end of export ***\n", "\nSource: a survey\nAll rights reserved\n\n", "(2 rows)", "-----\n"}) {
    expect_tables({{std::string("x,y\n1.5,2\n-3,4.25\n") + footer, clean},
                   {std::string("k,y\na,2\nb,4\n") + footer, "k: 'a' 'b' | y: 2 4"}});
  }
  expect_tables({{"x y\n1.5 2\n-3 4.25\n*** end of export ***\n", clean},
                 {"x\n1.5\n-3\n*** end ***\n", "x: 1.5 -3"},
                 {"x y z\n1 2 3\n4 5 6\n=== end ===\n", "x: 1 4 | y: 2 5 | z: 3 6"},
                 {"x,k\n1,a\n2,\"two\nlines\"\n", "x: 1 2 | k: 'a' 'two\nlines'"}});
  EXPECT_TRUE(has_note(read_text("x,y\n1,2\n\nThe end\n"), R"(from line 4: "The end")"));
}

TEST(TableEnds, SkipFooterSettlesADoubtfulEnd) {
  const std::string cut_short = "k,y\na,2\nb,4\nAnn\n*** end ***\n\n";
  const std::string summed = "k,x\na,1\nb,2\nc,4\n,7\n";
  expect_errors({{cut_short,
                  "line 4: \"Ann\" has 1 cell, but line 1 has 2. Complete the row. If a footer starts here, "
                  "give --skip-footer 2."},
                 {"x,y\n1,2\n3,4\n5\n", "--skip-footer 1"},
                 {summed, "--skip-footer 1"},
                 {"x,y\n1,2.5\n3,4.5\n5,6.5\nmeasured,by Ann\n,\n", "--skip-footer"},
                 {"x,y\n1,2\n", "--skip-footer", {.skip_footer = 2}}});
  expect_tables({{cut_short, "k: 'a' 'b' | y: 2 4", {.skip_footer = 2}},
                 {summed, "k: 'a' 'b' 'c' | x: 1 2 4", {.skip_footer = 1}},
                 {summed, "k: 'a' 'b' 'c' _ | x: 1 2 4 7", {.skip_footer = 0}},
                 {"k,x\na,1\nb,3\nMean,2\n", "k: 'a' 'b' 'Mean' | x: 1 3 2", {.skip_footer = 0}}});
}

TEST(TableEnds, FitsNoRowThatSumsUpOthers) {
  const std::string rows = "k,x,y\na,1,5\nb,2,8\nc,3,8\nd,4,11\n";
  for (const char* end : {"All,10,32\n", "Mean,2.5,8\nSD,1.29,2.45\nN,4,4\n"})
    EXPECT_EQ(read_text(rows + end).rows(), 4U);
  expect_errors({{rows + "Razem,10,32\n", "line 6 sums up"},
                 {"x,y\n1,5\n2,8\n3,8\n4,11\n10,32\n", "--skip-footer 1"},
                 {"g,x\na,1\na,2\nSubtotal,3\nb,3\nb,4\nSubtotal,7\nTotal,10\n", "line 4 sums up"}});
  std::string doubling = "x,y\n";
  for (int power = 0; power < 12; ++power) doubling += formatted("{},{}\n", 1 << power, 3 << power);
  EXPECT_EQ(read_text(doubling).rows(), 12U);
}

TEST(TableEnds, NamesAWayPastAnInstrumentsPreamble) {
  const std::string text = "X,CH1,Start,Increment,\nSequence,Volt,-6e-3,1e-5\n1.5,2,\n-3,4.25,\n";
  expect_errors({{text, "give --skip 2 and --columns"}});
  expect_tables(
      {{text, clean, {.skip = 2, .columns = {"x", "y"}}}, {"% Model: beam\n% x     T (K)\n1 2\n", "x: 1 | T (K): 2"}});
}

TEST(TableEnds, DoesNotTakeMostRowsForComments) {
  expect_tables({{"#id,x\n#1,1\n#2,2\n", "#id: '#1' '#2' | x: 1 2"}});
  expect_errors({{"id,x\n#1,1\n#2,2\n#3,3\n#4,4\n5,5\n6,6\n", "most rows start with #"}});
}

TEST(TableEnds, DoesNotTakeTheNumberedHeaderOfPandasForData) {
  for (const char* text :
       {"0,1\n0.5,11.5\n1.0,13.0\n1.5,14.5\n", "0,1\n1,11.5\n2,13.0\n", "0,1\n170,65\n182,80\n175,71\n",
        "0,1\n0,5\n1,7\n2,9\n", "0\n0.5\n1.0\n", "0\t1\t2\n0.25\t3.5\t1.5\n"}) {
    expect_errors({{text, "--header"}});
    EXPECT_EQ(read_text(text, {.header = true}).columns[0].name, "0");
    EXPECT_EQ(read_text(text, {.header = false}).columns[0].numbers[0], 0);
  }
  for (const char* text :
       {"0,1\n1,3\n2,5\n3,7\n", "0,1\n1,2.72\n2,7.39\n3,20.1\n", "0,1\n1,0\n1,1\n0,0\n", "0\n800\n900\n1000\n"})
    EXPECT_EQ(read_text(text).rows(), 4U) << text;
}

TEST(TableEnds, AFileToPredictOnKeepsEveryRowThatCanBeAnswered) {
  const ReadOptions from_x = predicting_from({"x"});
  expect_tables({
      {"id,x\n#1,1\n#2,2\n3,3\n4,4\n5,5\n",
       "id: '#1' '#2' '3' '4' '5' | x: 1 2 3 4 5",
       {.text_columns = {"id"}, .numeric_inputs = {{"x"}}}},
      {"id,x\n# 1,1\nb,2\n% 3,\n", "id: '# 1' 'b' '% 3' | x: 1 2 _", from_x},
      {"case,x\nlow,10\nhigh,30\naverage,20\n", "case: 'low' 'high' 'average' | x: 10 30 20", from_x},
      {"case,x\nlow,10\nhigh,30\nnot known,\n", "case: 'low' 'high' 'not known' | x: 10 30 _", from_x},
      {"k,x\na,1\nb,2\nc,4\n,7\n", "k: 'a' 'b' 'c' _ | x: 1 2 4 7", from_x},
      {"k,n\nm,kg\nb,1\nc,2\n", "k: 'm' 'b' 'c' | n: 'kg' '1' '2'", predicting_from({})},
  });
  EXPECT_EQ(read_text("name,x,size\nAnn,,m\nBo,2,40\nCy,3,42\n", from_x).lines, (std::vector<std::size_t>{2, 3, 4}));
  EXPECT_EQ(read_text("#1,1\n#2,2\n3,3\n4,4\n", predicting_from({"c2"})).rows(), 4U);
  EXPECT_EQ(read_text("Ann,1\n2,2\n3,3\n", {.columns = {"id", "x"}, .numeric_inputs = {{"x"}}}).rows(), 3U);
}

TEST(TableEnds, AFileToPredictOnLosesOnlyWhatCannotBeARow) {
  for (const char* text : {"x,y\nm,s\n1.5,2\n#9,9\n# a pause\n-3,4.25\nTotal,6.25\n*** end ***\n",
                           "A title\n| x | y |\n|---|---|\n| 1.5 | 2 |\n| -3 | 4.25 |\n"}) {
    expect_tables({{text, clean, predicting_from({"x"})}});
  }
  expect_tables({{"a,b\n1.5,2\n-3,4.25\n", clean, {.columns = {"x", "y"}, .numeric_inputs = {{"x"}}}}});
}

}  // namespace
}  // namespace kernfit::testing
