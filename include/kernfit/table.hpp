// Tables of numbers and text, and reading them from files.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace kernfit {

/// One column: numbers, or text held as a code for each row. Build one with `of_numbers` or `of_text`.
struct Column {
  static constexpr std::int32_t missing_code = -1;

  std::string name;
  bool is_text = false;
  /// A numeric column's values, NaN where missing. A date is seconds since 1970 (UTC). A text column that holds
  /// only "true" and "false", in any letter case, has them too, as 1 and 0.
  std::vector<double> numbers;
  /// A text column's values, as indices into `labels`, or `missing_code`.
  std::vector<std::int32_t> codes;
  /// A text column's distinct values, in order of appearance.
  std::vector<std::string> labels;
  /// How the file wrote each value of a numeric column that has at most two, so that a class such as "+1" is kept.
  std::vector<std::pair<double, std::string>> spellings;
  bool is_date = false;
  /// True for row numbers or row names that pandas or R wrote in a first column without a name.
  bool is_row_index = false;
  /// Why the column cannot be trusted (a mistyped number, an ambiguous date), or empty. It is thrown only when the
  /// column is used, so a fault in a column that plays no part stops nothing.
  std::string fault;
  /// The same, but thrown only when the labels are the classes to learn.
  std::string label_fault;

  static Column of_numbers(std::string name, std::vector<double> values);
  /// An empty string is a missing value.
  static Column of_text(std::string name, const std::vector<std::string>& values);

  std::size_t size() const { return is_text ? codes.size() : numbers.size(); }
  bool is_missing(std::size_t row) const;
};

/// The sign that a column's numbers are written with: "%" or a currency's.
struct ColumnUnit {
  std::string column;
  std::string sign;
  /// The size of its largest value.
  double largest = 0;
};

/// How a file writes what a shorter one of its kind might leave in doubt.
struct Conventions {
  /// Unset if the file does not show.
  std::optional<char> decimal;
  std::optional<bool> day_first;
  bool na_is_text = false;
  /// The number of columns, if they are known only by their place as c1, c2, ...; otherwise 0.
  std::size_t unnamed_columns = 0;
  std::vector<std::string> na;
  /// Columns of plain numbers have no entry. Unset for a stored model that does not say.
  std::optional<std::vector<ColumnUnit>> units = std::vector<ColumnUnit>();
};

/// Columns of one length, with distinct names.
struct Table {
  std::vector<Column> columns;
  /// What messages call the table: its file's name.
  std::string source = "the table";
  /// The line of the file on which each row starts, from 1. Empty when the rows have no lines.
  std::vector<std::size_t> lines;
  /// What the reader passed over or assumed, for the user to see.
  std::vector<std::string> notes;
  Conventions conventions;
  /// The cells of `ReadOptions::verbatim_columns`, as text.
  std::vector<Column> verbatim;

  std::size_t rows() const { return columns.empty() ? 0 : columns.front().size(); }
  /// The column of this name, or null. Without an exact match, the only name that differs in nothing but letter case
  /// and surrounding spaces matches. It makes no difference how an accent is encoded.
  const Column* find(std::string_view name) const;
  /// Like `find`, but throws InputError for a missing column (suggesting the nearest name) or a column's `fault`.
  const Column& column(std::string_view name) const;
};

/// Whatever is left unset is detected.
struct ReadOptions {
  /// A name that iconv knows, such as "windows-1252" or "utf-16".
  std::string encoding = "UTF-8";
  /// Lines to pass over at the top.
  std::optional<std::size_t> skip;
  /// Lines to pass over at the bottom, not counting blank ones at the very end. With 0, totals are read as data too.
  std::optional<std::size_t> skip_footer;
  /// Names for the columns. They replace a header's names; with neither, the names are c1, c2, ...
  std::vector<std::string> columns;
  /// A space stands for any run of blanks.
  std::optional<char> delimiter;
  /// '.' or ','.
  std::optional<char> decimal;
  std::optional<bool> header;
  /// Whether 01/02/2024 is in February.
  std::optional<bool> day_first;
  /// Makes "NA" a category among text, and not a missing value.
  bool na_is_text = false;
  /// More cells that mean a missing value. A number is written with a point, and matches by its value.
  std::vector<std::string> na;
  /// Columns to keep as the text that the file holds, even if it looks like numbers. Names match as in `Table::find`;
  /// those that the file lacks are passed over.
  std::vector<std::string> text_columns;
  /// Columns of delimited text to copy into `Table::verbatim` too, so that they can be written out unchanged.
  std::vector<std::string> verbatim_columns;
  /// For a file to predict on, the columns that must hold numbers. A row is then taken for a comment, units or a total
  /// only if one of them holds a word there.
  std::optional<std::vector<std::string>> numeric_inputs;
  /// Settles what this file leaves in doubt.
  Conventions like;
  /// The most that may share a large file. 0 is one for each core.
  int threads = 0;
  /// A workbook's sheet: its name, or its place from 1. Empty takes the only visible one with a table.
  std::string sheet;
};

/// Reads delimited text, an .xlsx workbook or a 1-D or 2-D .npy array. Any may be gzipped. "-" is standard input.
Table read_table(const std::filesystem::path& path, const ReadOptions& options = {});

/// Writes delimited text with a header, whole or not at all. "-" is standard output. Text that a spreadsheet would run
/// as a formula gets an apostrophe before it.
void write_table(const Table& table, const std::filesystem::path& path, char delimiter = ',');

}  // namespace kernfit
