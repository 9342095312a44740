#include "io/column_types.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/format.hpp"
#include "core/text.hpp"
#include "io/cell_dates.hpp"
#include "io/cell_numbers.hpp"
#include "io/columns.hpp"

namespace kernfit::io {
namespace {

// Works on a labelled column's distinct cells, so that each spelling is parsed once.
class ColumnJudge {
 public:
  ColumnJudge(const RawColumn& raw, std::string name, DecimalMark decimal, const ReadOptions& options, Table& table)
      : raw_(raw),
        decimal_(decimal),
        options_(options),
        table_(table),
        column_{.name = std::move(name)},
        counts_(raw.labels.size()),
        values_(raw.labels.size(), NAN) {
    for (const std::int32_t code : raw.codes) ++counts_[code];
    for (std::size_t code = 0; code < counts_.size(); ++code) classify(code);
  }

  // The numeric column, or nothing if it is text.
  std::optional<Column> judge() {
    const bool has_dates = dates_.rows > numbers_.rows;
    if (has_dates ? !judge_dates() : !judge_numbers()) return std::nullopt;
    if (placeholders_.any()) note(formatted("read {} as missing", shown(placeholders_.first)));
    if (auto& units = table_.conventions.units; units && !unit_.empty() && !has_dates) {
      double largest = 0;
      for (const double value : values_) largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
      units->push_back({column_.name, std::string(unit_ == "US$" ? "$" : unit_), largest});
    }
    Spellings spellings;
    for (std::size_t code = 0; code < values_.size(); ++code) spellings.add(values_[code], raw_.labels[code]);
    column_.spellings = spellings.list();
    column_.numbers.reserve(raw_.codes.size());
    for (const std::int32_t code : raw_.codes) column_.numbers.push_back(values_[code]);
    return std::move(column_);
  }

 private:
  void classify(std::size_t code) {
    const std::string_view cell = raw_.labels[code];
    const std::size_t count = counts_[code];
    if (is_missing_mark(cell) || std::ranges::count(table_.conventions.na, cell) > 0) return;
    if (const auto number = parse_number(cell, decimal_.mark)) {
      add_number(code, *number);
      not_dates_.add(code, count);
    } else if (is_missing_number(cell)) {
      placeholders_.add(code, count);
    } else if (const auto date = parse_date(cell)) {
      add_date(code, *date);
      not_numbers_.add(code, count);
    } else {
      not_numbers_.add(code, count);
      not_dates_.add(code, count);
      if (parse_number(cell, other_mark())) other_decimal_.add(code, count);
      if (resembles_number(cell)) garbled_.add(code, count);
    }
  }

  void add_number(std::size_t code, const CellNumber& number) {
    const std::size_t count = counts_[code];
    values_[code] = number.value;
    numbers_.add(code, count);
    has_fractions_ = has_fractions_ || number.value != std::floor(number.value);
    if (number.has_ledger_sign) ledger_signs_.add(code, count);
    const std::string_view cell = raw_.labels[code];
    const auto other = number.has_thousands || !decimal_.is_certain ? parse_number(cell, other_mark()) : std::nullopt;
    if (other && other->value != number.value) {
      (number.has_thousands ? two_readings_ : point_or_thousands_).add(code, count);
      has_padded_fraction_ |= cell.find_last_of('0') == cell.find('.') + 3;
      largest_fraction_ = std::max(largest_fraction_, std::abs(number.value));
    } else {
      largest_whole_ = std::max(largest_whole_, number.value);
    }
    if (number.unit.empty()) {
      if (number.value != 0) without_unit_.add(code, count);
    } else if (unit_.empty() || unit_ == number.unit) {
      unit_ = number.unit;
      with_unit_.add(code, count);
    } else {
      other_unit_.add(code, count);
    }
  }

  void add_date(std::size_t code, CellDate date) {
    dates_.add(code, counts_[code]);
    lacks_century_ = lacks_century_ || date.lacks_century;
    if (date.day_first == date.month_first) return;
    Tally& order = std::isnan(date.month_first) ? day_first_
                   : std::isnan(date.day_first) ? month_first_
                                                : either_order_;
    order.add(code, counts_[code]);
  }

  // Whether the cells that are not numbers are slips among measurements, and not categories beside numbered ones.
  bool others_are_slips() const {
    // More distinct numbers than this are not a scale of grades or sizes.
    constexpr std::size_t most_grades = 20;
    const Tally& others = not_numbers_;
    if (other_decimal_.rows == others.rows) return true;
    if (!numbers_.any()) return false;
    const bool outnumbered = numbers_.rows >= others.rows;
    if (outnumbered && (has_fractions_ || garbled_.rows == others.rows)) return true;
    const bool rare = others.rows * 20 <= numbers_.rows;
    if (numbers_.entries > most_grades) return rare || others.entries <= 3;
    // A category such as "5more" recurs, and a slip does not.
    return others.rows * 10 <= numbers_.rows && others.rows < 3 * others.entries;
  }

