#include "io/header.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>

#include "core/format.hpp"
#include "core/text.hpp"
#include "io/cell_numbers.hpp"
#include "io/delimiter.hpp"
#include "kernfit/error.hpp"

namespace kernfit::io {
namespace {

bool is_whole(std::string_view cell) { return !cell.empty() && cell.find_first_not_of("0123456789") == cell.npos; }

// The first of the record's numbers, if there are at least two and they count up by one.
std::optional<double> counts_up_from(const Record& record) {
  std::vector<double> numbers;
  for (const std::string& cell : record.cells) {
    if (!is_value(cell)) continue;
    numbers.push_back(is_whole(cell) ? text_number(cell).value_or(NAN) : NAN);
    if (numbers.back() != numbers.front() + static_cast<double>(numbers.size() - 1)) return std::nullopt;
  }
  return numbers.size() >= 2 ? std::optional(numbers.front()) : std::nullopt;
}

// The sample, judged as a table of one width.
class TopFinder {
 public:
  TopFinder(std::span<const Record> records, std::size_t width, char delimiter, const ReadOptions& options,
            std::string_view source)
      : records_(records), delimiter_(delimiter), options_(options), source_(source), top_{.width = width} {
    for (const Record& record : records) {
      if (record.cells.size() <= width) top_.least_width = std::max(top_.least_width, record.filled());
    }
    top_.least_width = std::max<std::size_t>(top_.least_width, 1);
    for (std::size_t i = 0; i < records.size(); ++i) {
      if (records[i].cells.size() >= top_.least_width && records[i].filled() <= width) rows_.push_back(i);
    }
    std::vector<Contents> columns(width);
    // Only the later rows count, since the earlier ones may be titles.
    for (const std::size_t row : std::span(rows_).subspan(rows_.size() / 2)) {
      for (std::size_t i = 0; i < records[row].filled(); ++i) columns[i].add(records[row].cells[i]);
    }
    for (const Contents& held : columns) top_.holds_values.push_back(held.values > 0 && held.values >= held.words);
    value_columns_ = std::ranges::count(top_.holds_values, true);
  }

  TableTop find() {
    std::optional<std::size_t> header;
    if (options_.header != false) header = value_columns_ > 0 ? header_above_values() : header_above_text();
    top_.first = header.value_or(first_row());
    top_.has_header = header.has_value();
    if (!header && options_.header != false) {
      top_.lacks_first_name = top_.first > 0 && names_all_but_first(top_.first - 1);
      const bool lacks_last_cell = !top_.lacks_first_name && top_.first > 0 && names_one_more(records_[top_.first - 1]);
      top_.has_header = top_.lacks_first_name || lacks_last_cell || options_.header == true || has_numbers_as_names();
      top_.first -= top_.lacks_first_name || lacks_last_cell ? 1 : 0;
      top_.width += lacks_last_cell ? 1 : 0;
    }
    if (header) count_subheadings();
    return top_;
  }

 private:
  struct Contents {
    std::size_t words = 0;
    std::size_t values = 0;

    void add(std::string_view cell) {
      words += is_word(cell) ? 1 : 0;
      values += is_word(cell) || is_missing_number(cell) ? 0 : 1;
    }
  };

  // What a record holds in the columns of values.
  Contents contents_of(std::size_t row) const {
    Contents held;
    for (std::size_t i = 0; i < std::min(records_[row].cells.size(), top_.width); ++i) {
      if (top_.holds_values[i]) held.add(records_[row].cells[i]);
    }
    return held;
  }

  // A spreadsheet pads a title with delimiters to the width of the table.
  bool is_padded_title(std::size_t row) const {
    return top_.least_width > 2 && records_[row].filled() == 1 && is_word(records_[row].cells.front());
  }

  std::size_t first_row() const {
    const auto row = std::ranges::find_if(rows_, [&](std::size_t i) { return !is_padded_title(i); });
    return row == rows_.end() || options_.skip ? rows_.front() : *row;
  }

