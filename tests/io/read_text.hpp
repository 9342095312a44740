// Reading a table from a string, and spelling one as a string, so that a test case fits on a line.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>

#include "core/format.hpp"
#include "core/text.hpp"
#include "kernfit/table.hpp"
#include "support/scratch.hpp"

namespace kernfit::testing {

inline Table read_text(std::string_view bytes, const ReadOptions& options = {}) {
  const Scratch scratch;
  return read_table(scratch.write("t.csv", bytes), options);
}

// As in "x: 1 _ 3 | kind: 'a' 'b' _", where _ is missing. Throws a column's fault.
inline std::string spelled(const Table& table) {
  std::string text;
  for (const Column& column : table.columns) {
    text += (text.empty() ? "" : " | ") + table.column(column.name).name + (column.is_row_index ? " (index):" : ":");
    for (std::size_t row = 0; row < column.size(); ++row) {
      if (column.is_missing(row)) {
        text += " _";
      } else {
        text += column.is_text ? formatted(" '{}'", column.labels[column.codes[row]])
                               : formatted(" {}", number_text(column.numbers[row]));
      }
    }
  }
  return text;
}

inline bool has_note(const Table& table, std::string_view part) {
  return std::ranges::any_of(table.notes, [&](const std::string& note) { return note.find(part) != note.npos; });
}

struct Case {
  std::string bytes;
  // The table as `spelled` gives it, or a part of the error's message.
  std::string expected;
  ReadOptions options = {};
};

inline void expect_tables(std::initializer_list<Case> cases) {
  for (const Case& one : cases) {
    SCOPED_TRACE(one.bytes.substr(0, 200));
    EXPECT_NO_THROW(EXPECT_EQ(spelled(read_text(one.bytes, one.options)), one.expected));
  }
}

inline void expect_errors(std::initializer_list<Case> cases) {
  for (const Case& one : cases) {
    EXPECT_TRUE(fails_with(one.expected, [&] { spelled(read_text(one.bytes, one.options)); }))
        << one.bytes.substr(0, 200);
  }
}

// Lines that hold 0, 1, 2, ..., each followed by `suffix`.
inline std::string counting_lines(int count, std::string_view suffix = "") {
  std::string text;
  for (int i = 0; i < count; ++i) text += std::to_string(i) + std::string(suffix) + "\n";
  return text;
}

}  // namespace kernfit::testing
