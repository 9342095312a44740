// Parsing expressions. Only parser.cpp uses this.
#pragma once

#include <algorithm>
#include <utility>

#include "core/format.hpp"
#include "core/text.hpp"
#include "formula/syntax/functions.hpp"
#include "formula/syntax/parser.hpp"
#include "formula/syntax/states.hpp"
#include "kernfit/error.hpp"

namespace kernfit::formula {

// Recursive descent, a method for each level of precedence from the loosest to the tightest.
class ExpressionParser {
 public:
  // It reads the syntax's text from `first` on.
  ExpressionParser(Syntax& syntax, std::size_t first, Dialect dialect)
      : syntax_(syntax), tokens_(tokenize(syntax.text, first)), dialect_(dialect) {}

 protected:
  using Kind = Token::Kind;

  // These keep every walk over a graph, and the parser itself, well within the stack.
  static constexpr int deepest_nesting = 200;
  static constexpr int most_nodes = 4000;

  std::span<const Token> from(std::size_t at) const { return std::span(tokens_).subspan(at); }
  Span span_from(std::size_t first) const { return {tokens_[first].span.begin, tokens_[at_ - 1].span.end}; }

  [[noreturn]] void fail(const std::string& problem, Span span) const {
    throw OptionError(problem + pointer_to(syntax_.text, span));
  }

  const Token& peek() {
    while ((open_brackets_ > 0 || at_ < model_end_) && tokens_[at_].kind == Kind::line_break) ++at_;
    return tokens_[at_];
  }

  bool take(std::string_view symbol, std::string_view word = "") {
    if (!peek().is(symbol) && !(peek().kind == Kind::name && peek().spelling == word)) return false;
    ++at_;
    return true;
  }

  NodeId make(Op op, NodeId a, NodeId b = no_node, NodeId c = no_node) {
    if (syntax_.graph.size() > most_nodes) fail(formatted("the formula has over {} parts.", most_nodes), peek().span);
    return syntax_.graph.make(op, a, b, c);
  }

  // `token` stands for the operation.
  Complex make(Op op, const Token& token, Complex a, Complex b = {}, Complex c = {}) {
    if (a.is_real() && b.is_real() && c.is_real()) return {make(op, a.re, b.re, c.re)};
    if (op == Op::where && a.is_real()) {
      const auto imaginary = [&](Complex value) { return value.is_real() ? syntax_.graph.constant(0) : value.im; };
      return {make(op, a.re, b.re, c.re), make(op, a.re, imaginary(b), imaginary(c))};
    }
    if (syntax_.graph.size() > most_nodes) fail(formatted("the formula has over {} parts.", most_nodes), token.span);
    return or_fail(make_complex(syntax_.graph, op, a, b), token);
  }

  Complex or_fail(std::optional<Complex> value, const Token& token) const {
    if (!value) fail(token.spelling + " takes only real numbers. Use re, im, abs or arg.", token.span);
    return *value;
  }

  NodeId real_expression(std::string_view role) {
    peek();
    const std::size_t first = at_;
    const Complex value = either();
    if (!value.is_real()) {
      fail(formatted("{} must be real, and this is complex. Use re, im, abs or arg, as in u ~ re(z); v ~ im(z).", role),
           span_from(first));
    }
    return value.re;
  }

  Complex truth(Complex value, const Token& token) {
    if (value.is_real() && is_comparison(syntax_.graph[value.re].op)) return value;
    const Complex zero{syntax_.graph.constant(0)};
    // In a condition on rows, a gap is not true.
    return dialect_ == Dialect::condition ? make(Op::less, token, zero, make(Op::abs, token, value))
                                          : make(Op::not_equal, token, value, zero);
  }

  [[noreturn]] void fail_at_stray_token() {
    const Token& token = peek();
    if (token.is(")") || token.is("]")) fail("this bracket closes nothing.", token.span);
    if (token.is("[")) fail_at_square_bracket();
    if (token.is("=")) fail("= only defines a name. Use == to compare, and ~ before the model.", token.span);
    if (token.is(",")) fail("a comma only separates a function's arguments. Write decimals with a point.", token.span);
    if (token.is("~")) fail("~ belongs once, between the response and the model.", token.span);
    fail(formatted("an operator is missing before {}. Write * to multiply, and put a name with spaces in backticks.",
                   in_quotes(token.spelling)),
         token.span);
  }

