#include "io/delimiter.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "io/cell_dates.hpp"
#include "io/cell_numbers.hpp"

namespace kernfit::io {
namespace {

// How well a delimiter explains the sample.
struct Evidence {
  std::size_t rows_alike = 0;
  double share_of_values = 0;

  auto operator<=>(const Evidence&) const = default;
};

bool is_mixed(const Record& record) { return std::ranges::any_of(record.cells, is_value) && !is_all_values(record); }

Evidence weigh(std::string_view text, char delimiter) {
  const std::vector<Record> records = sample_records({text, 1, delimiter});
  const std::size_t width = usual_width(records);
  if (width == 1) return {};
  std::size_t alike = 0;
  std::size_t since_first = 0;
  std::size_t values = 0;
  bool is_last = false;
  for (const Record& record : records) {
    is_last = record.cells.size() == width;
    if (is_last) values += std::ranges::count_if(record.cells, is_value);
    alike += is_last ? 1 : 0;
    since_first += alike > 0 ? 1 : 0;
  }
  const bool splits_first = records.front().cells.size() > 1;
  const bool ends_in_values = is_last && alike > 1 && is_all_values(records.back());
  const bool splits_most = ends_in_values || (alike * 2 > since_first && (alike > 1 || values > 0));
  // Spaces also part the words of a single column of text.
  const bool is_text_column =
      values == 0 || (!splits_first && !records[1].follows_blank && is_mixed(records[1]) && !ends_in_values);
  if (delimiter == ' ' ? !splits_most || is_text_column : !splits_most && !splits_first) return {};
  // A title or a date splits at its spaces by chance, so spaces must do better than a mark by more than such a row.
  const double share = static_cast<double>(values) / static_cast<double>(alike * width);
  return {delimiter == ' ' && share < 0.5 ? (alike + 1) / 2 : alike, share};
}

// Whether each line below the name is one value, even though it may hold a comma or a space.
bool is_column_of_values(std::string_view text, std::optional<char> decimal) {
  const std::vector<Record> lines = sample_records({text, 1, no_delimiter});
  const auto is_one_value = [](const Record& line) {
    const std::string& cell = line.cells.front();
    const bool splits_in_numbers = resembles_number(cell) && cell.find(' ') != std::string::npos;
    return is_missing_number(cell) || (is_value(cell) && !splits_in_numbers);
  };
  const auto has_comma = [](const Record& line) { return line.text.find(',') != std::string_view::npos; };
  const auto first = std::ranges::find_if(lines, is_one_value);
  if (first == lines.end() || !std::all_of(first, lines.end(), is_one_value)) return false;
  const bool commas_below = std::any_of(first, lines.end(), has_comma);
  if (first == lines.begin()) return !commas_below || decimal == ',' || first->text.starts_with('"');

  const auto splits_at = [&](char delimiter) {
    return std::any_of(lines.begin(), first, [&](const Record& line) {
      return Cursor(line.text, 1, delimiter).take_record().cells.size() > 1;
    });
  };
  // "Mass, kg" is one name, but only above values that leave no doubt.
  const bool comma_in_name = !commas_below && first - lines.begin() == 1 && lines.size() > 2 &&
                             lines.front().text.find(", ") != std::string_view::npos;
  if (splits_at('\t') || splits_at(';') || (splits_at(',') && !comma_in_name)) return false;
  // Lines of several values above make these short rows.
  return std::none_of(lines.begin(), first,
                      [](const Record& line) { return is_all_values(Cursor(line.text, 1, ' ').take_record()); });
}

}  // namespace

bool is_value(std::string_view cell) { return parse_number(cell, '.') || parse_number(cell, ',') || parse_date(cell); }

bool is_all_values(const Record& record) { return std::ranges::all_of(record.cells, is_value); }

bool is_remark(std::string_view text) {
  if (text.starts_with('`')) return text.starts_with("```");
  return text.starts_with('#') && (text == "#" || text[1] == ' ' || text[1] == '\n' || text.starts_with("## "));
}

std::vector<Record> sample_records(Cursor cursor) {
  constexpr std::size_t most_records = 400;
  // Very wide rows say enough in a few lines.
  constexpr std::size_t least_records = 8;
  constexpr std::size_t most_bytes = std::size_t{1} << 17;

  std::vector<Record> records;
  std::size_t bytes = 0;
  bool follows_blank = false;
  while (!cursor.at_end() && records.size() < most_records && (bytes < most_bytes || records.size() < least_records)) {
    // At the top, "% yield" may be a name.
    const bool is_below_cells = !follows_blank && !records.empty() && records.back().cells.size() > 1;
    if (cursor.at_empty_row() || is_remark(cursor.rest()) || (is_below_cells && cursor.rest().starts_with("% "))) {
      follows_blank = true;
      cursor.skip_line();
      continue;
    }
    records.push_back(cursor.take_record());
    records.back().follows_blank = std::exchange(follows_blank, false);
    bytes += records.back().text.size();
  }
  return records;
}

std::size_t usual_width(std::span<const Record> records) {
  std::map<std::size_t, std::size_t> counts;
  std::size_t usual = 1;
  for (const Record& record : records) {
    const std::size_t width = record.cells.size();
    if (width == 1) continue;
    // A short table of numbers should outweigh a long preamble.
    counts[width] += is_all_values(record) ? 4 : 1;
    if (counts[width] >= counts[usual]) usual = width;
  }
  return usual;
}

char detect_delimiter(std::string_view text, std::optional<char> decimal) {
  if (is_column_of_values(text, decimal)) return no_delimiter;
  char best = no_delimiter;
  Evidence strongest;
  // A tie goes to the one that is rarer inside cells.
  for (const char delimiter : {'\t', ';', ',', '|', ' '}) {
    const Evidence evidence = weigh(text, delimiter);
    if (evidence > strongest) {
      strongest = evidence;
      best = delimiter;
    }
  }
  return best;
}

}  // namespace kernfit::io