  // Whether the words come after all the numbers.
  bool may_be_footer() const {
    const auto first = std::ranges::find(raw_.codes, static_cast<std::int32_t>(not_numbers_.first));
    return !garbled_.any() &&
           std::all_of(first, raw_.codes.end(), [&](std::int32_t code) { return std::isnan(values_[code]); });
  }

  // What writes 950 does not write 1.900 for 1.9.
  bool points_may_part_thousands() const {
    const bool is_mixed = largest_whole_ > (has_padded_fraction_ ? 1 : 10) * largest_fraction_ && largest_whole_ < 1000;
    return point_or_thousands_.any() && (decimal_.delimiter == ';' || (is_mixed && decimal_.delimiter != ','));
  }

  bool judge_numbers() {
    // On its own "None" is a category, but #DIV/0! is still a missing number.
    if (!numbers_.any() && !not_numbers_.any())
      return !placeholders_.any() || raw_.labels[placeholders_.first][0] == '#';
    if (not_numbers_.any() && !others_are_slips()) {
      if (numbers_.rows >= not_numbers_.rows) {
        note(formatted("read as text, because {} is not a number", shown(not_numbers_.first)));
      }
      return false;
    }
    if (other_decimal_.any() && other_decimal_.first == not_numbers_.first) {
      fault(other_decimal_.first, formatted("is not a number where the decimal mark is \"{}\"", decimal_.mark),
            formatted("Fix the cell, give --decimal '{}'", other_mark()));
    } else if (not_numbers_.any()) {
      fault(not_numbers_.first, "is not a number" + others_like(not_numbers_),
            formatted("Fix the cell, or give it to --na if it marks a gap{}",
                      may_be_footer() ? ". For remarks below the table, give --skip-footer" : ""));
    } else if (two_readings_.any() && !decimal_.is_certain) {
      fault(two_readings_.first, "could hold a decimal comma or a thousands separator",
            "Give --decimal ',' for the first, --decimal '.' for the second");
    } else if (points_may_part_thousands()) {
      fault(point_or_thousands_.first, "could hold a decimal point or a thousands separator",
            "Give --decimal '.' for the first, --decimal ',' for the second");
    } else if (other_unit_.any()) {
      fault(other_unit_.first, "is not in the unit of " + shown(with_unit_.first), "Use one unit");
    } else if (unit_ == "%" && without_unit_.any()) {
      const bool signs_are_odd = with_unit_.rows < without_unit_.rows;
      fault((signs_are_odd ? with_unit_ : without_unit_).first, "mixes percentages with plain numbers",
            "Write them all one way");
    } else {
      if (unit_ == "%") note_reading(with_unit_);
      note_reading(two_readings_);
      note_reading(ledger_signs_);
    }
    return true;
  }

  bool judge_dates() {
    if (not_dates_.rows > dates_.rows) return false;
    const std::optional<bool> order = day_comes_first();
    const bool month_first = !order.value_or(true);
    const Tally& against_order = month_first ? day_first_ : month_first_;
    if (order) table_.conventions.day_first = order;
    column_.is_date = true;
    for (std::size_t code = 0; code < values_.size(); ++code) {
      const auto date = parse_date(raw_.labels[code]);
      values_[code] = !date ? NAN : month_first ? date->month_first : date->day_first;
    }
    constexpr std::string_view write_iso = "Write the dates as year-month-day";
    if (not_dates_.any()) {
      fault(not_dates_.first, "is not a date" + others_like(not_dates_), "Fix the cell");
    } else if (day_first_.any() && month_first_.any()) {
      const auto [earlier, later] = std::minmax(day_first_.first, month_first_.first);
      fault(later, "has its day and month in another order than " + shown(earlier), write_iso);
    } else if (against_order.any()) {
      fault(against_order.first, "is not a date in the order that --day-first gives", write_iso);
    } else if (either_order_.any() && !order) {
      fault(either_order_.first, "is ambiguous: the day or the month could come first", "Give --day-first yes or no");
    } else {
      note("read dates and times as seconds since 1970");
      if (lacks_century_) note("took two-digit years to lie between 1969 and 2068. If they do not, write them in full");
    }
    return true;
  }

  std::optional<bool> day_comes_first() const {
    if (options_.day_first) return options_.day_first;
    if (day_first_.any() || month_first_.any()) return day_first_.rows >= month_first_.rows;
    return either_order_.any() ? options_.like.day_first : std::nullopt;
  }

  char other_mark() const { return decimal_.mark == '.' ? ',' : '.'; }
  std::string shown(std::size_t code) const { return in_quotes(raw_.labels[code]); }