  // Lines such as "Run,5" pass for data. They are details of an export if a full row of names follows them.
  std::size_t end_of_details() const {
    bool all_short = top_.least_width > 2;
    for (const std::size_t row : rows_) {
      const Record& record = records_[row];
      const Contents held = contents_of(row);
      const bool full = record.filled() >= top_.least_width;
      if (full && held.words == value_columns_) return all_short || record.follows_blank ? row : 0;
      if (!is_word(record.cells.front()) || (full && top_.least_width > 2)) break;
      all_short = all_short && record.filled() <= 2;
    }
    return 0;
  }

  // Distinct words make a good header; a title has few cells, and a row of group names has gaps or repeats.
  std::size_t merit_as_header(std::size_t row) const {
    const std::vector<std::string>& cells = records_[row].cells;
    std::set<std::string_view> seen;
    std::size_t merit = cells.front().empty() ? 2 : 0;
    for (const std::string& cell : cells) {
      if (cell.empty() || cell.ends_with(':') || is_rule(cell)) continue;
      merit += is_word(cell) && seen.insert(cell).second ? 2 : 1;
    }
    return merit;
  }

  // Whether `row` has a word above a column that is otherwise all values.
  bool has_lone_word(std::size_t row) const {
    for (std::size_t i = 0; i < top_.least_width; ++i) {
      const auto has_word = [&](std::size_t other) { return other > row && is_word(records_[other].cells[i]); };
      if (top_.holds_values[i] && is_word(records_[row].cells[i]) && std::ranges::count_if(rows_, has_word) < 2) {
        return true;
      }
    }
    return false;
  }

  std::optional<std::size_t> header_above_values() const {
    const std::size_t start = options_.skip ? 0 : end_of_details();
    std::optional<std::size_t> best;
    std::size_t best_merit = 0;
    bool gap = false;
    for (const std::size_t row : rows_) {
      gap = gap || records_[row].follows_blank || records_[row].filled() == 0;
      if (row < start || is_padded_title(row) || records_[row].filled() == 0) continue;
      const Contents held = contents_of(row);
      if (held.words == 0 && (held.values > 0 || best)) break;
      if (held.words == 0 || (held.values > 0 && !has_lone_word(row))) continue;
      if (options_.skip) return row == first_row() ? std::optional(row) : std::nullopt;
      const std::size_t merit = merit_as_header(row);
      if (merit > best_merit || (merit == best_merit && gap)) {
        best = row;
        best_merit = merit;
        gap = false;
      }
    }
    return best;
  }

  // Nothing sets names apart from a table of text, so the first row is taken for them unless something speaks against.
  std::optional<std::size_t> header_above_text() const {
    const std::size_t first = first_row();
    const std::vector<std::string>& cells = records_[first].cells;
    if (options_.header) return first;
    if (first > 0 && names_all_but_first(first - 1)) return std::nullopt;
    if (!options_.columns.empty() && lower_case(cells.front()) != lower_case(options_.columns.front())) {
      return std::nullopt;
    }
    for (std::size_t i = 0; i < top_.least_width; ++i) {
      const auto repeats = [&](std::size_t row) { return row > first && records_[row].cells[i] == cells[i]; };
      if (is_word(cells[i]) && std::ranges::any_of(rows_, repeats)) fail_unsure(first);
    }
    return first;
  }

  bool names_all_but_first(std::size_t header) const {
    const Record& names = records_[header];
    if (names.cells.size() + 1 != top_.width || std::ranges::none_of(names.cells, is_word)) return false;
    if (records_[header + 1].follows_blank) return false;
    std::set<std::string_view> row_names;
    bool quoted = names.text.starts_with('"');
    bool counting = true;
    for (const Record& record : records_.subspan(header + 1)) {
      const std::string& name = record.cells.front();
      if (!row_names.insert(name).second || !(is_whole(name) || is_word(name))) return false;
      quoted = quoted && record.text.starts_with('"');
      counting = counting && name == std::to_string(row_names.size() - (row_names.contains("0") ? 1 : 0));
    }
    // Without quotes, stray commas or a title look the same, so more is asked.
    const bool tabbed = delimiter_ == '\t' && is_word(*row_names.begin());
    return quoted || (row_names.size() >= 2 && top_.width > 2 && (counting || tabbed));
  }

