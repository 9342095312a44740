#include "io/raw_columns.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "core/text.hpp"
#include "io/encoding.hpp"
#include "io/pieces.hpp"
#include "io/row_reader.hpp"
#include "runtime/long_vector.hpp"
#include "runtime/threads.hpp"

namespace kernfit::io {
namespace {

using State = RawColumn::State;

void reserve(RawTable& table, std::size_t rows) {
  reserve_in_huge_pages(table.lines, rows);
  for (RawColumn& column : table.columns) {
    if (column.state == State::plain) reserve_in_huge_pages(column.numbers, rows);
  }
}

struct Piece {
  std::string text;
  RawTable rows;
  std::size_t lines = 0;

  // The columns keep their memory from one piece to the next, and take up the states that they now have in the whole.
  void begin(const RawTable& whole) {
    rows = {.columns = std::move(rows.columns)};
    rows.columns.resize(whole.columns.size());
    for (std::size_t at = 0; at < rows.columns.size(); ++at) {
      RawColumn& column = rows.columns[at];
      const RawColumn& so_far = whole.columns[at];
      column = {.state = so_far.state, .numbers = std::move(column.numbers), .spellings = so_far.spellings};
      column.numbers.clear();
    }
  }
};

void append(RawColumn& whole, const RawColumn& part) {
  if (whole.state == State::plain && part.state != State::plain) whole.leave_numbers();
  if (whole.state == State::labelled && part.state != State::labelled) whole.state = State::deferred;
  if (whole.state == State::plain) {
    whole.numbers.insert(whole.numbers.end(), part.numbers.begin(), part.numbers.end());
    whole.spellings.add(part.spellings);
  } else if (whole.state == State::labelled) {
    std::vector<std::int32_t> codes(part.labels.size());
    for (std::size_t code = 0; code < codes.size(); ++code) codes[code] = whole.labels.code_of(part.labels[code]);
    for (const std::int32_t code : part.codes) whole.codes.push_back(codes[code]);
  }
}

// Returns the line after the piece.
std::size_t append_lines(RawTable& whole, const Piece& piece, std::size_t line, bool is_last) {
  const RawTable& part = piece.rows;
  if (is_last ? part.last_rows.size() < RawTable::last_rows_kept : part.ends_in_gap) throw NeedsWholeText();
  for (const std::size_t own : part.lines) whole.lines.push_back(line + own - 1);
  for (const auto kind : {&RawTable::empty_rows, &RawTable::comments, &RawTable::headers}) {
    if ((part.*kind).any()) (whole.*kind).add(line + (part.*kind).first - 1, (part.*kind).rows);
  }
  if (is_last) whole.last_rows = part.last_rows;
  return line + piece.lines;
}

// Threads parse a wave of pieces side by side, then each adds some columns of them to the table.
void read_pieces(const Layout& layout, char decimal, std::string_view source, RawTable& table) {
  const Pieces& file = *layout.pieces;
  std::vector<Piece> wave(std::min<std::size_t>(4 * layout.threads, file.count() / 8 + 1));
  std::size_t line = layout.body_line;
  // The first piece goes alone, to show which columns are text and how many rows to expect.
  for (std::size_t first = 0, size = 1; size > 0; first += size, size = std::min(wave.size(), file.count() - first)) {
    parallel_for(layout.threads, size, [&](std::size_t at, int) {
      wave[at].begin(table);
      file.read(first + at, wave[at].text);
      wave[at].lines = read_rows(layout, wave[at].text, 1, decimal, source, wave[at].rows) - 1;
    });
    if (first == 0) reserve(table, wave[0].rows.lines.size() * (file.count() + 1) * 9 / 8);
    parallel_for(layout.threads, layout.width + 1, [&](std::size_t job, int) {
      for (std::size_t at = 0; at < size; ++at) {
        if (job == 0) line = append_lines(table, wave[at], line, first + at + 1 == file.count());
        if (job > 0) append(table.columns[job - 1], wave[at].rows.columns[job - 1]);
      }
    });
  }
  // iconv is slower than the reading of numbers, which are ASCII, so it is given just the other cells.
  for (const RawColumn& column : table.columns) decode_text(column.labels.letters(), "UTF-8", source);
}

RawTable read_once(const Layout& layout, char decimal, const std::vector<State>& states, std::string_view source) {
  RawTable table;
  for (const State state : states) table.columns.push_back({state});
  if (layout.pieces != nullptr) {
    read_pieces(layout, decimal, source, table);
  } else {
    reserve(table, std::min(count_line_ends(layout.body), layout.body.size() / layout.least_width) + 1);
    read_rows(layout, layout.body, layout.body_line, decimal, source, table);
  }
  return table;
}

}  // namespace

std::vector<std::string> RawTable::notes(std::string_view source) const {
  std::vector<std::string> list;
  const auto add = [&](const Tally& kind, std::string_view verb, std::string_view noun, std::string_view how) {
    if (kind.any())
      list.push_back(formatted("{}: {} {}{}, from line {}.", source, verb, count_of(kind.rows, noun), how, kind.first));
  };
  if (columns.size() == 1) add(empty_rows, "read", "empty line", " as missing");
  if (columns.size() > 1) add(empty_rows, "passed over", "empty row", "");
  add(comments, "passed over", "comment", " among the rows");
  add(headers, "passed over", "repeat", " of the header");
  return list;
}

RawTable read_raw_columns(const Layout& layout, char decimal, const std::vector<bool>& as_text, State others,
                          std::string_view source) {
  std::vector<State> states(layout.width);
  std::ranges::transform(as_text, states.begin(), [&](bool is_text) { return is_text ? State::labelled : others; });
  RawTable table = read_once(layout, decimal, states, source);
  if (others == State::deferred || std::ranges::count(table.columns, State::deferred, &RawColumn::state) == 0)
    return table;

  std::ranges::transform(table.columns, states.begin(), [](const RawColumn& column) {
    return column.state == State::deferred ? State::labelled : State::deferred;
  });
  RawTable again = read_once(layout, decimal, states, source);
  // The file has changed between the passes.
  if (again.lines != table.lines) throw NeedsWholeText();
  for (std::size_t at = 0; at < layout.width; ++at) {
    if (states[at] == State::labelled) table.columns[at] = std::move(again.columns[at]);
  }
  return table;
}

}  // namespace kernfit::io
