#include "fit/model/simulation/timeline.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "core/format.hpp"
#include "core/text.hpp"
#include "io/columns.hpp"
#include "kernfit/error.hpp"

namespace kernfit::fitting::simulation {
namespace {

using formula::NodeId;

class RowArranger {
 public:
  RowArranger(const Table& table, const formula::Binding& binding, std::size_t parameters,
              const std::vector<Column>& keys)
      : table_(table), binding_(binding), keys_(keys) {
    const formula::Signals& signals = binding.signals;
    if (signals.time != formula::no_node) time_ = binding.columns[binding.graph[signals.time].input - parameters];
    for (const formula::Dose& dose : signals.doses) {
      std::vector<const Column*>& read = dose_columns_.emplace_back();
      for (const std::size_t input : binding.graph.inputs_under(dose.amount)) {
        if (input >= parameters && !formula::is_signal(input)) read.push_back(binding.columns[input - parameters]);
      }
    }
  }

  bool has_dose(std::size_t row) const {
    return std::ranges::any_of(dose_columns_, [&](const std::vector<const Column*>& read) {
      return std::ranges::none_of(read, [&](const Column* column) { return std::isnan(column->numbers[row]); });
    });
  }

  // A row that is not fitted, and has only a part of a dose, was most likely meant to give it. A column without gaps is
  // no sign of that.
  void check_doses_are_whole(const std::vector<std::size_t>& rows, const std::vector<bool>& is_wanted) const {
    for (std::vector<const Column*> gappy : dose_columns_) {
      std::erase_if(gappy, [&](const Column* column) {
        return std::ranges::none_of(rows, [&](std::size_t row) { return std::isnan(column->numbers[row]); });
      });
      for (const std::size_t row : rows) {
        const auto is_gap = [&](const Column* column) { return std::isnan(column->numbers[row]); };
        if (is_wanted[row] || has_dose(row) || std::ranges::all_of(gappy, is_gap)) continue;
        throw InputError(formatted(
            "{}: the value is missing, so this row's dose cannot be worked out. Fill it in, or empty {} there.",
            io::cell_place(table_, **std::ranges::find_if(gappy, is_gap), row),
            in_quotes((*std::ranges::find_if_not(gappy, is_gap))->name)));
      }
    }
  }

  // As they first appear.
  std::vector<std::vector<std::size_t>> find_series(const std::vector<bool>& is_wanted) const {
    std::map<std::vector<std::int32_t>, std::size_t> numbers;
    std::vector<std::vector<std::size_t>> all;
    std::vector<std::int32_t> codes(keys_.size());
    for (std::size_t row = 0; row < is_wanted.size(); ++row) {
      for (std::size_t key = 0; key < keys_.size(); ++key) {
        codes[key] = keys_[key].codes[row];
        if (codes[key] != Column::missing_code || !has_dose(row)) continue;
        throw InputError(io::cell_place(table_, keys_[key], row) +
                         ": the label is missing, so this row's dose belongs to no series. Fill it in.");
      }
      const auto [entry, is_new] = numbers.try_emplace(codes, all.size());
      if (is_new) all.emplace_back();
      all[entry->second].push_back(row);
    }
    std::erase_if(all, [&](const std::vector<std::size_t>& rows) {
      return std::ranges::none_of(rows, [&](std::size_t row) -> bool { return is_wanted[row]; });
    });
    return all;
  }

  // Rows without a time go last, where only a lookup sees them.
  void put_in_order(std::vector<std::size_t>& rows, const std::vector<bool>& is_wanted) const {
    if (time_ == nullptr) return;
    const auto time_of = [&](std::size_t row) {
      return std::isnan(time_->numbers[row]) ? INFINITY : time_->numbers[row];
    };
    const double start = binding_.signals.start_time;
    for (const std::size_t row : rows) {
      if (std::isinf(time_of(row)) && has_dose(row)) fail(row, "the time is missing, and this row has a dose.");
      if (time_of(row) >= start || !(is_wanted[row] || has_dose(row))) continue;
      fail(row,
           formatted("{} is before the starting time, {}. Start earlier, as in {}({}) = ..., or leave the row out.",
                     number_text(time_of(row)), number_text(start), binding_.signals.list[0].name,
                     number_text(time_of(row))));
    }
    const auto early = std::ranges::is_sorted_until(rows, {}, time_of);
    if (early != rows.end() && !binding_.signals.parts_of(formula::Signal::Kind::convolution, 0).empty())
      fail(*early, "time goes back here. A model with both conv and states needs its rows in the order of time.");
    std::ranges::stable_sort(rows, {}, time_of);
  }

