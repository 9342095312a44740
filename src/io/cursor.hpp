// Splitting delimited text into cells.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "io/limits.hpp"

namespace kernfit::io {

// The delimiter of a file that has one column.
constexpr char no_delimiter = '\n';

// A row of the file, copied out of it. Only the few rows that decide the layout are held this way.
struct Record {
  // The row as the file has it, without its line end.
  std::string_view text;
  std::size_t line = 0;
  std::vector<std::string> cells;
  bool follows_blank = false;

  // The number of cells up to the last that is not empty.
  std::size_t filled() const {
    return cells.rend() - std::ranges::find_if_not(cells.rbegin(), cells.rend(), &std::string::empty);
  }
};

// A position in text whose lines end in "\n". A delimiter of ' ' stands for any run of spaces and tabs.
class Cursor {
 public:
  Cursor(std::string_view text, std::size_t line, char delimiter)
      : at_(text.data()), end_(text.data() + text.size()), line_(line), delimiter_(delimiter) {}

  bool at_end() const { return at_ == end_; }
  std::size_t line() const { return line_; }
  std::string_view rest() const { return {at_, end_}; }
  // The line on which a quote opened that nothing properly closes, or 0. Its cell was taken as it stood.
  std::size_t broken_quote_line() const { return broken_quote_line_; }

  // The next cell, trimmed and unquoted. The view lasts until the next call.
  std::string_view take_cell() {
    skip_blanks();
    std::string_view cell;
    if (at_ != end_ && *at_ == '"' && take_quoted(cell)) return trimmed(cell);
    const char* start = at_;
    while (!ends_cell(at_)) ++at_;
    return trimmed({start, at_});
  }

  // Starts over on the text of one cell, and takes it.
  std::string_view as_cell(std::string_view text) {
    at_ = text.data();
    end_ = at_ + text.size();
    return text.find('"') == std::string_view::npos ? trimmed(text) : take_cell();
  }

  // After a cell: moves to the row's next cell, or returns false and moves to the next row.
  bool next_cell() {
    if (delimiter_ == ' ') skip_blanks();
    if (at_ == end_) return false;
    const bool ends_row = *at_ == '\n';
    line_ += ends_row ? 1 : 0;
    at_ += ends_row || delimiter_ != ' ' ? 1 : 0;
    return !ends_row;
  }

  void skip_blanks() {
    while (at_ != end_ && (*at_ == ' ' || (*at_ == '\t' && delimiter_ != '\t'))) ++at_;
  }

  void skip_line() {
    at_ = std::find(at_, end_, '\n');
    next_cell();
  }

  void skip_line_to(const char* next_line) {
    at_ = next_line;
    ++line_;
  }

  // Whether this line holds only blanks, delimiters and, if there are several columns, empty quotes.
  bool at_empty_row() const {
    for (const char* at = at_; at != end_ && *at != '\n'; ++at) {
      if (*at == '"' && delimiter_ != no_delimiter && at + 1 != end_ && at[1] == '"' && ends_cell(at + 2)) {
        ++at;
      } else if (*at != delimiter_ && *at != ' ' && *at != '\t') {
        return false;
      }
    }
    return true;
  }

  Record take_record() {
    Record record{.line = line_};
    const char* start = at_;
    do {
      // One too many is enough to be refused.
      const std::string_view cell = take_cell();
      if (record.cells.size() <= most_columns) record.cells.emplace_back(cell);
      record.text = {start, at_};
    } while (next_cell());
    return record;
  }

 private:
  static std::string_view trimmed(std::string_view cell) {
    constexpr std::string_view no_break_space = "\xC2\xA0";
    const auto is_blank = [](char letter) { return letter == ' ' || letter == '\t' || letter == '\n'; };
    while (!cell.empty() && (is_blank(cell.front()) || cell.starts_with(no_break_space))) {
      cell.remove_prefix(is_blank(cell.front()) ? 1 : no_break_space.size());
    }
    while (!cell.empty() && (is_blank(cell.back()) || cell.ends_with(no_break_space))) {
      cell.remove_suffix(is_blank(cell.back()) ? 1 : no_break_space.size());
    }
    return cell;
  }

  bool ends_cell(const char* at) const {
    return at == end_ || *at == delimiter_ || *at == '\n' || (delimiter_ == ' ' && *at == '\t');
  }

  // Fails, without moving, where the quotes do not enclose the whole cell, as in: "Big" Joe.
  bool take_quoted(std::string_view& cell) {
    const char* close = std::find(at_ + 1, end_, '"');
    bool has_doubled_quote = false;
    while (end_ - close > 1 && close[1] == '"') {
      has_doubled_quote = true;
      close = std::find(close + 2, end_, '"');
    }
    cell = {at_ + 1, close};
    const auto line_breaks = std::ranges::count(cell, '\n');
    const char* after = close == end_ ? end_ : close + 1;
    while (!ends_cell(after) && (*after == ' ' || *after == '\t')) ++after;
    if (close == end_ || !ends_cell(after)) {
      if ((close == end_ || line_breaks > 0) && broken_quote_line_ == 0) broken_quote_line_ = line_;
      return false;
    }
    at_ = after;
    line_ += line_breaks;
    if (has_doubled_quote) {
      unescaped_.clear();
      for (std::size_t i = 0; i < cell.size(); i += cell[i] == '"' ? 2 : 1) unescaped_ += cell[i];
      cell = unescaped_;
    }
    return true;
  }

  const char* at_;
  const char* end_;
  std::size_t line_;
  char delimiter_;
  std::size_t broken_quote_line_ = 0;
  std::string unescaped_;
};

}  // namespace kernfit::io
