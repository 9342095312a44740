#include "formula/syntax/parser.hpp"

#include <algorithm>
#include <map>

#include "core/format.hpp"
#include "core/text.hpp"
#include "kernfit/error.hpp"

namespace kernfit::formula {
namespace {

// These keep every walk over a graph, and the parser itself, well within the stack.
constexpr int deepest_nesting = 200;
constexpr int most_nodes = 4000;

struct Function {
  Op op;
  bool is_reciprocal = false;
};

const std::map<std::string, Function>& functions() {
  static const auto known = [] {
    std::map<std::string, Function> all{
        {"ln", {Op::log}},          {"pow", {Op::power}},       {"arctan2", {Op::atan2}},
        {"sec", {Op::cos, true}},   {"csc", {Op::sin, true}},   {"cot", {Op::tan, true}},
        {"sech", {Op::cosh, true}}, {"csch", {Op::sinh, true}}, {"coth", {Op::tanh, true}}};
    for (const OpRow& facts : op_rows) {
      if (facts.notation == Notation::function) all.emplace(facts.name, Function{facts.op});
    }
    for (const Op op : {Op::asin, Op::acos, Op::atan, Op::asinh, Op::acosh, Op::atanh}) {
      all.emplace("arc" + std::string(name_of(op).substr(1)), Function{op});
    }
    return all;
  }();
  return known;
}

// Recursive descent, a method for each level of precedence from the loosest to the tightest.
class Parser {
 public:
  Parser(std::string text, Dialect dialect)
      : syntax_{std::move(text)}, tokens_(tokenize(syntax_.text)), dialect_(dialect) {}

  Syntax run() {
    skip_separators();
    while (dialect_ == Dialect::formula && is_name(peek()) && tokens_[at_ + 1].is("=")) define();
    if (peek().kind == Kind::end) {
      fail(syntax_.definitions.empty()
               ? "the formula is empty."
               : "the formula has only definitions. End it with response ~ model, as in y ~ a*x.",
           syntax_.definitions.empty() ? peek().span : syntax_.definitions.back().span);
    }
    const std::size_t first = at_;
    syntax_.model = either();
    if (dialect_ == Dialect::formula && peek().is("~")) {
      const Span span{tokens_[first].span.begin, tokens_[at_ - 1].span.end};
      syntax_.response_name =
          at_ == first + 1 ? tokens_[first].spelling : syntax_.text.substr(span.begin, span.end - span.begin);
      syntax_.response = syntax_.model;
      ++at_;
      ++open_brackets_;  // Nothing follows the model, so its line breaks mean nothing.
      syntax_.model = either();
    }
    end_statement();
    if (peek().kind != Kind::end) fail("nothing may follow the model. Put definitions before it.", peek().span);
    return std::move(syntax_);
  }

 private:
  using Kind = Token::Kind;

  static bool is_name(const Token& token) { return token.kind == Kind::name || token.kind == Kind::quoted_name; }

  [[noreturn]] void fail(const std::string& problem, Span span) const {
    throw OptionError(problem + pointer_to(syntax_.text, span));
  }

  const Token& peek() {
    while (open_brackets_ > 0 && tokens_[at_].kind == Kind::line_break) ++at_;
    return tokens_[at_];
  }

  bool take(std::string_view symbol, std::string_view word = "") {
    if (!peek().is(symbol) && !(peek().kind == Kind::name && peek().spelling == word)) return false;
    ++at_;
    return true;
  }

  void skip_separators() {
    while (peek().is(";") || peek().kind == Kind::line_break) ++at_;
  }

  NodeId make(Op op, NodeId a, NodeId b = no_node, NodeId c = no_node) {
    if (syntax_.graph.size() > most_nodes) fail(formatted("the formula has over {} parts.", most_nodes), peek().span);
    return syntax_.graph.make(op, a, b, c);
  }

