// The table reader gives doubles, which lose digits past 2^53. So whole numbers are read again, from their spelling.
#include "linalg/text_matrix.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "core/dtype.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "io/columns.hpp"
#include "io/parse_table.hpp"
#include "io/workbook/workbook.hpp"
#include "kernfit/error.hpp"

namespace kernfit::linalg {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

// What a cell is, exactly, if it is a whole number between -2^64 and 2^64.
struct Whole {
  // `value` is the reader's double for `text`. Signs and marks that group digits are passed over.
  Whole(std::string_view text, double value, char decimal_mark) : is_negative(value < 0) {
    const std::size_t exponent_at = text.find_first_of("eE");
    const std::size_t mark_at = text.find(decimal_mark);
    is_plain = exponent_at == std::string_view::npos && mark_at == std::string_view::npos;
    std::string digits = "0";
    const double exponent =
        exponent_at == std::string_view::npos ? 0 : text_number(trim(text.substr(exponent_at + 1))).value_or(0);
    auto shift = static_cast<int>(std::clamp(exponent, -1e6, 1e6));
    for (std::size_t at = 0; at < std::min(exponent_at, text.size()); ++at) {
      if (is_digit(text[at])) digits += text[at];
      if (is_digit(text[at]) && at > mark_at) --shift;
    }
    // The reader knows the digits of other scripts too.
    if (digits.size() == 1 && std::abs(value) < 0x1p53) digits = formatted("{:.0f}", std::abs(value));
    for (; shift < 0 && digits.size() > 1 && digits.back() == '0'; ++shift) digits.pop_back();
    digits.append(std::clamp(shift, 0, 21), '0');
    const bool is_in_range = std::from_chars(digits.data(), digits.data() + digits.size(), size).ec == std::errc();
    is_valid = is_in_range && (shift >= 0 || size == 0) && static_cast<double>(size) == std::abs(value);
  }

  template <class T>
  bool fits() const {
    const auto most = static_cast<std::uint64_t>(std::numeric_limits<T>::max());
    return is_valid && (is_negative ? std::is_signed_v<T> && size - 1 <= most : size <= most);
  }

  std::uint64_t size = 0;
  bool is_negative;
  // Written without a decimal mark or an exponent.
  bool is_plain = false;
  bool is_valid = false;
};

class TextMatrix {
 public:
  TextMatrix(const std::string& bytes, const std::string& source, ReadOptions options)
      : table_(io::parse_table(bytes, source, options)) {
    options.verbatim_columns.clear();
    bool is_whole = true;
    for (const Column& column : table_.columns) {
      if (column.is_row_index) continue;
      check_column(column);
      columns_.push_back(&column);
      options.verbatim_columns.push_back(column.name);
      is_whole &= std::ranges::all_of(column.numbers, [](double value) { return value == std::floor(value); });
    }
    if (is_whole) spellings_ = io::parse_table(bytes, source, options).verbatim;
    if (!options.delimiter && !io::is_workbook(bytes) && bytes.find(",0") != std::string::npos) check_commas();
    if (columns_.size() < table_.columns.size()) note("the first row and column are taken as labels.");
    if (columns_.size() == table_.columns.size() && !options.header && options.columns.empty()) check_first_row();
  }

  DType likely_type() const {
    bool is_plain = !spellings_.empty();
    bool fits_signed = true;
    bool fits_unsigned = true;
    for (std::size_t column = 0; column < spellings_.size(); ++column) {
      for (std::size_t row = 0; row < table_.rows() && is_plain; ++row) {
        const Whole whole = whole_at(row, column);
        is_plain = whole.is_plain && std::isfinite(columns_[column]->numbers[row]);
        fits_signed &= whole.fits<std::int64_t>();
        fits_unsigned &= whole.fits<std::uint64_t>();
      }
    }
    if (is_plain && !fits_signed && !fits_unsigned) {
      throw InputError(table_.source +
                       ": no 64-bit type holds all of its whole numbers. To round them, give --dtype float64.");
    }
    return !is_plain ? DType::float64 : fits_signed ? DType::int64 : DType::uint64;
  }

  ArrayFile as(DType type) const {
    ArrayFile file{Array(type, {static_cast<std::int64_t>(table_.rows()), std::ssize(columns_)}), table_.notes};
    with_type(type, [&]<class T> {
      auto* element = static_cast<T*>(file.array.view().data);
      for (std::size_t row = 0; row < table_.rows(); ++row) {
        for (std::size_t column = 0; column < columns_.size(); ++column) *element++ = cell<T>(row, column);
      }
    });
    return file;
  }