  // Some programs leave out a last cell that is empty. "Mass, kg" is more likely one name than two.
  bool names_one_more(const Record& names) const {
    const std::size_t blanks = std::ranges::count_if(split(names.text, delimiter_),
                                                     [](const std::string& cell) { return cell.starts_with(' '); });
    return delimiter_ != ' ' && names.filled() == top_.width + 1 && std::ranges::all_of(names.cells, is_word) &&
           (blanks == 0 || blanks == top_.width) && !records_[top_.first].follows_blank;
  }

  // pandas names columns 0, 1, 2 when they have no names, and statistics offices name them by year.
  bool has_numbers_as_names() const {
    if (top_.first + 1 >= records_.size()) return false;
    const Record& first = records_[top_.first];
    const Record& second = records_[top_.first + 1];
    const std::optional<double> start = counts_up_from(first);
    if (first.cells.front().empty() && second.cells.front() == "0") {
      const bool index_follows = top_.first + 2 < records_.size() && records_[top_.first + 2].cells.front() == "1";
      if (index_follows || start == 0) return true;
    }
    if (start && counts_up_from(second)) return false;
    if (start >= 1900 && start <= 2100) fail_unsure(top_.first);
    if (start != 0 && first.cells != std::vector<std::string>{"0"}) return false;
    if (start && std::ranges::none_of(second.cells, is_whole)) fail_unsure(top_.first);
    for (std::size_t i = 0; i < top_.least_width; ++i) {
      if (is_unlike_its_column(i)) fail_unsure(top_.first);
    }
    return false;
  }

  // Whether the first row's whole number is written otherwise than those below it, or lies far under them all.
  bool is_unlike_its_column(std::size_t column) const {
    std::vector<double> values;
    std::set<bool> have_marks;
    for (const std::size_t row : rows_) {
      const std::string& cell = records_[row].cells[column];
      const std::optional<double> value = row > top_.first ? text_number(cell) : std::nullopt;
      if (value) values.push_back(*value);
      if (value && *value == std::floor(*value)) have_marks.insert(cell.ends_with(".0"));
    }
    if (have_marks == std::set{true}) return true;
    if (values.size() < 3 || top_.width == 1) return false;
    const auto [least, most] = std::ranges::minmax(values);
    const bool restarts =
        column == 0 && values[0] == 0 && std::ranges::adjacent_find(values, std::greater_equal()) == values.end();
    return restarts || least - static_cast<double>(column) > most - least;
  }

  void count_subheadings() {
    // The last record is data whatever it holds.
    for (std::size_t row = top_.first + 1; row + 1 < records_.size(); ++row, ++top_.subheadings) {
      const std::vector<std::string>& cells = records_[row].cells;
      if (std::ranges::any_of(cells, is_rule) &&
          std::ranges::all_of(cells, [](const std::string& cell) { return cell.empty() || is_rule(cell); })) {
        continue;
      }
      if (!is_all_words(row)) return;
      const std::size_t words = contents_of(row).words;
      std::size_t units = 0;
      for (std::size_t i = 0; i < std::min(cells.size(), top_.width); ++i) {
        units += top_.holds_values[i] && is_word(cells[i]) && is_unit(cells[i]) ? 1 : 0;
      }
      if (units * 2 > words || is_in_logger_heading(row)) continue;
      const bool names_too = words == value_columns_ && (value_columns_ > 1 || top_.width == 1);
      if (!names_too || records_[row].filled() > top_.width || !has_lone_word(row) || options_.header) return;
      if (options_.skip) continue;
      throw InputError(formatted(
          "{0}: lines {1} and {2} both look like the header. Give --skip {3} if it is line {1} and line {2} holds "
          "units, --skip {4} if it is line {2}, or --header yes if line {2} is data.",
          source_, records_[top_.first].line, records_[row].line, records_[top_.first].line - 1,
          records_[row].line - 1));
    }
  }