  NodeId truth(NodeId value) {
    if (is_comparison(syntax_.graph[value].op)) return value;
    const NodeId zero = syntax_.graph.constant(0);
    // In a condition on rows, a gap is not true.
    return dialect_ == Dialect::condition ? make(Op::less, zero, make(Op::abs, value))
                                          : make(Op::not_equal, value, zero);
  }

  [[noreturn]] void fail_at_stray_token() {
    const Token& token = peek();
    if (token.is(")")) fail("this bracket closes nothing.", token.span);
    if (token.is("=")) fail("= only defines a name. Use == to compare, and ~ before the model.", token.span);
    if (token.is(",")) fail("a comma only separates a function's arguments. Write decimals with a point.", token.span);
    if (token.is("~")) fail("~ belongs once, between the response and the model.", token.span);
    if (tokens_[at_ - 1].kind == Kind::line_break && is_name(token) && tokens_[at_ + 1].is("=")) {
      fail("nothing may follow the model. Put definitions before it.", token.span);
    }
    fail(formatted("an operator is missing before {}. Write * to multiply, and put a name with spaces in backticks.",
                   in_quotes(token.spelling)),
         token.span);
  }

  void end_statement() {
    if (!peek().is(";") && peek().kind != Kind::line_break && peek().kind != Kind::end) fail_at_stray_token();
    skip_separators();
  }

  void define() {
    const Token& name = tokens_[at_];
    at_ += 2;
    const NodeId value = either();
    if (defined_.contains(name.spelling)) fail(in_quotes(name.spelling) + " is defined twice.", name.span);
    const auto used = std::ranges::find(syntax_.symbols, name.spelling, &Symbol::name);
    if (used != syntax_.symbols.end()) fail(in_quotes(name.spelling) + " is used before it is defined.", used->span);
    defined_[name.spelling] = value;
    syntax_.definitions.push_back({name.spelling, name.span});
    syntax_.defined_nodes.push_back(value);
    end_statement();
  }

  NodeId either() {
    NodeId value = both();
    while (take("|", "or")) {
      value = truth(value);
      value = make(Op::max, value, truth(both()));
    }
    return value;
  }

  NodeId both() {
    NodeId value = denial();
    while (take("&", "and")) {
      value = truth(value);
      value = make(Op::min, value, truth(denial()));
    }
    return value;
  }

  NodeId denial() {
    int denials = 0;
    while (take("!", "not")) ++denials;
    NodeId value = comparison();
    for (; denials > 0; --denials) value = make(Op::equal, value, syntax_.graph.constant(0));
    return value;
  }

  // 1 < x < 2 means both, as in mathematics.
  NodeId comparison() {
    static const std::map<std::string, Op> ops{{"<", Op::less},        {">", Op::less},   {"<=", Op::less_equal},
                                               {">=", Op::less_equal}, {"==", Op::equal}, {"!=", Op::not_equal}};
    NodeId left = sum();
    NodeId all = no_node;
    while (peek().kind == Kind::symbol && ops.contains(peek().spelling)) {
      const std::string& symbol = tokens_[at_++].spelling;
      const NodeId right = sum();
      const NodeId test = symbol[0] == '>' ? make(ops.at(symbol), right, left) : make(ops.at(symbol), left, right);
      all = all == no_node ? test : make(Op::min, all, test);
      left = right;
    }
    return all == no_node ? left : all;
  }

  NodeId sum() {
    NodeId value = product();
    while (peek().is("+") || peek().is("-")) {
      const Op op = tokens_[at_++].is("+") ? Op::add : Op::subtract;
      value = make(op, value, product());
    }
    return value;
  }

  NodeId product() {
    NodeId value = signed_power();
    while (peek().is("*") || peek().is("/")) {
      const Op op = tokens_[at_++].is("*") ? Op::multiply : Op::divide;
      value = make(op, value, signed_power());
    }
    return value;
  }

  NodeId signed_power() {
    while (tokens_[at_].kind == Kind::line_break) ++at_;  // After an operator, a line goes on.
    if (depth_++ > deepest_nesting)
      fail(formatted("the formula is nested more than {} deep.", deepest_nesting), peek().span);
    const NodeId value = take("-") ? make(Op::negate, signed_power()) : take("+") ? signed_power() : power();
    --depth_;
    return value;
  }

