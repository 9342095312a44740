#include "formula/row_filter.hpp"

#include <algorithm>
#include <map>
#include <numbers>

#include "core/format.hpp"
#include "core/text.hpp"
#include "formula/evaluator.hpp"
#include "formula/parser.hpp"
#include "io/columns.hpp"
#include "kernfit/error.hpp"

namespace kernfit::formula {
namespace {

// Whether each symbol is an operand of == or != whose other operand is text too, and of nothing else.
void check_text_use(const Syntax& syntax, const std::vector<bool>& is_text, const Table& table) {
  const auto text_symbol = [&](NodeId id) -> const Symbol* {
    const Node& node = syntax.graph[id];
    return node.op == Op::input && is_text[node.input] ? &syntax.symbols[node.input] : nullptr;
  };
  const auto reject = [&](const Symbol& symbol) {
    if (!symbol.is_text && !std::ranges::count(syntax.symbols, true, &Symbol::is_text)) {
      io::numeric_column(table, symbol.name, "compared with a number in --where");  // Throws, naming the cell.
    }
    throw InputError(
        "in --where, text can only be compared with text, by == or !=. A column's name goes in backticks." +
        pointer_to(syntax.text, symbol.span));
  };
  if (const Symbol* symbol = text_symbol(syntax.model)) reject(*symbol);
  for (const NodeId id : syntax.graph.needed_by(syntax.model)) {
    const Node& node = syntax.graph[id];
    if ((node.op == Op::equal || node.op == Op::not_equal) && std::ranges::all_of(node.operands(), text_symbol))
      continue;
    for (const NodeId operand : node.operands()) {
      if (const Symbol* symbol = text_symbol(operand)) reject(*symbol);
    }
  }
}

bool meets_text(const Syntax& syntax, std::size_t symbol) {
  return std::ranges::any_of(syntax.graph.needed_by(syntax.model), [&](NodeId id) {
    bool has_symbol = false;
    bool has_text = false;
    for (const NodeId operand : syntax.graph[id].operands()) {
      const Node& node = syntax.graph[operand];
      has_symbol |= node.op == Op::input && std::cmp_equal(node.input, symbol);
      has_text |= node.op == Op::input && syntax.symbols[node.input].is_text;
    }
    return has_symbol && has_text;
  });
}

}  // namespace

std::vector<Pick> pick_rows(const Table& table, const std::string& condition) {
  std::vector<Pick> picks(table.rows(), Pick::yes);
  if (condition.empty()) return picks;
  const Syntax syntax = parse(condition, Dialect::condition);

  const std::map<std::string, double> constants{
      {"pi", std::numbers::pi}, {"True", 1}, {"TRUE", 1}, {"true", 1}, {"False", 0}, {"FALSE", 0}, {"false", 0}};
  std::map<std::string, double> codes;
  const auto code_of = [&](const std::string& text) { return codes.try_emplace(text, codes.size()).first->second; };
  Columns inputs;
  std::vector<bool> is_text;
  for (const Symbol& symbol : syntax.symbols) {
    if (symbol.is_text || (constants.contains(symbol.name) && table.find(symbol.name) == nullptr)) {
      inputs.emplace_back(table.rows(), symbol.is_text ? code_of(symbol.name) : constants.at(symbol.name));
      is_text.push_back(symbol.is_text);
      continue;
    }
    const Column& column = table.column(symbol.name);
    // Truth values count as numbers, unless they are compared with text.
    is_text.push_back(column.is_text && (column.numbers.empty() || meets_text(syntax, inputs.size())));
    std::vector<double>& values = inputs.emplace_back(is_text.back() ? std::vector<double>() : column.numbers);
    if (!is_text.back()) continue;
    for (const std::int32_t code : column.codes) values.push_back(code < 0 ? NAN : code_of(column.labels[code]));
  }
  check_text_use(syntax, is_text, table);

  const std::vector<double> verdicts = Evaluator(syntax.graph, syntax.model, 0).on_all_rows(inputs, table.rows());
  for (std::size_t row = 0; row < picks.size(); ++row) {
    const bool has_gap = std::ranges::any_of(inputs, [&](const auto& values) { return std::isnan(values[row]); });
    if (verdicts[row] == 0 || std::isnan(verdicts[row])) picks[row] = Pick::no;
    if (has_gap) picks[row] = Pick::lacks_value;
  }
  return picks;
}

}  // namespace kernfit::formula
