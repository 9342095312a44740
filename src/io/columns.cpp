#include "io/columns.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_set>

#include "core/format.hpp"
#include "core/text.hpp"
#include "core/unicode.hpp"
#include "kernfit/error.hpp"

namespace kernfit::io {
namespace {

std::string loose_spelling(const std::string& label) {
  const std::optional<double> number = text_number(label);
  // Long IDs differ where their doubles do not.
  if (number) return std::abs(*number) < 0x1p53 ? number_text(*number + 0.0) : label;
  if (const std::optional<double> truth = truth_value(label)) return number_text(*truth);
  std::string word = loose_name(label);
  if (word.size() > 1 && word.ends_with('.')) word.pop_back();
  return word;
}

// Labels that get the same new text become one, and those that get none become gaps.
template <class NewLabel>
void relabel(Column& column, const NewLabel& new_label) {
  std::unordered_map<std::string, std::int32_t> places{{"", Column::missing_code}};
  std::vector<std::int32_t> codes;
  for (const std::string& old : std::exchange(column.labels, {})) {
    const auto [entry, is_new] = places.try_emplace(new_label(old), column.labels.size());
    if (is_new) column.labels.push_back(entry->first);
    codes.push_back(entry->second);
  }
  for (std::int32_t& code : column.codes) code = code < 0 ? code : codes.at(code);
}

}  // namespace

void check_shape(const Table& table) {
  std::unordered_set<std::string> names;
  for (const Column& column : table.columns) {
    const auto fail = [&](std::string_view cause) {
      throw InputError(formatted("{}, column {}: {}.", table.source, in_quotes(column.name), cause));
    };
    if (!names.insert(composed(column.name)).second) fail("another column has the same name");
    if (column.size() != table.rows()) {
      fail(formatted("it has {}, but the first column has {}", count_of(column.size(), "row"), table.rows()));
    }
    if (!column.numbers.empty() && column.numbers.size() != column.size()) fail("it has both text and numbers");
    const auto has_no_label = [&](std::int32_t code) {
      return code < Column::missing_code || code >= std::ssize(column.labels);
    };
    if (std::ranges::any_of(column.codes, has_no_label)) fail("one of its codes has no label");
  }
}

std::vector<const Column*> select_columns(const Table& table, const ColumnList& names) {
  std::vector<const Column*> columns;
  std::unordered_set<const Column*> seen;
  if (names.empty()) return columns;
  const NameIndex known(table.columns, &Column::name);
  for (const std::string& entry : names) {
    for (const std::string& name : known.find(entry) ? std::vector{entry} : split(entry, ',')) {
      const std::optional<std::size_t> index = known.find(name);
      // Without an index it throws, suggesting the nearest name.
      const Column* column = index ? &table.columns[*index] : &table.column(name);
      if (seen.insert(column).second) columns.push_back(column);
    }
  }
  return columns;
}

std::string row_place(const Table& table, std::size_t row) {
  return row < table.lines.size() ? formatted("{}, line {}", table.source, table.lines[row])
                                  : formatted("{}, row {}", table.source, row + 1);
}

std::string cell_place(const Table& table, const Column& column, std::size_t row) {
  return row_place(table, row) + ", column " + in_quotes(column.name);
}

const Column& numeric_column(const Table& table, std::string_view name, std::string_view role) {
  return numeric_column(table, table.column(name), role);
}

const Column& sound(const Column& column) {
  if (!column.fault.empty()) throw InputError(column.fault);
  return column;  // NOLINT(bugprone-return-const-ref-from-parameter): it lies in a table.
}

const Column& numeric_column(const Table& table, const Column& column, std::string_view role) {
  sound(column);
  if (column.is_text && column.numbers.empty()) {
    const auto is_word = [&](std::int32_t code) { return code >= 0 && !text_number(column.labels[code]); };
    const auto word = std::ranges::find_if(column.codes, is_word);
    if (word == column.codes.end()) {
      throw InputError(formatted("{}, column {} is held as text, but it must hold numbers, as it is {}.", table.source,
                                 in_quotes(column.name), role));
    }
    throw InputError(
        formatted("{}: {} is not a number, and this column is {}.{}",
                  cell_place(table, column, word - column.codes.begin()), in_quotes(column.labels[*word]), role,
                  table.lines.empty() ? "" : " If it marks a gap or a footer, give --na or --skip-footer."));
  }
  const auto infinite = std::ranges::find_if(column.numbers, [](double value) { return std::isinf(value); });
  if (infinite != column.numbers.end()) {
    throw InputError(cell_place(table, column, infinite - column.numbers.begin()) +
                     ": an infinite value cannot be used. Mend the cell, or empty it to mark it as missing.");
  }
  return column;  // NOLINT(bugprone-return-const-ref-from-parameter): it lies in a table.
}

std::vector<const Column*> kept_columns(const Table& table, const ColumnList& names) {
  std::vector<const Column*> columns = select_columns(table, names);
  for (const Column*& column : columns) {
    const auto verbatim = std::ranges::find(table.verbatim, column->name, &Column::name);
    column = verbatim != table.verbatim.end() && verbatim->size() == table.rows() ? &*verbatim : &sound(*column);
  }
  return columns;
}

void append_kept(std::vector<Column>& columns, const std::vector<const Column*>& kept) {
  std::unordered_set<std::string> taken;
  for (const Column* column : kept) taken.insert(column->name);
  for (Column& column : columns) {
    while (!taken.insert(column.name).second) column.name += "_predicted";
  }
  for (const Column* column : kept) columns.push_back(*column);
}

std::string unused_name(std::string name, const Table& table) {
  while (std::ranges::count(table.columns, name, &Column::name) > 0) name += '_';
  return name;
}

std::optional<double> truth_value(std::string_view text) {
  // As spreadsheets write them in English, German, French and Spanish.
  constexpr std::array<std::string_view, 8> words{"false", "true", "falsch", "wahr",
                                                  "faux",  "vrai", "falso",  "verdadero"};
  const auto* const word = std::ranges::find(words, lower_case(trim(text)));
  return word == words.end() ? std::nullopt : std::optional<double>((word - words.begin()) % 2);
}

void finish_text(Column& column) {
  if (std::ranges::any_of(column.labels, [](const std::string& label) { return composed(label) != label; })) {
    std::unordered_map<std::string, std::string> first;
    relabel(column, [&](const std::string& label) { return first.try_emplace(composed(label), label).first->second; });
  }
  std::vector<double> values;
  for (const std::string& label : column.labels) {
    const std::optional<double> value = truth_value(label);
    if (!value) return;
    values.push_back(*value);
  }
  if (values.empty()) return;
  column.numbers.resize(column.codes.size());
  std::ranges::transform(column.codes, column.numbers.begin(),
                         [&](std::int32_t code) { return code == Column::missing_code ? NAN : values.at(code); });
}

void mark_gaps(Column& column, const std::vector<std::string>& marks) {
  for (const std::string& mark : marks) {
    const double number = text_number(mark).value_or(NAN);
    if (!column.is_text) std::ranges::replace(column.numbers, number, NAN);
    std::erase_if(column.spellings, [&](const auto& spelling) { return spelling.first == number; });
    relabel(column, [&](const std::string& label) {
      return composed(label) == composed(mark) || text_number(label) == number ? "" : label;
    });
    if (column.is_text) finish_text(column);
  }
}

Column as_text(const Column& column) {
  if (column.is_text) return column;
  Column text{.name = column.name, .is_text = true};
  std::unordered_map<double, std::int32_t> codes;
  for (const double value : column.numbers) {
    if (std::isnan(value)) {
      text.codes.push_back(Column::missing_code);
      continue;
    }
    const auto [entry, is_new] = codes.try_emplace(value, static_cast<std::int32_t>(codes.size()));
    text.codes.push_back(entry->second);
    if (!is_new) continue;
    const auto spelling = std::ranges::find(column.spellings, value, &std::pair<double, std::string>::first);
    text.labels.push_back(spelling != column.spellings.end() ? spelling->second : number_text(value));
  }
  return text;
}

void sort_labels(std::vector<std::string>& labels) {
  std::ranges::sort(labels);
  if (std::ranges::all_of(labels, [](const std::string& label) { return text_number(label).has_value(); })) {
    std::ranges::stable_sort(labels, {}, [](const std::string& label) { return text_number(label); });
  }
}

NameIndex label_index(const std::vector<std::string>& labels) { return NameIndex(labels, {}, loose_spelling); }

void note_look_alikes(const std::string& column, const std::vector<std::string>& labels,
                      std::vector<std::string>& notes) {
  if (const auto pair = label_index(labels).look_alikes) {
    notes.push_back(formatted("column {} has both {} and {}, which count as different. If they are not, mend the file.",
                              in_quotes(column), in_quotes(labels[pair->first]), in_quotes(labels[pair->second])));
  }
}

}  // namespace kernfit::io