 private:
  void note(const std::string& text) { table_.notes.push_back(table_.source + ": " + text); }
  const std::string& spelling(std::size_t row, std::size_t column) const {
    return spellings_[column].labels[spellings_[column].codes[row]];
  }
  Whole whole_at(std::size_t row, std::size_t column) const {
    return {spelling(row, column), columns_[column]->numbers[row], table_.conventions.decimal.value_or('.')};
  }

  void check_column(const Column& column) const {
    // The rest of the message is for training.
    if (!column.fault.empty()) throw InputError(column.fault.substr(0, column.fault.rfind(" (To train")));
    if (column.is_text) io::numeric_column(table_, column, "part of a matrix");  // Throws, naming the cell.
    if (column.is_date) throw InputError(io::cell_place(table_, column, 0) + ": a matrix cannot hold dates.");
    const auto gap = std::ranges::find_if(column.numbers, [](double value) { return std::isnan(value); });
    if (gap == column.numbers.end()) return;
    if (table_.columns.size() == 1 && table_.conventions.decimal == ',') {
      throw InputError(table_.source +
                       " was read as one column with decimal commas, which has a gap. If commas separate "
                       "its cells, give --delimiter comma.");
    }
    throw InputError(
        io::cell_place(table_, column, gap - column.numbers.begin()) +
        ": a value is missing. Fill it in, or remove the line if it is blank. To multiply NaNs, use .npy.");
  }

  // In 1,000 and 1,05 the zero shows that the comma is part of a number, unless the first column is padded too.
  void check_commas() const {
    const auto is_padded = [](const std::string& label) {
      return label.size() > 1 && label[0] == '0' && std::ranges::all_of(label, is_digit);
    };
    for (std::size_t column = 0; column < spellings_.size(); ++column) {
      const auto padded = std::ranges::find_if(spellings_[column].labels, is_padded);
      if (padded == spellings_[column].labels.end()) continue;
      if (column == 0) return;
      throw InputError(
          formatted("{}: the comma before {} may be part of a number. If it separates cells, give --delimiter comma. "
                    "Otherwise give --decimal , or take out the commas between thousands.",
                    table_.source, in_quotes(*padded)));
    }
  }

  // A matrix seldom has a header, and a row lost to one would change the product.
  void check_first_row() {
    if (table_.conventions.unnamed_columns == 0) {
      const auto numeric = std::ranges::find_if(columns_, [](const Column* column) {
        return column->name.find_first_of("0123456789+-.") == 0 || io::truth_value(column->name);
      });
      if (numeric == columns_.end())
        return note("its columns are named " + in_quotes(columns_[0]->name) + (columns_.size() > 1 ? ", ..." : "."));
      throw InputError(
          formatted("{}: the first row is not all numbers, but {} is no name. Mend the row, or give --header yes.",
                    table_.source, in_quotes((*numeric)->name)));
    }
    bool is_numbering = table_.rows() > 1;
    for (std::size_t column = 0; column < columns_.size(); ++column)
      is_numbering &= columns_[column]->numbers[0] == static_cast<double>(column);
    if (is_numbering && columns_[0]->numbers[1] != 0 &&
        columns_[0]->numbers[1] != static_cast<double>(columns_.size())) {
      note("the first row counts from 0, and is taken as data. If pandas wrote it as a header, give --header yes.");
    }
  }

  template <class T>
  T cell(std::size_t row, std::size_t column) const {
    const double value = columns_[column]->numbers[row];
    if constexpr (std::is_floating_point_v<T>) {
      if (std::isinf(value) || !std::isinf(static_cast<T>(value))) return static_cast<T>(value);
    } else if (!spellings_.empty()) {
      const Whole whole = whole_at(row, column);
      if (whole.fits<T>()) return static_cast<T>(whole.is_negative ? 0 - whole.size : whole.size);
    } else if (value == std::floor(value)) {
      return 0;  // Without spellings some cell has a fraction, and that is the one to name.
    }
    throw InputError(formatted(
        "{}: {} cannot be held exactly as {}. Choose another --dtype.", io::cell_place(table_, *columns_[column], row),
        in_quotes(spellings_.empty() ? number_text(value) : spelling(row, column)), name_of(dtype_of<T>)));
  }

  Table table_;
  std::vector<const Column*> columns_;
  // For each of `columns_`, or none if some value is not whole.
  std::vector<Column> spellings_;
};

}  // namespace

ArrayFile parse_text_matrix(const std::string& bytes, const std::string& source, std::optional<DType> type,
                            const ReadOptions& options) {
  const TextMatrix text(bytes, source, options);
  return text.as(type ? *type : text.likely_type());
}

}  // namespace kernfit::linalg
