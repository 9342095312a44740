#include "formula/syntax/row_filter.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "core/format.hpp"
#include "core/text.hpp"
#include "core/unicode.hpp"
#include "formula/run/evaluator.hpp"
#include "formula/syntax/lexer.hpp"
#include "formula/syntax/parser.hpp"
#include "io/cell_dates.hpp"
#include "io/columns.hpp"
#include "kernfit/error.hpp"

namespace kernfit::formula {
namespace {

// Without quotes, 2024-02-01 is a subtraction.
void refuse_bare_dates(const Syntax& syntax) {
  const std::vector<Token> tokens = tokenize(syntax.text);
  for (std::size_t at = 0; at + 4 < tokens.size(); ++at) {
    const Span span{tokens[at].span.begin, tokens[at + 4].span.end};
    const std::string written = syntax.text.substr(span.begin, span.end - span.begin);
    if (written.find_first_not_of("0123456789-/") != std::string::npos || !io::parse_date(written)) continue;
    throw OptionError(R"(in --where, a date goes in quotes, as in day > "2024-01-31".)" +
                      pointer_to(syntax.text, span));
  }
}

// A number for each row and each symbol. Equal texts get equal numbers.
class Operands {
 public:
  Operands(const Syntax& syntax, const Table& table, std::vector<std::string>& notes)
      : syntax_(syntax), table_(table), notes_(notes), partners_(syntax.symbols.size()) {
    for (const NodeId id : syntax.graph.needed_by(syntax.model)) {
      const Node& node = syntax.graph[id];
      if (is_comparison(node.op)) note_comparison(node);
    }
    for (std::size_t at = 0; at < syntax.symbols.size(); ++at) add(syntax.symbols[at], partners_[at]);
    check_text_use();
  }

  const Columns& columns() const { return columns_; }

 private:
  void note_comparison(const Node& node) {
    for (const int side : {0, 1}) {
      const Node& own = syntax_.graph[node.slots[side]];
      const Node& other = syntax_.graph[node.slots[1 - side]];
      if (own.op == Op::input && other.op == Op::input) partners_[own.input] = &syntax_.symbols[other.input];
      const bool is_exact = node.op == Op::equal || node.op == Op::not_equal;
      if (!is_exact || own.op != Op::constant || std::abs(own.value) < 0x1p53 || std::abs(own.value) > 0x1p64) continue;
      throw InputError("--where cannot tell whole numbers of 16 digits or more apart. To fit each ID, use --by.");
    }
  }

  // `partner` is a symbol that it is compared with, or null.
  void add(const Symbol& symbol, const Symbol* partner) {
    if (symbol.is_text)
      return add_quoted(symbol, partner == nullptr || partner->is_text ? nullptr : table_.find(partner->name));
    if (table_.find(symbol.name) == nullptr) {
      const std::optional<double> constant = symbol.name == "pi" ? std::numbers::pi : io::truth_value(symbol.name);
      if (constant) return add_constant(*constant, false);
    }
    const Column& column = table_.column(symbol.name);
    const bool meets_text = partner != nullptr && partner->is_text;
    // The reader takes a column with no values for numbers.
    if (meets_text && !column.is_text && std::ranges::all_of(column.numbers, [](double x) { return std::isnan(x); }))
      return add_constant(code_of(""), true);
    // Truth values count as numbers, unless they are compared with text.
    is_text_.push_back(column.is_text && (column.numbers.empty() || meets_text));
    std::vector<double>& values = columns_.emplace_back(is_text_.back() ? std::vector<double>() : column.numbers);
    if (!is_text_.back()) return;
    io::note_look_alikes(column.name, column.labels, notes_);
    std::vector<double> by_code{code_of("")};
    for (const std::string& label : column.labels) by_code.push_back(code_of(label));
    for (const std::int32_t code : column.codes) values.push_back(by_code[code + 1]);
  }

  void add_quoted(const Symbol& symbol, const Column* column) {
    if (column != nullptr && column->is_date) {
      const std::optional<io::CellDate> date = io::parse_date(symbol.name);
      if (date && date->day_first == date->month_first) return add_constant(date->day_first, false);
      throw InputError(R"(in --where, write a date as "2024-01-31" or "2024-01-31 12:00".)" +
                       pointer_to(syntax_.text, symbol.span));
    }
    std::string label = symbol.name;
    if (column != nullptr && column->is_text && !label.empty()) {
      if (const std::optional<int> known = io::label_index(column->labels).find(label)) {
        label = column->labels[*known];
      } else if (label == "NA" && std::ranges::count(column->codes, Column::missing_code) > 0) {
        throw InputError(R"(in --where, "NA" was read as a gap, which == "" finds. If it is a category, give )"
                         "--na-is-text." +
                         pointer_to(syntax_.text, symbol.span));
      } else {
        notes_.push_back(formatted("--where: no row has {} in {}.{}", in_quotes(label), in_quotes(column->name),
                                   suggestion(label, column->labels)));
      }
    }
    add_constant(code_of(label), true);
  }

  void add_constant(double value, bool is_text) {
    columns_.emplace_back(table_.rows(), value);
    is_text_.push_back(is_text);
  }

  double code_of(const std::string& text) { return codes_.try_emplace(composed(text), codes_.size()).first->second; }

  // Text must be an operand of == or != whose other operand is text too, and of nothing else.
  void check_text_use() const {
    const auto text_symbol = [&](NodeId id) -> const Symbol* {
      const Node& node = syntax_.graph[id];
      return node.op == Op::input && is_text_[node.input] ? &syntax_.symbols[node.input] : nullptr;
    };
    if (const Symbol* symbol = text_symbol(syntax_.model)) reject(*symbol);
    for (const NodeId id : syntax_.graph.needed_by(syntax_.model)) {
      const Node& node = syntax_.graph[id];
      if ((node.op == Op::equal || node.op == Op::not_equal) && std::ranges::all_of(node.operands(), text_symbol))
        continue;
      for (const NodeId operand : node.operands()) {
        if (const Symbol* symbol = text_symbol(operand)) reject(*symbol);
      }
    }
  }

  [[noreturn]] void reject(const Symbol& symbol) const {
    if (!symbol.is_text && std::ranges::none_of(syntax_.symbols, &Symbol::is_text)) {
      io::numeric_column(table_, symbol.name, "compared with a number in --where");  // Throws, naming the cell.
    }
    throw InputError(
        "in --where, text can only be compared with text, by == or !=. A column's name goes in backticks." +
        pointer_to(syntax_.text, symbol.span));
  }

  const Syntax& syntax_;
  const Table& table_;
  std::vector<std::string>& notes_;
  std::vector<const Symbol*> partners_;
  std::map<std::string, double> codes_;
  Columns columns_;
  std::vector<bool> is_text_;
};

}  // namespace

std::vector<bool> pick_rows(const Table& table, const std::string& condition, std::vector<std::string>& notes) {
  std::vector<bool> picks(table.rows(), true);
  if (condition.empty()) return picks;
  const Syntax syntax = parse(condition, Dialect::condition);
  refuse_bare_dates(syntax);
  const Operands operands(syntax, table, notes);
  const std::vector<double> verdicts =
      Evaluator(syntax.graph, syntax.model, 0).on_all_rows(operands.columns(), table.rows());
  for (std::size_t row = 0; row < picks.size(); ++row) picks[row] = std::abs(verdicts[row]) > 0;
  return picks;
}

}  // namespace kernfit::formula