  [[noreturn]] void fail_at_square_bracket() {
    fail(
        "[ only follows a parameter, to name a column, as in a[run]. Use round brackets. A column name that holds it "
        "goes in backticks.",
        peek().span);
  }

  // The (0) of S(0).
  void take_start_time() {
    const std::size_t first = at_;
    const Complex time = bracketed(false)[0];
    const Node node = syntax_.graph[time.re];
    if (!time.is_real() || node.op != Op::constant || !std::isfinite(node.value))
      fail("the starting time must be a number, as in S(0).", span_from(first));
    if (std::exchange(has_start_time_, true) && node.value != syntax_.signals.start_time)
      fail(formatted("all the states start at one time, which is {} before.", syntax_.signals.start_time),
           span_from(first));
    syntax_.signals.start_time = node.value;
  }

  const Definition* definition_of(const Token& name) const {
    const auto found = std::ranges::find(syntax_.definitions, name.spelling, &Definition::name);
    return found == syntax_.definitions.end() ? nullptr : &*found;
  }

  Complex either() {
    Complex value = both();
    while (take("|", "or")) {
      const Token& token = tokens_[at_ - 1];
      value = truth(value, token);
      value = make(Op::max, token, value, truth(both(), token));
    }
    return value;
  }

  Complex both() {
    Complex value = denial();
    while (take("&", "and")) {
      const Token& token = tokens_[at_ - 1];
      value = truth(value, token);
      value = make(Op::min, token, value, truth(denial(), token));
    }
    return value;
  }

  Complex denial() {
    const Token& token = peek();
    int denials = 0;
    while (take("!", "not")) ++denials;
    Complex value = comparison();
    for (; denials > 0; --denials) value = make(Op::equal, token, value, {syntax_.graph.constant(0)});
    return value;
  }

  // 1 < x < 2 means both, as in mathematics.
  Complex comparison() {
    static const std::map<std::string, Op> ops{{"<", Op::less},        {">", Op::less},   {"<=", Op::less_equal},
                                               {">=", Op::less_equal}, {"==", Op::equal}, {"!=", Op::not_equal}};
    Complex left = sum();
    NodeId all = no_node;
    while (peek().kind == Kind::symbol && ops.contains(peek().spelling)) {
      const Token& token = tokens_[at_++];
      const Op op = ops.at(token.spelling);
      const Complex right = sum();
      const NodeId test = (token.spelling[0] == '>' ? make(op, token, right, left) : make(op, token, left, right)).re;
      all = all == no_node ? test : make(Op::min, all, test);
      left = right;
    }
    return all == no_node ? left : Complex{all};
  }

  Complex sum() {
    Complex value = product();
    while (peek().is("+") || peek().is("-")) {
      const Token& token = tokens_[at_++];
      value = make(token.is("+") ? Op::add : Op::subtract, token, value, product());
    }
    return value;
  }

  Complex product() {
    Complex value = signed_power();
    while (peek().is("*") || peek().is("/")) {
      const Token& token = tokens_[at_++];
      value = make(token.is("*") ? Op::multiply : Op::divide, token, value, signed_power());
    }
    return value;
  }

  Complex signed_power() {
    while (tokens_[at_].kind == Kind::line_break) ++at_;  // After an operator, a line goes on.
    const Token& token = peek();
    if (depth_++ > deepest_nesting)
      fail(formatted("the formula is nested more than {} deep.", deepest_nesting), token.span);
    const Complex value = take("-") ? make(Op::negate, token, signed_power()) : take("+") ? signed_power() : power();
    --depth_;
    return value;
  }