  NodeId power() {
    const NodeId base = atom();
    if (take("\u00B2")) return make(Op::power, base, syntax_.graph.constant(2));
    if (take("\u00B3")) return make(Op::power, base, syntax_.graph.constant(3));
    return take("^") ? make(Op::power, base, signed_power()) : base;
  }

  NodeId atom() {
    const Token& token = peek();
    if (token.is("(")) return bracketed(false)[0];
    if (token.kind == Kind::end) fail("the formula ends where a value belongs.", token.span);
    if (token.kind == Kind::symbol) fail("a value is missing before " + in_quotes(token.spelling) + ".", token.span);
    ++at_;
    if (token.kind == Kind::number) return syntax_.graph.constant(token.number);
    if (token.kind == Kind::name && peek().is("(")) return call(token);
    const bool is_text = token.kind == Kind::text;
    if (is_text && dialect_ == Dialect::formula) fail("a column's name goes in backticks, not quotes.", token.span);
    if (!is_text && defined_.contains(token.spelling)) return defined_[token.spelling];
    auto& symbols = syntax_.symbols;
    const auto is_same = [&](const Symbol& seen) { return seen.name == token.spelling && seen.is_text == is_text; };
    const auto number = std::ranges::find_if(symbols, is_same) - symbols.begin();
    if (number == std::ssize(symbols)) symbols.push_back({token.spelling, token.span, is_text});
    return syntax_.graph.input(static_cast<int>(number));
  }

  std::vector<NodeId> bracketed(bool is_list) {
    const Span opening = tokens_[at_++].span;
    ++open_brackets_;
    std::vector<NodeId> values{either()};
    while (is_list && take(",")) values.push_back(either());
    if (peek().kind == Kind::end || peek().is(";") || peek().is("~")) fail("this bracket is never closed.", opening);
    if (!take(")")) fail_at_stray_token();
    --open_brackets_;
    return values;
  }

  NodeId call(const Token& name) {
    const auto found = functions().find(name.spelling);
    if (found == functions().end()) {
      std::vector<std::string> names;
      for (const auto& entry : functions()) names.push_back(entry.first);
      const std::size_t dot = name.spelling.rfind('.');  // As in np.exp.
      const std::string hint = suggestion(name.spelling.substr(dot + 1), names);
      fail(formatted("there is no function {}.{}", in_quotes(name.spelling),
                     hint.empty() ? " To multiply, write * before the bracket." : hint),
           name.span);
    }
    const auto [op, is_reciprocal] = found->second;
    std::vector<NodeId> operands = bracketed(true);
    const bool takes_more = op == Op::min || op == Op::max;
    while (takes_more && operands.size() > 2) {
      const NodeId last = operands.back();
      operands.pop_back();
      operands.back() = make(op, operands.back(), last);
    }
    if (std::ssize(operands) != arity(op)) {
      fail(formatted("{} takes {}{}, not {}.", name.spelling, takes_more ? "at least " : "",
                     count_of(arity(op), "argument"), operands.size()),
           name.span);
    }
    operands.resize(3, no_node);
    const NodeId value = make(op, operands[0], operands[1], operands[2]);
    return is_reciprocal ? make(Op::divide, syntax_.graph.constant(1), value) : value;
  }

  Syntax syntax_;
  std::vector<Token> tokens_;
  Dialect dialect_;
  std::map<std::string, NodeId> defined_;
  std::size_t at_ = 0;
  int open_brackets_ = 0;
  int depth_ = 0;
};

}  // namespace

Syntax parse(std::string text, Dialect dialect) {
  if (text.size() > most_formula_bytes) {
    throw OptionError(formatted("the formula is longer than the {} bytes that it may have.", most_formula_bytes));
  }
  return Parser(std::move(text), dialect).run();
}

}  // namespace kernfit::formula
