// Arrays from .npy files and from text.
#include <charconv>
#include <cmath>

#include "core/format.hpp"
#include "core/text.hpp"
#include "io/columns.hpp"
#include "io/input_bytes.hpp"
#include "io/npy.hpp"
#include "io/parse_table.hpp"
#include "kernfit/error.hpp"
#include "linalg/views.hpp"

namespace kernfit {
namespace {

using Kind = io::NpyArray::Kind;

ArrayFile from_npy(const io::NpyArray& stored, const std::string& source) {
  const auto size = static_cast<int>(stored.item_size);
  if (stored.kind == Kind::real && size == 2)
    throw InputError(source + " holds float16. Save array.astype('float32').");
  const DType type =
      stored.kind == Kind::real
          ? (size == 4 ? DType::float32 : DType::float64)
          : static_cast<DType>(std::countr_zero(stored.item_size) + (stored.kind == Kind::signed_integer ? 0 : 4));
  ConstView view{std::span(stored.data).data(), type, {stored.shape.begin(), stored.shape.end()}};
  for (std::size_t axis = 0; axis < stored.shape.size(); ++axis)
    view.strides.push_back(static_cast<std::int64_t>(stored.stride(axis)));
  ArrayFile file{Array(view)};
  auto* const bytes = static_cast<char*>(file.array.view().data);
  for (std::size_t at = 0; stored.big_endian && at < stored.data.size(); at += size)
    std::reverse(bytes + at, bytes + at + size);
  if (stored.kind == Kind::boolean)
    file.notes.push_back(source + " holds booleans, which are taken as uint8 ones and zeros.");
  return file;
}

// A whole number from -2^64 to 2^64, not included.
struct Whole {
  bool is_valid = false;
  std::uint64_t size = 0;
  bool is_negative = false;

  template <class T>
  bool fits() const {
    const auto most = static_cast<std::uint64_t>(std::numeric_limits<T>::max());
    return is_valid && (is_negative && size > 0 ? std::is_signed_v<T> && size - 1 <= most : size <= most);
  }
};

Whole spelled_whole(std::string_view text) {
  text = trim(text);
  Whole whole{.is_negative = text.starts_with('-')};
  if (whole.is_negative || text.starts_with('+')) text.remove_prefix(1);
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), whole.size);
  whole.is_valid = error == std::errc() && end == text.data() + text.size();
  return whole;
}

// The table reader gives doubles, which lose digits past 2^53. So whole numbers are read again, from their spelling.
class TextMatrix {
 public:
  TextMatrix(const std::string& bytes, const std::string& source, ReadOptions options, bool may_be_whole)
      : table_(io::parse_table(bytes, source, options)) {
    for (const Column& column : table_.columns) {
      if (column.is_row_index) continue;
      check(column);
      columns_.push_back(&column);
      options.verbatim_columns.push_back(column.name);
      may_be_whole &= std::ranges::all_of(column.numbers, [](double value) { return value == std::floor(value); });
    }
    if (may_be_whole) spellings_ = io::parse_table(bytes, source, options).verbatim;
  }

  DType likely_type() const {
    bool fits_signed = !spellings_.empty();
    bool fits_unsigned = fits_signed;
    for (const Column& column : spellings_) {
      for (const std::string& label : column.labels) {
        const Whole whole = spelled_whole(label);
        fits_signed &= whole.fits<std::int64_t>();
        fits_unsigned &= whole.fits<std::uint64_t>();
      }
    }
    return fits_signed ? DType::int64 : fits_unsigned ? DType::uint64 : DType::float64;
  }

  ArrayFile as(DType type) const {
    ArrayFile file{Array(type, {static_cast<std::int64_t>(table_.rows()), std::ssize(columns_)}), table_.notes};
    if (columns_.size() < table_.columns.size())
      file.notes.push_back(table_.source + ": the first column is taken as row labels.");
    if (table_.conventions.unnamed_columns == 0)
      file.notes.push_back(table_.source + ": the first row is taken as a header.");
    with_type(type, [&]<class T> {
      auto* element = static_cast<T*>(file.array.view().data);
      for (std::size_t row = 0; row < table_.rows(); ++row) {
        for (std::size_t column = 0; column < columns_.size(); ++column) *element++ = cell<T>(row, column);
      }
    });
    return file;
  }

 private:
  void check(const Column& column) const {
    if (!column.fault.empty()) throw InputError(column.fault);
    if (column.is_text) io::numeric_column(table_, column.name, "part of a matrix");  // Throws, naming the cell.
    if (column.is_date) throw InputError(io::cell_place(table_, column, 0) + ": a matrix cannot hold dates.");
    const auto gap = std::ranges::find_if(column.numbers, [](double value) { return std::isnan(value); });
    if (gap == column.numbers.end()) return;
    throw InputError(io::cell_place(table_, column, gap - column.numbers.begin()) +
                     ": a value is missing. To multiply NaNs, use .npy.");
  }

  template <class T>
  T cell(std::size_t row, std::size_t column) const {
    const double value = columns_[column]->numbers[row];
    const std::string* spelling =
        spellings_.empty() ? nullptr : &spellings_[column].labels[spellings_[column].codes[row]];
    if constexpr (std::is_floating_point_v<T>) {
      if (std::isinf(value) || !std::isinf(static_cast<T>(value))) return static_cast<T>(value);
    } else {
      // Without spellings some cell has a fraction, and that is the one to name.
      if (spelling == nullptr && value == std::floor(value)) return 0;
      // A cell such as 2.0 or 1e3 is whole too.
      const Whole whole = spelling == nullptr ? Whole()
                          : std::abs(value) < 0x1p53
                              ? Whole{true, static_cast<std::uint64_t>(std::abs(value)), value < 0}
                              : spelled_whole(*spelling);
      if (whole.fits<T>()) return static_cast<T>(whole.is_negative ? 0 - whole.size : whole.size);
    }
    throw InputError(formatted("{}: {} cannot be held exactly as {}. Choose another --dtype.",
                               io::cell_place(table_, *columns_[column], row),
                               in_quotes(spelling != nullptr ? *spelling : number_text(value)), name_of(dtype_of<T>)));
  }

  Table table_;
  std::vector<const Column*> columns_;
  // For each of `columns_`, or none if some value is not whole.
  std::vector<Column> spellings_;
};

}  // namespace

ArrayFile read_array(const std::filesystem::path& path, std::optional<DType> text_type, const ReadOptions& options) {
  const std::string source = io::source_name(path);
  const std::string bytes = io::read_bytes(path);
  if (!io::is_npy(bytes)) {
    const TextMatrix text(bytes, source, options, !text_type || !is_float(*text_type));
    return text.as(text_type ? *text_type : text.likely_type());
  }
  ArrayFile file = from_npy(io::parse_npy(bytes, source), source);
  if (text_type && text_type != file.array.type()) {
    file.notes.push_back(formatted("{} stays {}: --dtype is only for text.", source, name_of(file.array.type())));
  }
  return file;
}

}  // namespace kernfit