  Complex power() {
    const Complex base = atom();
    const Token& token = peek();
    if (take("\u00B2")) return make(Op::power, token, base, {syntax_.graph.constant(2)});
    if (take("\u00B3")) return make(Op::power, token, base, {syntax_.graph.constant(3)});
    return take("^") ? make(Op::power, token, base, signed_power()) : base;
  }

  Complex atom() {
    const Token& token = peek();
    if (token.is("(")) return bracketed(false)[0];
    if (token.is("[")) fail_at_square_bracket();
    if (token.kind == Kind::end) fail("the formula ends where a value belongs.", token.span);
    if (token.kind == Kind::symbol) fail("a value is missing before " + in_quotes(token.spelling) + ".", token.span);
    if (const std::optional<RateHead> name = rate_name(from(at_)); name && state_named(syntax_, name->state) >= 0)
      return {take_rate(*name)};
    ++at_;
    if (token.kind == Kind::number) return {syntax_.graph.constant(token.number)};
    if (token.kind == Kind::imaginary) return {syntax_.graph.constant(0), syntax_.graph.constant(token.number)};
    if (const int state = token.is_name() ? state_named(syntax_, token.spelling) : -1; state >= 0) {
      if (peek().is("(") && (place_ == Place::first_value || !functions().contains(token.spelling)))
        return {state_at(token, state)};
      if (place_ == Place::model && !peek().is("("))
        return {input_for({.name = token.spelling, .span = token.span, .signal = state})};
    }
    if (token.kind == Kind::name && peek().is("(")) return call(token);
    if (token.kind == Kind::text) return {input_for({token.spelling, token.span, true})};
    if (model_ != no_node && token.kind == Kind::name && token.spelling == "model") return {model_};
    if (const Definition* definition = definition_of(token)) return definition->value;
    return {input_for(peek().is("[") ? indexed(token) : Symbol{token.spelling, token.span})};
  }

  NodeId take_rate(const RateHead& name) {
    at_ += name.tokens;
    const NodeId rate = syntax_.signals.list[state_named(syntax_, name.state)].parts[0];
    if (rate == no_node || input_for({name.time, tokens_[at_ - 1].span}) != syntax_.signals.time)
      fail("a rate can be used only after its own line, and as that writes it.", span_from(at_ - name.tokens));
    return rate;
  }

  // S(t), or in a first value, S(0).
  NodeId state_at(const Token& name, int state) {
    const std::size_t first = at_ - 1;
    const bool is_first_value = place_ == Place::first_value;
    if (is_first_value) {
      take_start_time();
    } else if (const NodeId time = bracketed(false)[0].re; time != syntax_.signals.time) {
      fail(formatted("a state is known only at the present time. Write {} alone, and * to multiply.", name.spelling),
           span_from(first));
    }
    return input_for(
        {.name = name.spelling, .span = span_from(first), .signal = state, .is_first_value = is_first_value});
  }

  NodeId call_over_rows(const Token& name) {
    const bool is_lookup = name.spelling == "interp";
    Signal signal{is_lookup ? Signal::Kind::lookup : Signal::Kind::convolution, name.spelling, name.span};
    for (const Complex argument : bracketed(true)) {
      if (!argument.is_real()) or_fail({}, name);
      signal.parts.push_back(argument.re);
    }
    if (const std::size_t wanted = is_lookup ? 3 : 2; signal.parts.size() != wanted)
      fail(formatted("{} takes {} arguments, not {}.", name.spelling, wanted, signal.parts.size()), name.span);
    std::vector<Signal>& list = syntax_.signals.list;
    const auto is_same = [&](const Signal& other) { return other.kind == signal.kind && other.parts == signal.parts; };
    const auto number = static_cast<int>(std::ranges::find_if(list, is_same) - list.begin());
    if (number == std::ssize(list)) list.push_back(signal);
    return input_for({.span = name.span, .signal = number});
  }

  Symbol indexed(const Token& name) {
    const std::size_t first = at_ - 1;
    const bool is_index = dialect_ == Dialect::formula && tokens_[at_ + 1].is_name() && tokens_[at_ + 2].is("]");
    if (!is_index) fail_at_square_bracket();
    at_ += 3;
    return {.name = name.spelling, .span = span_from(first), .index = tokens_[at_ - 2].spelling};
  }