  bool is_all_words(std::size_t row) const { return contents_of(row).words > 0 && contents_of(row).values == 0; }

  // Below its units, a logger says how each column was sampled. Gaps or repeats show that this line is not the names.
  bool is_in_logger_heading(std::size_t row) const {
    std::size_t last = row;
    while (last + 1 < records_.size() && is_all_words(last + 1)) ++last;
    const std::vector<std::string>& cells = records_[last].cells;
    return last == top_.first + 2 && (std::set(cells.begin(), cells.end()).size() < cells.size() || cells[0].empty());
  }

  [[noreturn]] void fail_unsure(std::size_t row) const {
    throw InputError(formatted("{}, line {}: {} could be names or data. Give --header yes or --header no.", source_,
                               records_[row].line, in_quotes(records_[row].text)));
  }

  std::span<const Record> records_;
  char delimiter_;
  const ReadOptions& options_;
  std::string_view source_;
  TableTop top_;
  // The records that have the table's width.
  std::vector<std::size_t> rows_;
  std::size_t value_columns_ = 0;
};

// The first record above the table that is too much like a row to pass over as a title.
std::optional<std::size_t> stray_row(std::span<const Record> records, const TableTop& top, char delimiter) {
  const bool has_values = std::ranges::count(top.holds_values, true) > 0;
  const bool has_clear_header = top.has_header && (has_values || records[top.first].follows_blank);
  for (std::size_t i = 0; i < top.first; ++i) {
    const Record& record = records[i];
    const bool all_values = is_all_values(record);
    const auto is_alike = [&](const Record& other) {
      return other.filled() == record.filled() && std::ranges::any_of(other.cells, is_value);
    };
    // Details of an export come as a name and a value. Several wider rows are a table of their own.
    if (delimiter != ' ' && record.filled() > 2 && i + 3 <= top.first &&
        std::ranges::all_of(records.subspan(i, 3), is_alike))
      return i;
    const bool is_sentence = delimiter == ' ' && records[top.first].follows_blank;
    if (has_clear_header ? all_values && record.filled() > 1 : all_values || (record.filled() > 1 && !is_sentence)) {
      return i;
    }
  }
  return std::nullopt;
}

}  // namespace

bool is_unit(std::string_view cell) {
  static const std::vector<std::string> units = split(
      "% s ms us ns sec min h hr d day days yr year years m km cm mm um nm in ft g kg mg lb t l ml v mv a ma w kw j kj "
      "n kn pa kpa mpa hpa bar psi k c f hz khz mhz db ohm mol ppm rad deg degc rpm ev usd eur $ \u20AC unit units "
      "count counts volts amps degrees seconds minutes hours meters metres percent",
      ' ');
  const bool bracketed =
      (cell.starts_with('[') && cell.ends_with(']')) || (cell.starts_with('(') && cell.ends_with(')'));
  const bool compound = cell.size() <= 10 && (cell.find_first_of("/^") != cell.npos || cell.starts_with('\xC2'));
  return bracketed || compound || std::ranges::find(units, lower_case(cell)) != units.end();
}

bool is_rule(std::string_view cell) { return cell.size() >= 3 && cell.find_first_not_of("-=:+") == cell.npos; }
bool is_word(std::string_view cell) { return !is_value(cell) && !is_missing_number(cell) && !resembles_number(cell); }

TableTop find_top(std::span<const Record> records, char delimiter, const ReadOptions& options,
                  std::string_view source) {
  TableTop top = TopFinder(records, usual_width(records), delimiter, options, source).find();
  // Starting the table at such a row makes the reader report the first row that differs from it.
  while (const auto stray = stray_row(records, top, delimiter)) {
    records = records.first(*stray + 1);
    top = TopFinder(records, records.back().cells.size(), delimiter, options, source).find();
  }
  return top;
}

}  // namespace kernfit::io
