// A shortcut from Python's own cells to a table, for a few rows, where a NumPy call for each column would be most of a
// prediction's time. It gives what `add_column` in _tables.py gives, or declines.
#include "bindings.hpp"
#include "io/columns.hpp"

namespace kernfit::python {
namespace {

// NaN for a gap.
std::optional<double> plain_number(PyObject* cell) {
  if (cell == Py_None) return NAN;
  if (PyFloat_Check(cell)) return PyFloat_AS_DOUBLE(cell);
  if (!PyLong_CheckExact(cell)) return {};
  // A longer one may be an ID, whose last digits matter.
  constexpr long long longest = 1LL << 53;
  int overflow = 0;
  const long long whole = PyLong_AsLongLongAndOverflow(cell, &overflow);
  return overflow == 0 && whole >= -longest && whole <= longest ? std::optional<double>(whole) : std::nullopt;
}

// Empty for a gap.
std::optional<std::string> plain_label(nb::handle cell) {
  if (const std::optional<double> number = plain_number(cell.ptr()); number && std::isnan(*number)) return "";
  if (PyBool_Check(cell.ptr())) return cell.ptr() == Py_True ? "True" : "False";
  std::string text;
  if (!PyUnicode_CheckExact(cell.ptr()) || !nb::try_cast(cell, text)) return {};
  // Python knows which of Unicode's characters are spaces.
  const auto is_visible = [](char byte) { return byte > ' ' && byte <= '~'; };
  if (!text.empty() && !(is_visible(text.front()) && is_visible(text.back())))
    text = nb::cast<std::string>(cell.attr("strip")());
  const bool may_be_date = text.size() >= 10 && text[4] == '-' && text[7] == '-';
  return may_be_date ? std::nullopt : std::optional(std::move(text));
}

std::optional<Column> plain_column(const std::string& name, const std::vector<nb::handle>& cells) {
  std::vector<double> numbers;
  for (const nb::handle cell : cells) {
    if (const std::optional<double> number = plain_number(cell.ptr())) numbers.push_back(*number);
  }
  if (numbers.size() == cells.size()) return Column::of_numbers(name, std::move(numbers));
  Column column{.name = name, .is_text = true};
  for (const nb::handle cell : cells) {
    const std::optional<std::string> label = plain_label(cell);
    if (!label) return {};
    const auto code = static_cast<std::int32_t>(std::ranges::find(column.labels, *label) - column.labels.begin());
    column.codes.push_back(label->empty() ? Column::missing_code : code);
    if (!label->empty() && code == std::ssize(column.labels)) column.labels.push_back(*label);
  }
  if (column.labels.empty()) return {};
  io::finish_text(column);
  return column;
}

// A single value stands for a whole column of it.
std::vector<nb::handle> cells_in(nb::handle values, std::size_t rows) {
  // Anything else that is no cell is declined as one.
  if (!PyList_CheckExact(values.ptr()) && !PyTuple_CheckExact(values.ptr())) return std::vector(rows, values);
  PyObject** const items = PySequence_Fast_ITEMS(values.ptr());
  return {items, items + PySequence_Fast_GET_SIZE(values.ptr())};
}

}  // namespace

std::vector<std::size_t> add_plain_cells(Table& table, const std::vector<std::string>& names, const nb::list& columns,
                                         std::size_t rows) {
  std::vector<std::size_t> declined;
  table.columns.reserve(table.columns.size() + columns.size());
  for (std::size_t place = 0; place < columns.size(); ++place) {
    const nb::object values = columns[place];
    if (std::optional<Column> column = plain_column(names.at(place), cells_in(values, rows))) {
      table.columns.push_back(std::move(*column));
    } else {
      declined.push_back(place);
    }
  }
  return declined;
}

}  // namespace kernfit::python
