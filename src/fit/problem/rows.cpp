#include "fit/problem/rows.hpp"

#include <algorithm>

#include "core/require.hpp"
#include "core/text.hpp"
#include "formula/syntax/row_filter.hpp"
#include "grid/axis.hpp"
#include "io/columns.hpp"
#include "runtime/long_vector.hpp"

namespace kernfit::fitting {
namespace {

class RowChooser {
 public:
  RowChooser(const Table& table, const std::vector<Axis>& axes, const FitOptions& options, Dataset& data)
      : table_(table), axes_(axes), options_(options), data_(data), threads_(thread_count(options.compute.threads)) {}

  std::vector<double> run(Dataset::Indexing indexing, const std::string& group_column) {
    const std::size_t first_where_note = data_.notes.size();
    picks_ = formula::pick_rows(table_, options_.where, data_.notes);
    std::string hint;
    for (const std::string& note : std::span(data_.notes).subspan(first_where_note)) hint += " " + note;
    for (std::size_t response = 0; response < data_.responses.size(); ++response) add_rows(response, hint);
    find_indices();
    data_.has_blocks = indexing == Dataset::Indexing::in_blocks && !data_.indices.empty();
    if (!data_.binding.signals.empty()) lay_timeline(group_column);
    note_rows_left_out();
    if (data_.has_blocks) sort_by([&](std::size_t at) { return data_.indices[0].codes[at]; });
    return std::move(response_numbers_);
  }

 private:
  std::vector<const Column*> needed_by(const formula::Response& response) const {
    const formula::Binding& binding = data_.binding;
    std::vector<NodeId> roots{response.model, response.measured};
    if (response.sigma != formula::no_node) roots.push_back(response.sigma);
    for (const auto& [input, sigma] : binding.uncertain) {
      if (std::ranges::count(binding.graph.inputs_under(response.model), input) > 0) roots.push_back(sigma);
    }
    std::vector<const Column*> needed;
    for (const int input : binding.inputs_on_row(roots)) {
      if (input >= std::ssize(axes_)) needed.push_back(binding.columns[input - axes_.size()]);
    }
    return needed;
  }

  void add_rows(std::size_t response, const std::string& hint) {
    const std::vector<const Column*> needed = needed_by(data_.binding.responses[response]);
    const auto has_gap = [&](std::size_t row) {
      return std::ranges::any_of(needed, [&](const Column* column) { return std::isnan(column->numbers[row]); });
    };
    std::vector<std::size_t> rows = tabulate(picks_.size(), threads_, [](std::size_t row) { return row; });
    if (!options_.where.empty() || sum_of_rows(threads_, rows.size(), has_gap) > 0)
      std::erase_if(rows, [&](std::size_t row) { return !picks_[row] || has_gap(row); });
    const bool has_several = data_.responses.size() > 1;
    if (rows.empty()) {
      const std::string whose = has_several ? " for " + in_quotes(data_.syntax.responses[response].name) : "";
      throw TooFewRows(table_.source +
                       (picks_.empty() ? " has no rows."
                        : std::ranges::count(picks_, true) > 0
                            ? " has no row to fit" + whose + ": each lacks a value that the fit needs."
                            : " has no row for which --where holds.") +
                       hint);
    }
    data_.responses[response].rows = rows.size();
    if (has_several) response_numbers_.insert(response_numbers_.end(), rows.size(), static_cast<double>(response));
    if (response == 0) return data_.rows.swap(rows);
    data_.rows.insert(data_.rows.end(), rows.begin(), rows.end());
  }

  void note_rows_left_out() {
    if (options_.where.empty() && data_.rows.size() == picks_.size() * data_.responses.size()) return;
    std::vector<bool> is_dropped = picks_;
    for (const std::size_t row : data_.rows) is_dropped[row] = false;
    const std::size_t picked = std::ranges::count(picks_, true);
    const std::size_t fitted = picked - std::ranges::count(is_dropped, true);
    // A dose needs no measurement.
    if (const auto& timeline = data_.timeline) {
      for (std::size_t point = 0; point < timeline->rows.size(); ++point) {
        if (timeline->has_dose[point]) is_dropped[timeline->rows[point]] = false;
      }
    }
    data_.dropped_rows = std::ranges::count(is_dropped, true);
    if (data_.dropped_rows > 0) {
      const std::size_t first = std::ranges::find(is_dropped, true) - is_dropped.begin();
      data_.notes.push_back(formatted("{} {} with a missing value (the first: {}).",
                                      data_.timeline ? "did not fit" : "dropped", count_of(data_.dropped_rows, "row"),
                                      io::row_place(table_, first)));
    }
    for (std::size_t at = 0; at < data_.responses.size(); ++at) {
      if (const std::size_t lacking = fitted - data_.responses[at].rows) {
        data_.notes.push_back(formatted("{} is not fitted on {} with a missing value.",
                                        in_quotes(data_.syntax.responses[at].name), count_of(lacking, "row")));
      }
    }
    if (!options_.where.empty())
      data_.notes.push_back(
          formatted("--where left out {} of {}.", picks_.size() - picked, count_of(picks_.size(), "row")));
  }