  NodeId input_for(const Symbol& symbol) {
    auto& symbols = syntax_.symbols;
    const auto is_same = [&](const Symbol& seen) {
      return seen.name == symbol.name && seen.is_text == symbol.is_text && !seen.is_column &&
             seen.signal == symbol.signal && seen.is_first_value == symbol.is_first_value;
    };
    const auto number = std::ranges::find_if(symbols, is_same) - symbols.begin();
    if (number == std::ssize(symbols)) symbols.push_back(symbol);
    if (const std::string& index = symbols[number].index; index != symbol.index) {
      fail(formatted("{} has {} before. Write it the same way everywhere.", in_quotes(symbol.name),
                     index.empty() ? "no index" : "the index " + in_quotes(index)),
           symbol.span);
    }
    return syntax_.graph.input(static_cast<int>(number));
  }

  std::vector<Complex> bracketed(bool is_list) {
    const Span opening = tokens_[at_++].span;
    ++open_brackets_;
    std::vector<Complex> values{either()};
    while (is_list && take(",")) values.push_back(either());
    if (peek().kind == Kind::end || peek().is(";") || peek().is("~")) fail("this bracket is never closed.", opening);
    if (!take(")")) fail_at_stray_token();
    --open_brackets_;
    return values;
  }

  Function function_of(const Token& name) const {
    const auto is_offered = [&](const Function& function) {
      return facts_of(function.op).notation != Notation::slope || dialect_ == Dialect::slope;
    };
    const auto found = functions().find(name.spelling);
    if (found != functions().end() && is_offered(found->second)) return found->second;
    std::vector<std::string> names{"conv", "interp"};
    for (const auto& [known, function] : functions()) {
      if (is_offered(function)) names.push_back(known);
    }
    const std::size_t dot = name.spelling.rfind('.');  // As in np.exp.
    const std::string hint = suggestion(name.spelling.substr(dot + 1), names);
    fail(formatted("there is no function {}.{}", in_quotes(name.spelling),
                   hint.empty() ? " To multiply, write * before the bracket." : hint),
         name.span);
  }

  Complex call(const Token& name) {
    if (name.spelling == "conv" || name.spelling == "interp") {
      if (dialect_ != Dialect::formula) fail(name.spelling + " is for a model, not for a condition.", name.span);
      return {call_over_rows(name)};
    }
    const auto [op, form] = function_of(name);
    std::vector<Complex> operands = bracketed(true);
    const bool takes_more = op == Op::min || op == Op::max;
    while (takes_more && operands.size() > 2) {
      const Complex last = operands.back();
      operands.pop_back();
      operands.back() = make(op, name, operands.back(), last);
    }
    if (std::ssize(operands) != arity(op)) {
      fail(formatted("{} takes {}{}, not {}.", name.spelling, takes_more ? "at least " : "",
                     count_of(arity(op), "argument"), operands.size()),
           name.span);
    }
    if (form >= Function::Form::sign) return or_fail(make_composite(syntax_.graph, form, operands[0]), name);
    operands.resize(3);
    // A width's sign is ignored, as a Gaussian's is, so that a descent can pass through 0.
    for (int slot = 1; op == Op::voigt && slot < 3; ++slot) operands[slot] = make(Op::abs, name, operands[slot]);
    const Complex value = make(op, name, operands[0], operands[1], operands[2]);
    return form == Function::Form::reciprocal ? make(Op::divide, name, {syntax_.graph.constant(1)}, value) : value;
  }

  Syntax& syntax_;
  std::vector<Token> tokens_;
  Dialect dialect_;
  NodeId model_ = no_node;
  // Only in a model does a state come before a column of its name.
  enum class Place { model, response, first_value } place_ = Place::model;
  bool has_start_time_ = false;
  std::size_t at_ = 0;
  // Line breaks before this token mean nothing.
  std::size_t model_end_ = 0;
  int open_brackets_ = 0;
  int depth_ = 0;
};

}  // namespace kernfit::formula