  void add_notes(const Timeline& timeline, std::vector<std::string>& notes) const {
    if (time_ == nullptr) return;
    double least = INFINITY;
    double most = -INFINITY;
    bool has_noted = false;
    bool has_added = false;
    for (std::size_t series = 0; series < timeline.series_count(); ++series) {
      double dosed_at = NAN;
      for (std::size_t point = timeline.starts[series]; point < timeline.starts[series + 1]; ++point) {
        const double time = time_->numbers[timeline.rows[point]];
        least = std::fmin(least, time);
        most = std::fmax(most, time);
        if (timeline.is_wanted[point] && time == dosed_at && !std::exchange(has_noted, true)) {
          notes.push_back(formatted("{} is taken as after the dose at the same time, as its row comes later.",
                                    io::row_place(table_, timeline.rows[point])));
        }
        if (timeline.has_dose[point] && time == dosed_at && keys_.empty() && !std::exchange(has_added, true)) {
          notes.push_back(
              formatted("the dose on {} adds to another at the same time. If they are of different time courses, name "
                        "their column with --series.",
                        io::row_place(table_, timeline.rows[point])));
        }
        if (timeline.has_dose[point]) dosed_at = time;
      }
    }
    const double start = binding_.signals.start_time;
    if (most > least && least - start > 10 * (most - least)) {
      notes.push_back(
          formatted("the states start at {} = {}, long before the first row. To start there, write {}({}) = ...",
                    time_->name, number_text(start), binding_.signals.list[0].name, number_text(least)));
    }
  }

 private:
  [[noreturn]] void fail(std::size_t row, const std::string& problem) const {
    throw InputError(io::cell_place(table_, *time_, row) + ": " + problem);
  }

  const Table& table_;
  const formula::Binding& binding_;
  const std::vector<Column>& keys_;
  // Null without states.
  const Column* time_ = nullptr;
  std::vector<std::vector<const Column*>> dose_columns_;
};

}  // namespace

Timeline::Timeline(const Table& source, const formula::Binding& binding, std::size_t parameters,
                   const std::vector<Column>& keys, std::span<const std::size_t> wanted,
                   std::vector<std::string>& notes)
    : table(&source), points(source.rows(), -1), starts{0} {
  std::vector<bool> is_row_wanted(source.rows());
  for (const std::size_t row : wanted) is_row_wanted[row] = true;
  const RowArranger arranger(source, binding, parameters, keys);
  for (std::vector<std::size_t>& series : arranger.find_series(is_row_wanted)) {
    arranger.check_doses_are_whole(series, is_row_wanted);
    arranger.put_in_order(series, is_row_wanted);
    for (const std::size_t row : series) {
      points[row] = static_cast<double>(rows.size());
      rows.push_back(row);
      is_wanted.push_back(is_row_wanted[row]);
      has_dose.push_back(arranger.has_dose(row));
    }
    starts.push_back(rows.size());
  }
  for (std::size_t at = 0; at < binding.columns.size(); ++at) {
    sources.push_back({binding.columns[at]->name, binding.holds_text(at)});
    std::ranges::transform(rows, columns.emplace_back(rows.size()).begin(),
                           [&](std::size_t row) { return binding.columns[at]->numbers[row]; });
  }
  arranger.add_notes(*this, notes);
}

std::string Timeline::place(std::size_t column, std::size_t point) const {
  return formatted("{}, column {}", io::row_place(*table, rows[point]), in_quotes(sources[column].name));
}

void Timeline::add_index(const std::string& name, std::span<const std::size_t> of_rows, std::span<const int> codes,
                         bool is_steady) {
  sources.push_back({name, true, true});
  std::vector<double>& column = columns.emplace_back(rows.size(), NAN);
  for (std::size_t at = 0; at < of_rows.size(); ++at) column[static_cast<std::size_t>(points[of_rows[at]])] = codes[at];
  if (const std::size_t point = first_change(columns.size() - 1); is_steady && point < rows.size()) {
    throw InputError(formatted(
        "{}: the label changes, but a parameter of a state, conv or interp has one value throughout a series. "
        "If each label is a time course of its own, give --series {}.",
        place(columns.size() - 1, point), name));
  }
}

std::size_t Timeline::first_change(std::size_t column) const {
  for (std::size_t series = 0; series < series_count(); ++series) {
    double known = NAN;
    for (std::size_t point = starts[series]; point < starts[series + 1]; ++point) {
      const double value = columns[column][point];
      if (std::isnan(known)) known = value;
      if (value != known && !std::isnan(value)) return point;
    }
  }
  return rows.size();
}

}  // namespace kernfit::fitting::simulation