  Index read_index(const formula::Symbol& symbol) const {
    if (table_.find(symbol.index) == nullptr) {
      throw InputError(formatted("the index {} is no column of {}.{}{}", in_quotes(symbol.index), table_.source,
                                 formula::columns_text(table_), pointer_to(data_.syntax.text, symbol.span)));
    }
    const Column labels = labels_of(table_, symbol.index);
    Index index{symbol.index};
    std::vector<int> codes(labels.labels.size(), -1);
    for (const std::size_t row : data_.rows) {
      if (labels.is_missing(row)) {
        throw InputError(
            formatted("{}: the label is missing, and {}[{}] needs one. Fill it in, or leave such rows out "
                      "with --where.",
                      io::cell_place(table_, labels, row), symbol.name, symbol.index));
      }
      int& code = codes[labels.codes[row]];
      if (code < 0) {
        code = static_cast<int>(index.labels.size());
        index.labels.push_back(labels.labels[labels.codes[row]]);
      }
      index.codes.push_back(code);
    }
    io::note_look_alikes(labels.name, index.labels, data_.notes);
    return index;
  }

  // The one with the most parameters comes first.
  void find_indices() {
    std::vector<Index>& indices = data_.indices;
    for (const formula::Symbol& symbol : data_.syntax.symbols_under(data_.syntax.fitted())) {
      if (symbol.index.empty()) continue;
      const std::size_t place = std::ranges::find(indices, symbol.index, &Index::column) - indices.begin();
      if (place == indices.size()) indices.push_back(read_index(symbol));
      indices[place].slots.push_back(
          static_cast<int>(std::ranges::find(axes_, symbol.name, &Axis::name) - axes_.begin()));
    }
    std::ranges::stable_sort(indices, std::greater(),
                             [](const Index& own) { return own.labels.size() * own.slots.size(); });
    for (const Index& index : indices) check_sizes(index);
  }

  void check_sizes(const Index& index) const {
    std::vector<std::string> free;
    for (const int slot : index.slots) {
      if (!grid::is_discrete(axes_[slot])) free.push_back(axes_[slot].name);
    }
    std::vector<std::size_t> sizes(index.labels.size());
    std::vector<std::size_t> firsts(sizes.size());
    for (std::size_t at = index.codes.size(); at-- > 0; ++sizes[index.codes[at]])
      firsts[index.codes[at]] = data_.rows[at];
    for (std::size_t code = 0; code < sizes.size(); ++code)
      check_group_size(table_, index.column, index.labels[code], sizes[code], firsts[code], free);
  }

  void lay_timeline(const std::string& group_column) {
    // Up to so many, a search over them all is surer than one that takes the groups apart.
    constexpr std::size_t most_searched_together = 8;
    std::vector<Column> keys;
    if (!group_column.empty()) keys.push_back(labels_of(table_, group_column));
    if (!options_.series.empty()) {
      const Column& labels = keys.emplace_back(data_.series.emplace(labels_of(table_, options_.series)));
      const auto gap = std::ranges::find_if(data_.rows, [&](std::size_t row) { return labels.is_missing(row); });
      if (gap != data_.rows.end()) {
        throw InputError(
            io::cell_place(table_, labels, *gap) +
            ": the label is missing, and --series needs one. Fill it in, or leave such rows out with --where.");
      }
      io::note_look_alikes(labels.name, labels.labels, data_.notes);
    }
    simulation::Timeline& timeline =
        data_.timeline.emplace(table_, data_.binding, axes_.size(), keys, data_.rows, data_.notes);
    // The number of a row's response comes between the columns and the indices.
    if (data_.responses.size() > 1) timeline.add_index("", {}, {}, false);
    const std::vector<int> simulated = data_.binding.graph.inputs_under(data_.binding.signals.nodes());
    for (const Index& index : data_.indices)
      timeline.add_index(index.column, data_.rows, index.codes,
                         std::ranges::find_first_of(index.slots, simulated) != index.slots.end());
    data_.has_blocks =
        data_.has_blocks && data_.indices[0].labels.size() * data_.indices[0].slots.size() > most_searched_together;
    sort_by([&](std::size_t at) { return timeline.points[data_.rows[at]]; });
  }

  template <class Key>
  void sort_by(const Key& key) {
    std::vector<std::size_t> order = tabulate(data_.rows.size(), 1, [](std::size_t at) { return at; });
    if (std::ranges::is_sorted(order, {}, key)) return;
    std::ranges::stable_sort(order, {}, key);
    const auto reorder = [&](auto& items) {
      if (!items.empty()) items = tabulate(order.size(), 1, [&](std::size_t at) { return items[order[at]]; });
    };
    reorder(data_.rows);
    reorder(response_numbers_);
    for (Index& index : data_.indices) reorder(index.codes);
  }

  const Table& table_;
  const std::vector<Axis>& axes_;
  const FitOptions& options_;
  Dataset& data_;
  int threads_;
  std::vector<bool> picks_;
  std::vector<double> response_numbers_;
};

}  // namespace

std::vector<double> choose_rows(const Table& table, const std::vector<Axis>& axes, const FitOptions& options,
                                Dataset::Indexing indexing, const std::string& group_column, Dataset& data) {
  return RowChooser(table, axes, options, data).run(indexing, group_column);
}

void check_group_size(const Table& table, const std::string& column, const std::string& label, std::size_t rows,
                      std::size_t first_row, const std::vector<std::string>& parameters) {
  if (rows >= parameters.size()) return;
  throw TooFewRows(
      formatted("{}: {} in {} has {} to fit, too few for its own {}. Share one of those, or leave the group "
                "out with --where.",
                io::row_place(table, first_row), in_quotes(label), in_quotes(column), count_of(rows, "row"),
                joined(parameters, ", ")));
}

}  // namespace kernfit::fitting
