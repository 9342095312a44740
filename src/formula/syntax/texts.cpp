#include "formula/syntax/texts.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "core/text.hpp"
#include "core/unicode.hpp"
#include "io/cell_dates.hpp"
#include "io/columns.hpp"
#include "kernfit/error.hpp"

namespace kernfit::formula {
namespace {

class TextCoder {
 public:
  TextCoder(const Syntax& syntax, const std::vector<NodeId>& roots, const Table& table,
            const std::function<const Column*(const Symbol&)>& column_of, bool is_condition,
            std::vector<std::string>& notes)
      : syntax_(syntax),
        roots_(roots),
        table_(table),
        is_condition_(is_condition),
        place_(is_condition ? "--where" : "the formula"),
        notes_(notes),
        columns_(syntax.symbols.size()),
        partners_(syntax.symbols.size(), -1),
        is_text_(syntax.symbols.size()) {
    for (const int input : syntax.graph.inputs_under(roots)) {
      const Symbol& symbol = syntax.symbols[input];
      if (!symbol.is_text) columns_[input] = column_of(symbol);
      seeks_gaps_ |= symbol.is_text && symbol.name.empty();
    }
    for (const NodeId id : syntax.graph.needed_by(roots)) {
      if (is_comparison(syntax.graph[id].op)) note_partners(syntax.graph[id]);
    }
  }

  TextMeanings run() {
    for (const int input : syntax_.graph.inputs_under(roots_)) {
      if (syntax_.symbols[input].is_text) add_quoted(input);
      if (columns_[input] != nullptr) add_column(input, io::sound(*columns_[input]));
    }
    check_use();
    return std::move(meanings_);
  }

 private:
  void note_partners(const Node& node) {
    const Node& left = syntax_.graph[node.slots[0]];
    const Node& right = syntax_.graph[node.slots[1]];
    if (left.op != Op::input || right.op != Op::input) return;
    partners_[left.input] = right.input;
    partners_[right.input] = left.input;
  }

  void add_column(int input, const Column& column) {
    const bool meets_text = partners_[input] >= 0 && syntax_.symbols[partners_[input]].is_text;
    // The reader takes a column with no values for numbers.
    const bool is_blank =
        meets_text && !column.is_text && std::ranges::all_of(column.numbers, [](double x) { return std::isnan(x); });
    // Truth values count as numbers, unless they are compared with text.
    is_text_[input] = is_blank || (column.is_text && (column.numbers.empty() || meets_text));
    if (!is_text_[input]) return;
    io::note_look_alikes(column.name, column.labels, notes_);
    std::vector<double> by_code{is_condition_ || seeks_gaps_ ? code_of("") : NAN};
    for (const std::string& label : column.labels) by_code.push_back(code_of(label));
    std::vector<double>& values = meanings_.codes[input] = std::vector(column.size(), by_code[0]);
    std::ranges::transform(column.codes, values.begin(), [&](std::int32_t code) { return by_code[code + 1]; });
  }

  void add_quoted(int input) {
    const Symbol& symbol = syntax_.symbols[input];
    const Column* column = partners_[input] < 0 ? nullptr : columns_[partners_[input]];
    if (column != nullptr && column->is_date) {
      const std::optional<io::CellDate> date = io::parse_date(symbol.name);
      if (!date || date->day_first != date->month_first)
        fail(symbol, R"(write a date as "2024-01-31" or "2024-01-31 12:00".)");
      meanings_.constants[input] = date->day_first;
      return;
    }
    std::string label = symbol.name;
    if (column != nullptr && column->is_text && !label.empty()) {
      if (const std::optional<int> known = io::label_index(column->labels).find(label)) {
        label = column->labels[*known];
      } else if (label == "NA" && std::ranges::count(column->codes, Column::missing_code) > 0) {
        fail(symbol, R"("NA" was read as a gap, which == "" finds. If it is a category, give --na-is-text.)");
      } else {
        notes_.push_back(formatted("{}: no row has {} in {}.{}", place_, in_quotes(label), in_quotes(column->name),
                                   suggestion(label, column->labels)));
      }
    }
    meanings_.constants[input] = code_of(label);
    is_text_[input] = true;
  }

  double code_of(const std::string& text) { return codes_.try_emplace(composed(text), codes_.size()).first->second; }

  // Text must be an operand of == or != whose other operand is text too, and of nothing else.
  void check_use() const {
    const auto is_text = [&](NodeId id) {
      return syntax_.graph[id].op == Op::input && is_text_[syntax_.graph[id].input];
    };
    const auto check = [&](NodeId id) {
      if (is_text(id)) reject(syntax_.graph[id].input);
    };
    std::ranges::for_each(roots_, check);
    for (const NodeId id : syntax_.graph.needed_by(roots_)) {
      const Node& node = syntax_.graph[id];
      if ((node.op != Op::equal && node.op != Op::not_equal) || !std::ranges::all_of(node.operands(), is_text))
        std::ranges::for_each(node.operands(), check);
    }
  }

  [[noreturn]] void reject(int input) const {
    // This throws, naming the cell.
    if (columns_[input] != nullptr && (partners_[input] < 0 || !is_text_[partners_[input]]))
      io::numeric_column(table_, *columns_[input],
                         is_condition_ ? "compared with a number in --where" : "in the formula");
    fail(syntax_.symbols[input],
         "text can only be compared with text, by == or !=. A column's name goes in backticks.");
  }

  [[noreturn]] void fail(const Symbol& symbol, std::string_view problem) const {
    throw InputError(formatted("in {}, {}{}", place_, problem, pointer_to(syntax_.text, symbol.span)));
  }

  const Syntax& syntax_;
  const std::vector<NodeId>& roots_;
  const Table& table_;
  bool is_condition_;
  std::string_view place_;
  std::vector<std::string>& notes_;
  std::vector<const Column*> columns_;
  // A symbol that each is compared with, or -1.
  std::vector<int> partners_;
  std::vector<bool> is_text_;
  bool seeks_gaps_ = false;
  std::map<std::string, double> codes_;
  TextMeanings meanings_;
};

}  // namespace

TextMeanings find_text_meanings(const Syntax& syntax, const std::vector<NodeId>& roots, const Table& table,
                                const std::function<const Column*(const Symbol&)>& column_of, bool is_condition,
                                std::vector<std::string>& notes) {
  return TextCoder(syntax, roots, table, column_of, is_condition, notes).run();
}

}  // namespace kernfit::formula
