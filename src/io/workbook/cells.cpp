#include "io/workbook/cells.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <optional>

#include "core/format.hpp"
#include "core/text.hpp"
#include "io/delimiter.hpp"
#include "io/encoding.hpp"

namespace kernfit::io::xlsx {
namespace {

// The format's own limits.
constexpr std::size_t most_sheet_rows = 1 << 20;
constexpr std::size_t most_sheet_columns = 1 << 14;

std::optional<std::size_t> whole_number(std::string_view text, int base = 10) {
  std::size_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

// A character that XML cannot hold is written as _x000D_.
std::string unescaped(std::string text) {
  for (std::size_t at = 0; (at = text.find("_x", at)) != std::string::npos && at + 6 < text.size(); ++at) {
    const std::optional<std::size_t> code = whole_number(std::string_view(text).substr(at + 2, 4), 16);
    if (!code || text[at + 6] != '_' || !utf8proc_codepoint_valid(static_cast<int>(*code))) continue;
    std::array<utf8proc_uint8_t, 4> letter{};
    text.replace(at, 7, reinterpret_cast<const char*>(letter.data()),
                 utf8proc_encode_char(static_cast<int>(*code), letter.data()));
  }
  return text;
}

// From 1 for "A7". Past the last column, for too many letters.
std::size_t column_number(std::string_view address) {
  std::size_t number = 0;
  for (const char letter : address.substr(0, 4)) {
    if (letter < 'A' || letter > 'Z') break;
    number = number * 26 + (letter - 'A' + 1);
  }
  return number;
}

// A row and a column.
using Place = std::pair<std::size_t, std::size_t>;

Place place_of(std::string_view address) {
  const std::size_t digits = std::min(address.find_first_of("0123456789"), address.size());
  return {whole_number(address.substr(digits)).value_or(0), column_number(address)};
}

std::string address_of(std::size_t row, std::size_t column) {
  std::string letters;
  for (; column > 0; column = (column - 1) / 26) letters.insert(0, 1, static_cast<char>('A' + (column - 1) % 26));
  return letters + std::to_string(row);
}

std::string_view stored_value(const pugi::xml_node& cell) { return child_of(cell, "v").text().get(); }

class CellWriter {
 public:
  CellWriter(const Shared& shared, char decimal, const Archive& archive)
      : shared_(shared), decimal_(decimal), archive_(archive) {}

  SheetText write(const pugi::xml_node& sheet) {
    find_cells(child_of(sheet, "sheetData"));
    repeat_merged_labels(child_of(sheet, "mergeCells"));
    sheet_.is_prose = first_column_ == last_column_;
    std::size_t row = 1;
    std::size_t column = first_column_;
    std::size_t line = 1;
    std::size_t breaks_in_row = 0;
    const auto move_to = [&](std::size_t next_row, std::size_t next_column) {
      for (; row < next_row; ++row, column = first_column_) {
        sheet_.text.append(last_column_ - column, ',') += '\n';
        line += 1 + std::exchange(breaks_in_row, 0);
      }
      sheet_.text.append(next_column - column, ',');
      column = next_column;
    };
    for (const Cell& cell : cells_) {
      move_to(cell.row, cell.column);
      const bool lacks_result = is_uncomputed(cell.node);
      if (lacks_result) sheet_.uncomputed.push_back({address_of(row, column), line, column - first_column_});
      std::string text = lacks_result ? "#N/A" : text_of(cell);
      sheet_.is_prose = sheet_.is_prose && !lacks_result && !is_value(text);
      breaks_in_row += append(std::move(text));
      // One long shared string may stand in any number of cells.
      if (sheet_.text.size() > checked_size_) archive_.check_size(checked_size_ = sheet_.text.size() + (1 << 20));
    }
    if (!cells_.empty()) move_to(row + 1, first_column_);
    return std::move(sheet_);
  }

 private:
  struct Cell {
    pugi::xml_node node;
    // Both from 1.
    std::uint32_t row;
    std::uint32_t column;

    Place place() const { return {row, column}; }
  };

  // Cells that have only a style must not widen the table.
  void find_cells(const pugi::xml_node& rows) {
    std::size_t row = 0;
    for (const pugi::xml_node& cells : rows) {
      if (!is_named(cells, "row")) continue;
      // A row or a cell that does not say where it is follows the one before.
      row = whole_number(attribute_of(cells, "r")).value_or(row + 1);
      std::size_t column = 0;
      for (const pugi::xml_node& cell : cells) {
        if (!is_named(cell, "c")) continue;
        const std::string_view address = attribute_of(cell, "r");
        column = address.empty() ? column + 1 : column_number(address);
        if (!stored_value(cell).empty() || child_of(cell, "f") || child_of(cell, "is")) add(cell, row, column);
      }
    }
    if (cells_.empty()) return;
    if (!std::ranges::is_sorted(cells_, {}, &Cell::place)) std::ranges::sort(cells_, {}, &Cell::place);
    if (const auto twice = std::ranges::adjacent_find(cells_, {}, &Cell::place); twice != cells_.end())
      fail(*twice, "is there twice");
    archive_.check_size(cells_.back().row * (last_column_ - first_column_ + 1));
  }

  // Text that is merged down over rows labels each of them, and so does a number that leads them, as in pandas' index.
  // A number further right may be their mean, which must not count once for each.
  void repeat_merged_labels(const pugi::xml_node& ranges) {
    const auto next_from = [&](Place place) { return std::ranges::lower_bound(cells_, place, {}, &Cell::place); };
    std::map<Place, pugi::xml_node> repeats;
    std::size_t spanned = 0;
    for (const pugi::xml_node& range : ranges) {
      const std::vector<std::string> corners = split(attribute_of(range, "ref"), ':');
      if (corners.size() != 2) continue;
      const auto label = next_from(place_of(corners[0]));
      if (label == cells_.end() || label->place() != place_of(corners[0])) continue;
      const bool is_text = !is_uncomputed(label->node) && !is_value(text_of(*label));
      const std::size_t last_row = std::min<std::size_t>(place_of(corners[1]).first, cells_.back().row);
      if (last_row <= label->row) continue;
      spanned += last_row - label->row;
      archive_.check_size(spanned * sizeof(Cell));
      for (std::size_t row = label->row + 1; row <= last_row; ++row) {
        const Place place{row, label->column};
        const auto first = next_from({row, 0});
        const auto own = next_from(place);
        if (first->row == row && (is_text || first == own) && (own == cells_.end() || own->place() != place))
          repeats.emplace(place, label->node);
      }
    }
    if (!repeats.empty()) sheet_.first_repeat = std::apply(address_of, repeats.begin()->first);
    for (const auto& [place, node] : repeats) add(node, place.first, place.second);
    std::ranges::inplace_merge(cells_, cells_.end() - std::ssize(repeats), {}, &Cell::place);
  }

  void add(const pugi::xml_node& cell, std::size_t row, std::size_t column) {
    if (row == 0 || row > most_sheet_rows || column == 0 || column > most_sheet_columns)
      archive_.fail("a cell lies outside the sheet");
    cells_.push_back({cell, static_cast<std::uint32_t>(row), static_cast<std::uint32_t>(column)});
    first_column_ = std::min(first_column_, column);
    last_column_ = std::max(last_column_, column);
    has_results_ |= child_of(cell, "f") && !stored_value(cell).empty() && stored_value(cell) != "0";
  }

  // openpyxl stores no result for a formula, and XlsxWriter stores 0 for each.
  bool is_uncomputed(const pugi::xml_node& cell) const {
    if (!child_of(cell, "f") || child_of(cell, "is")) return false;
    if (stored_value(cell).empty()) return attribute_of(cell, "t") != "str" || !child_of(cell, "v");
    return shared_.asks_to_recalculate && !has_results_;
  }

  std::string text_of(const Cell& cell) {
    const std::string_view type = attribute_of(cell.node, "t");
    const std::string_view value = stored_value(cell.node);
    if (const pugi::xml_node own = child_of(cell.node, "is")) return string_of(own);
    if (type == "b") return value == "0" || value == "false" ? "FALSE" : "TRUE";
    if (type == "s") {
      const std::size_t index = whole_number(trim(value)).value_or(SIZE_MAX);
      if (index >= shared_.strings.size()) fail(cell, "names a text that is not there");
      return shared_.strings[index];
    }
    // A formula's text, an error or a date in ISO's form.
    if (!type.empty() && type != "n") return unescaped(std::string(value));
    return number_of(cell.node, trim(value));
  }

  std::string number_of(const pugi::xml_node& cell, std::string_view value) {
    const std::optional<double> number = text_number(value);
    // Scripts write NaN and INF, and whole numbers with more digits than a double has.
    if (!number || (value.size() > 15 && value.find_first_not_of("-0123456789") == std::string_view::npos))
      return std::string(value);
    const std::size_t style = whole_number(attribute_of(cell, "s")).value_or(0);
    const NumberFormat format = style < shared_.formats.size() ? shared_.formats[style] : NumberFormat();
    std::string text = format.text_of(*number, shared_.counts_from_1904);
    if (const std::size_t point = text.find('.'); point != std::string::npos) {
      text[point] = decimal_;
      sheet_.shows_decimal = true;
    }
    return text;
  }

  // Returns the number of line breaks in it.
  std::size_t append(std::string text) {
    if (text.find_first_of(",\"\r\n") == std::string::npos) {
      sheet_.text += text;
      return 0;
    }
    unify_line_ends(text);
    sheet_.text += '"';
    for (const char letter : text) sheet_.text.append(letter == '"' ? 2 : 1, letter);
    sheet_.text += '"';
    return count_line_ends(text);
  }

  [[noreturn]] void fail(const Cell& cell, std::string_view cause) const {
    archive_.fail(formatted("cell {} {}", address_of(cell.row, cell.column), cause));
  }

  const Shared& shared_;
  char decimal_;
  const Archive& archive_;
  std::vector<Cell> cells_;
  std::size_t first_column_ = most_sheet_columns;
  std::size_t last_column_ = 0;
  // Whether any formula has a result other than 0.
  bool has_results_ = false;
  std::size_t checked_size_ = 0;
  SheetText sheet_;
};

}  // namespace

std::string string_of(const pugi::xml_node& item) {
  std::string text;
  // Other children, such as the pronunciation of Japanese, are not shown in the cell.
  for (const pugi::xml_node& child : item) {
    if (is_named(child, "t")) text += child.text().get();
    if (is_named(child, "r")) text += child_of(child, "t").text().get();
  }
  return unescaped(std::move(text));
}

SheetText cells_as_text(const pugi::xml_node& sheet, const Shared& shared, char decimal, const Archive& archive) {
  return CellWriter(shared, decimal, archive).write(sheet);
}

}  // namespace kernfit::io::xlsx
