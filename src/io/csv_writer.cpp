// Tables as delimited text.
#include "io/csv_writer.hpp"

#include <algorithm>
#include <cmath>

#include "core/atomic_file.hpp"
#include "core/text.hpp"
#include "io/columns.hpp"

namespace kernfit {
namespace {

// A spreadsheet runs a cell that starts with one of these signs, unless it is a plain number or signs alone.
bool looks_like_formula(std::string_view text) {
  if (text.starts_with('\t') || text.starts_with('\r')) return true;
  text = trim(text);
  if (text.find_first_of("=+-@") != 0) return false;
  if (text.front() == '=' || text.front() == '@') return text.size() > 1;
  const bool is_number = text_number(text) || text.find_first_not_of("0123456789.,%", 1) == std::string_view::npos;
  return !is_number && text.find_first_not_of("+-") != std::string_view::npos;
}

std::string text_cell(std::string_view text, char delimiter) {
  std::string cell = (looks_like_formula(text) ? "'" : "") + std::string(text);
  // A spreadsheet may split at any of the usual separators, and so start a cell in the middle of this one.
  const bool needs_quotes = cell.find_first_of(std::string(",;\t\"\r\n") + delimiter) != std::string::npos ||
                            trim(cell).size() != cell.size() || cell.starts_with('#');
  if (!needs_quotes) return cell;
  std::string quoted = "\"";
  for (const char letter : cell) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

}  // namespace

std::string io::header_line(const std::vector<std::string>& names, char delimiter) {
  std::string line;
  for (const std::string& name : names) line += text_cell(name, delimiter) + delimiter;
  if (!line.empty()) line.pop_back();
  return line + '\n';
}

void write_table(const Table& table, const std::filesystem::path& path, char delimiter) {
  constexpr std::size_t flush_bytes = 1 << 20;
  io::check_shape(table);
  AtomicFile file(path);
  std::vector<std::string> names;
  std::vector<std::vector<std::string>> label_cells;
  for (const Column& column : table.columns) {
    names.push_back(column.name);
    auto& cells = label_cells.emplace_back();
    for (const std::string& label : column.labels) cells.push_back(text_cell(label, delimiter));
  }
  std::string text = io::header_line(names, delimiter);

  for (std::size_t row = 0; row < table.rows(); ++row) {
    for (std::size_t index = 0; index < table.columns.size(); ++index) {
      const Column& column = table.columns[index];
      if (index > 0) text += delimiter;
      if (!column.is_missing(row)) {
        text += column.is_text ? label_cells[index][column.codes[row]] : number_text(column.numbers[row]);
      } else if (table.columns.size() == 1) {
        text += "\"\"";  // An empty line would be passed over.
      }
    }
    text += '\n';
    if (text.size() < flush_bytes) continue;
    file.write(text);
    text.clear();
  }
  file.write(text);
  file.commit();
}

}  // namespace kernfit
