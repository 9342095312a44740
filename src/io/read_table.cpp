#include <algorithm>
#include <cctype>
#include <set>
#include <utility>

#include "core/format.hpp"
#include "core/text.hpp"
#include "core/unicode.hpp"
#include "io/column_names.hpp"
#include "io/columns.hpp"
#include "io/delimited.hpp"
#include "io/encoding.hpp"
#include "io/foreign_formats.hpp"
#include "io/input_bytes.hpp"
#include "io/limits.hpp"
#include "io/npy.hpp"
#include "io/parse_table.hpp"
#include "io/workbook/workbook.hpp"
#include "kernfit/error.hpp"
#include "kernfit/table.hpp"

namespace kernfit {
namespace {

void check(const ReadOptions& options) {
  if (options.decimal && *options.decimal != '.' && *options.decimal != ',') {
    throw OptionError(R"(--decimal must be "." or ",".)");
  }
  if (options.delimiter) {
    const auto delimiter = static_cast<unsigned char>(*options.delimiter);
    constexpr std::string_view part_of_cells = "\r\n\".+-";
    if (delimiter == 0 || delimiter >= 0x80 || std::isalnum(delimiter) != 0 ||
        part_of_cells.find(*options.delimiter) != std::string_view::npos) {
      throw OptionError(R"(--delimiter must be a character that no number holds, such as ",", ";", "|" or a tab.)");
    }
  }
  std::set<std::string_view> names;
  for (const std::string& name : options.columns) {
    if (trim(name).empty()) throw OptionError("--columns holds an empty name. Give every column one.");
    if (!names.insert(trim(name)).second) {
      throw OptionError(formatted("--columns holds {} twice. Give every column its own name.", in_quotes(name)));
    }
  }
}

void fill_from_array(const io::NpyArray& array, const ReadOptions& options, Table& table) {
  if (array.shape.empty() || array.shape.size() > 2) {
    throw InputError(formatted("{} has {}, but a table has one or two. Reshape it to rows by columns.", table.source,
                               count_of(array.shape.size(), "dimension")));
  }
  if (array.size() == 0) throw InputError(formatted("{} holds an empty array.", table.source));
  const std::size_t rows = array.shape[0];
  const std::size_t width = array.size() / rows;
  io::check_width(width, table.source);
  const std::vector<std::string> names = io::column_names({}, width, width, options, table);
  for (const std::string& name : names) table.columns.push_back(Column::of_numbers(name, std::vector<double>(rows)));

  // A block of rows stays in the cache while each column takes its share.
  constexpr std::size_t block = 256;
  const std::size_t row_step = array.stride(0);
  const std::size_t column_step = array.stride(1);
  for (std::size_t row = 0; row < rows; row += block) {
    for (std::size_t i = 0; i < width; ++i) {
      array.copy_as_doubles(row * row_step + i * column_step, row_step,
                            std::span(table.columns[i].numbers).subspan(row, std::min(block, rows - row)));
    }
  }
  for (Column& column : table.columns) io::mark_gaps(column, table.conventions.na);
  for (const std::size_t place : io::NameIndex(names).places_of(options.text_columns))
    table.columns[place] = io::as_text(table.columns[place]);
  if (options.columns.empty()) table.conventions.unnamed_columns = width;
}

void check_line_lengths(std::string_view text, const std::string& source) {
  for (std::size_t start = 0; text.size() - start > io::most_line_bytes;) {
    const std::size_t next = text.rfind('\n', start + io::most_line_bytes) + 1;
    if (next <= start) {
      throw InputError(formatted("{}, line {} is longer than the {} MiB that a line may have. Is it a table?", source,
                                 1 + io::count_line_ends(text.substr(0, start)), io::most_line_bytes >> 20));
    }
    start = next;
  }
}

Table empty_table(const std::string& source, const ReadOptions& options) {
  Table table{.source = source,
              .conventions = {.na_is_text = options.na_is_text || options.like.na_is_text, .na = options.like.na}};
  for (const std::string& mark : options.na) table.conventions.na.push_back(valid_utf8(trim(mark)));
  return table;
}

// Nothing if the file is small, or unusual in any way. Its whole text then gives the table, or the right message.
std::optional<Table> read_in_pieces(const std::filesystem::path& path, const ReadOptions& options) try {
  std::optional<io::Pieces> pieces = io::Pieces::open(path);
  if (!pieces || lower_case(options.encoding) != "utf-8" || options.skip_footer > 0U) return std::nullopt;
  const std::string head = io::decode_text(pieces->head(), options.encoding, "");
  if (io::count_line_ends(head) != io::count_line_ends(pieces->head())) return std::nullopt;
  Table table = empty_table(io::source_name(path), options);
  io::refuse_other_text(head, table.source);
  io::read_delimited(head, options, table, &*pieces);
  return table;
} catch (const io::NeedsWholeText&) {
  return std::nullopt;
} catch (const InputError&) {
  return std::nullopt;
}

}  // namespace

Table read_table(const std::filesystem::path& path, const ReadOptions& options) {
  check(options);  // Before waiting on a pipe.
  if (std::optional<Table> table = read_in_pieces(path, options)) return std::move(*table);
  return io::parse_table(io::read_bytes(path), io::source_name(path), options);
}

Table io::parse_table(std::string bytes, const std::string& source, const ReadOptions& options) {
  check(options);
  Table table = empty_table(source, options);
  if (io::is_npy(bytes)) {
    fill_from_array(io::parse_npy(bytes, table.source), options, table);
    return table;
  }
  if (io::is_workbook(bytes)) {
    io::read_workbook(bytes, options, table);
    return table;
  }
  io::refuse_binary_formats(bytes, table.source);
  const std::string text = io::decode_text(std::exchange(bytes, {}), options.encoding, table.source, name_an_encoding);
  io::refuse_other_text(text, table.source);
  check_line_lengths(text, table.source);
  io::read_delimited(text, options, table);
  return table;
}

}  // namespace kernfit
