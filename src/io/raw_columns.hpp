// The pass over every row: plain numbers are parsed on the way, and all other cells are only numbered.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "io/label_set.hpp"
#include "io/layout.hpp"

namespace kernfit::io {

// Keeps `Column::spellings` as the values go by.
class Spellings {
 public:
  bool has_too_many() const { return too_many_; }

  bool wants(double value) const {
    return !too_many_ && !std::isnan(value) &&
           (seen_.empty() || (seen_[0].first != value && seen_.back().first != value));
  }

  void add(double value, std::string_view text) {
    if (!wants(value)) return;
    too_many_ = seen_.size() == 2;
    seen_.emplace_back(value, text);
    if (too_many_) seen_.clear();
  }

  void add(const Spellings& later) {
    if (later.too_many_) *this = later;
    for (const auto& [value, text] : later.seen_) add(value, text);
  }

  const std::vector<std::pair<double, std::string>>& list() const { return seen_; }

 private:
  bool too_many_ = false;
  std::vector<std::pair<double, std::string>> seen_;
};

struct RawColumn {
  // Plain: every cell is a number as programs write it, or missing, and is in `numbers`.
  // Labelled: each row has a code in `codes` for its text in `labels`.
  // Deferred: numbers came before the first other cell, so the text is collected in a second pass.
  enum class State { plain, labelled, deferred };

  State state = State::plain;
  std::vector<double> numbers;
  Spellings spellings;
  std::vector<std::int32_t> codes;
  LabelSet labels;

  void leave_numbers() {
    state = numbers.empty() ? State::labelled : State::deferred;
    numbers = std::vector<double>();
  }
};

// Counts the rows of one kind, and keeps the line or the label's code of the first.
struct Tally {
  std::size_t entries = 0;
  std::size_t rows = 0;
  std::size_t first = 0;

  void add(std::size_t place, std::size_t count = 1) {
    if (entries++ == 0) first = place;
    rows += count;
  }
  bool any() const { return entries > 0; }
};

struct RawTable {
  static constexpr std::size_t last_rows_kept = 4;

  std::vector<RawColumn> columns;
  std::vector<std::size_t> lines;
  // The last few rows, where totals would stand.
  std::vector<std::string> last_rows;
  // The lines that were passed over.
  Tally empty_rows, comments, headers;
  // Empty rows after the last one are not counted.
  bool ends_in_gap = false;

  std::vector<std::string> notes(std::string_view source) const;
};

// Columns marked in `as_text` are labelled whatever they hold. The others are read if `others` is plain, and not if it
// is deferred. Throws InputError for a ragged row or an open quote.
RawTable read_raw_columns(const Layout& layout, char decimal, const std::vector<bool>& as_text, RawColumn::State others,
                          std::string_view source);

}  // namespace kernfit::io