  static std::string others_like(const Tally& group) {
    return group.rows > 1 ? formatted(" (the first of {} such cells)", group.rows) : "";
  }

  void fault(std::size_t code, std::string_view problem, std::string_view remedy) {
    const auto row = std::ranges::find(raw_.codes, static_cast<std::int32_t>(code)) - raw_.codes.begin();
    const std::string name = in_quotes(column_.name);
    const bool needs_quotes = name.find(' ') != std::string::npos || name.size() != column_.name.size() + 2;
    column_.fault = formatted(
        "{}, line {}, column {}: {} {}. {}. (To train on the column as text, use --categorical {}.)", table_.source,
        table_.lines[row], name, shown(code), problem, remedy, needs_quotes ? name : column_.name);
  }

  void note(std::string_view text) {
    table_.notes.push_back(formatted("{}, column {}: {}.", table_.source, in_quotes(column_.name), text));
  }

  void note_reading(const Tally& group) {
    if (group.any()) note(formatted("read {} as {:.15g}", shown(group.first), values_[group.first]));
  }

  const RawColumn& raw_;
  DecimalMark decimal_;
  const ReadOptions& options_;
  Table& table_;
  Column column_;
  // For each label.
  std::vector<std::size_t> counts_;
  std::vector<double> values_;

  // Of the labels of each kind. Codes follow the order of appearance, so `first` is also the first in the file.
  Tally placeholders_;
  Tally numbers_, two_readings_, point_or_thousands_, ledger_signs_, with_unit_, without_unit_, other_unit_;
  Tally not_numbers_, other_decimal_, garbled_;
  Tally dates_, day_first_, month_first_, either_order_, not_dates_;
  std::string_view unit_;
  bool has_fractions_ = false;
  bool has_padded_fraction_ = false;
  double largest_fraction_ = 0;
  double largest_whole_ = 0;
  bool lacks_century_ = false;
};

// Among EU, AS and the like, NA may well be North America or Namibia.
bool is_two_capitals(const std::string& label) {
  return label.size() == 2 && std::ranges::all_of(label, [](char letter) { return letter >= 'A' && letter <= 'Z'; });
}

Column text_column(RawColumn raw, std::string name, Table& table) {
  const bool is_settled = table.conventions.na_is_text || std::ranges::count(table.conventions.na, "NA") > 0;
  const std::size_t rows = raw.codes.size();
  const std::size_t nas = is_settled ? 0 : std::ranges::count(raw.codes, raw.labels.code_of("NA"));
  const auto is_missing = [&](std::string_view cell) {
    return cell == "NA" ? !table.conventions.na_is_text : is_missing_mark(cell);
  };
  Column column = labelled_column(std::move(raw), std::move(name), is_missing);
  finish_text(column);
  if (nas == 0 || column.labels.empty() || !column.numbers.empty()) return column;
  const std::string doubt = formatted(
      "{}, column {}: NA, in {}, could be a category like {} or a gap. Give --na-is-text for the first, "
      "--na NA for the second.",
      table.source, in_quotes(column.name), count_of(nas, "row"), in_quotes(column.labels[0]));
  const bool is_among_codes = std::ranges::all_of(column.labels, is_two_capitals);
  if (is_among_codes) table.notes.push_back(doubt);
  // Gaps are few, and a class is about as common as the others.
  if (nas >= 3 && (10 * nas >= rows || (is_among_codes && 2 * nas * column.labels.size() >= rows)))
    column.label_fault = doubt;
  return column;
}

}  // namespace

Column typed_column(RawColumn raw, std::string name, bool as_text, DecimalMark decimal, const ReadOptions& options,
                    Table& table) {
  std::optional<Column> column;
  if (raw.state == RawColumn::State::plain) {
    column = {.name = name, .numbers = std::move(raw.numbers), .spellings = raw.spellings.list()};
  } else if (!as_text) {
    column = ColumnJudge(raw, name, decimal, options, table).judge();
  }
  if (!column) column = text_column(std::move(raw), std::move(name), table);
  mark_gaps(*column, table.conventions.na);
  return std::move(*column);
}

Column labelled_column(RawColumn raw, std::string name, const std::function<bool(std::string_view)>& is_missing) {
  Column column{.name = std::move(name), .is_text = true, .codes = std::move(raw.codes)};
  std::vector<std::int32_t> new_codes(raw.labels.size(), Column::missing_code);
  for (std::size_t code = 0; code < new_codes.size(); ++code) {
    if (is_missing(raw.labels[code])) continue;
    new_codes[code] = static_cast<std::int32_t>(column.labels.size());
    column.labels.emplace_back(raw.labels[code]);
  }
  for (std::int32_t& code : column.codes) code = new_codes[code];
  return column;
}

}  // namespace kernfit::io
