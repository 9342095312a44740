#include "formula/syntax/row_filter.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "formula/run/evaluator.hpp"
#include "formula/syntax/lexer.hpp"
#include "formula/syntax/parser.hpp"
#include "formula/syntax/texts.hpp"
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

void refuse_long_ids(const Syntax& syntax) {
  for (const NodeId id : syntax.graph.needed_by(syntax.responses[0].model)) {
    const Node& node = syntax.graph[id];
    if (node.op != Op::equal && node.op != Op::not_equal) continue;
    for (const NodeId operand : node.operands()) {
      const double size = syntax.graph[operand].op == Op::constant ? std::abs(syntax.graph[operand].value) : 0;
      if (size >= 0x1p53 && size <= 0x1p64)
        throw InputError("--where cannot tell whole numbers of 16 digits or more apart. To fit each ID, use --by.");
    }
  }
}

// A number for each row and each symbol.
Columns operands_of(const Syntax& syntax, const Table& table, std::vector<std::string>& notes) {
  const auto constant_of = [&](const Symbol& symbol) -> std::optional<double> {
    if (table.find(symbol.name) != nullptr) return std::nullopt;
    return symbol.name == "pi" ? std::numbers::pi : io::truth_value(symbol.name);
  };
  const auto column_of = [&](const Symbol& symbol) {
    return constant_of(symbol) ? nullptr : &table.column(symbol.name);
  };
  TextMeanings texts = find_text_meanings(syntax, {syntax.responses[0].model}, table, column_of, true, notes);
  Columns columns(syntax.symbols.size());
  for (const int input : syntax.graph.inputs_under(syntax.responses[0].model)) {
    const Symbol& symbol = syntax.symbols[input];
    const std::optional<double> constant = symbol.is_text ? texts.constants.at(input) : constant_of(symbol);
    if (constant) {
      columns[input].assign(table.rows(), *constant);
    } else if (texts.codes.contains(input)) {
      columns[input] = std::move(texts.codes.at(input));
    } else {
      columns[input] = table.column(symbol.name).numbers;
    }
  }
  return columns;
}

}  // namespace

std::vector<bool> pick_rows(const Table& table, const std::string& condition, std::vector<std::string>& notes) {
  std::vector<bool> picks(table.rows(), true);
  if (condition.empty()) return picks;
  const Syntax syntax = parse(condition, Dialect::condition);
  refuse_bare_dates(syntax);
  refuse_long_ids(syntax);
  const std::vector<double> verdicts = Evaluator(syntax.graph, syntax.responses[0].model, 0)
                                           .on_all_rows(operands_of(syntax, table, notes), table.rows());
  for (std::size_t row = 0; row < picks.size(); ++row) picks[row] = std::abs(verdicts[row]) > 0;
  return picks;
}

}  // namespace kernfit::formula
