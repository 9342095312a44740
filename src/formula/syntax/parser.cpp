#include "formula/syntax/parser.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "core/text.hpp"
#include "formula/syntax/functions.hpp"
#include "kernfit/error.hpp"

namespace kernfit::formula {
namespace {

// These keep every walk over a graph, and the parser itself, well within the stack.
constexpr int deepest_nesting = 200;
constexpr int most_nodes = 4000;

// Recursive descent, a method for each level of precedence from the loosest to the tightest.
class Parser {
 public:
  // It reads the syntax's text from `first` on.
  Parser(Syntax& syntax, std::size_t first, Dialect dialect)
      : syntax_(syntax), tokens_(tokenize(syntax.text, first)), dialect_(dialect) {}

  void read_statements() {
    for (skip_separators(); peek().kind != Kind::end; end_statement()) {
      if (!syntax_.responses.empty() && syntax_.responses[0].measured == no_node)
        fail("nothing may follow the model. Put definitions before it.", peek().span);
      dialect_ == Dialect::formula&& starts_definition(at_) ? define() : add_response();
    }
    if (syntax_.responses.empty() && syntax_.definitions.empty()) fail("the formula is empty.", peek().span);
    if (syntax_.responses.empty()) {
      fail("the formula has only definitions. End it with response ~ model, as in y ~ a*x.",
           syntax_.definitions.back().span);
    }
    if (dialect_ != Dialect::formula) return;
    check_quotes(syntax_.all(&Response::model));
    check_quotes(syntax_.all(&Response::measured));
  }

  NodeId read_expression(NodeId model) {
    model_ = model;
    const NodeId value = real_expression("a sigma");
    if (peek().kind != Kind::end) fail_at_stray_token();
    check_quotes({value});
    return value;
  }

 private:
  using Kind = Token::Kind;

  static bool is_name(const Token& token) { return token.kind == Kind::name || token.kind == Kind::quoted_name; }
  static bool ends_line(const Token& token) {
    return token.is(";") || token.kind == Kind::line_break || token.kind == Kind::end;
  }
  bool starts_definition(std::size_t at) const { return is_name(tokens_[at]) && tokens_[at + 1].is("="); }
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

  void skip_separators() {
    while (peek().is(";") || peek().kind == Kind::line_break) ++at_;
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

  void end_statement() {
    if (!ends_line(peek())) fail_at_stray_token();
    skip_separators();
  }

  void define() {
    const Token& name = tokens_[at_];
    at_ += 2;
    const Complex value = either();
    if (definition_of(name) != nullptr) fail(in_quotes(name.spelling) + " is defined twice.", name.span);
    for (const Symbol& used : syntax_.symbols) {
      if (used.name == name.spelling && !used.is_text)
        fail(in_quotes(name.spelling) + " is used before it is defined.", used.span);
    }
    syntax_.definitions.push_back({name.spelling, name.span, value});
  }

  const Definition* definition_of(const Token& name) const {
    const auto found = std::ranges::find(syntax_.definitions, name.spelling, &Definition::name);
    return found == syntax_.definitions.end() ? nullptr : &*found;
  }

  // A model goes on over line breaks, up to a line that is a statement of its own.
  std::size_t find_model_end() const {
    std::size_t line = 0;
    for (std::size_t at = at_;; ++at) {
      if (tokens_[at].is(";") || tokens_[at].kind == Kind::end) return at;
      if (tokens_[at].kind == Kind::line_break) line = at;
      if (line > 0 && (tokens_[at].is("~") || (at == line + 1 && starts_definition(at)))) return line;
    }
  }

  void add_response() {
    const std::size_t first = at_;
    Response response{real_expression("a response or a model")};
    const Span span = span_from(first);
    const bool is_name_alone = at_ == first + 1;
    if (dialect_ == Dialect::formula && take("~")) {
      response.name = is_name_alone ? tokens_[first].spelling : syntax_.text.substr(span.begin, span.end - span.begin);
      if (std::ranges::count(syntax_.responses, response.name, &Response::name) > 0)
        fail(in_quotes(response.name) + " has a model already.", span);
      model_end_ = find_model_end();
      response.measured = std::exchange(response.model, real_expression("a model"));
    } else if (!syntax_.responses.empty()) {
      fail("only a definition or another response ~ model may follow the model.", span);
    }
    syntax_.responses.push_back(std::move(response));
  }

  void check_quotes(const std::vector<NodeId>& roots) const {
    const auto check = [&](NodeId id) {
      const Node& node = syntax_.graph[id];
      if (node.op != Op::input || !syntax_.symbols[node.input].is_text) return;
      fail("a column's name goes in backticks, not quotes. Text in quotes can only be compared.",
           syntax_.symbols[node.input].span);
    };
    std::ranges::for_each(roots, check);
    for (const NodeId id : syntax_.graph.needed_by(roots)) {
      if (!is_comparison(syntax_.graph[id].op)) std::ranges::for_each(syntax_.graph[id].operands(), check);
    }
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
    ++at_;
    if (token.kind == Kind::number) return {syntax_.graph.constant(token.number)};
    if (token.kind == Kind::imaginary) return {syntax_.graph.constant(0), syntax_.graph.constant(token.number)};
    if (token.kind == Kind::name && peek().is("(")) return call(token);
    if (token.kind == Kind::text) return {input_for({token.spelling, token.span, true})};
    if (model_ != no_node && token.kind == Kind::name && token.spelling == "model") return {model_};
    if (const Definition* definition = definition_of(token)) return definition->value;
    return {input_for(peek().is("[") ? indexed(token) : Symbol{token.spelling, token.span})};
  }

  Symbol indexed(const Token& name) {
    const std::size_t first = at_ - 1;
    const bool is_index = dialect_ == Dialect::formula && is_name(tokens_[at_ + 1]) && tokens_[at_ + 2].is("]");
    if (!is_index) fail_at_square_bracket();
    at_ += 3;
    return {.name = name.spelling, .span = span_from(first), .index = tokens_[at_ - 2].spelling};
  }

  NodeId input_for(const Symbol& symbol) {
    auto& symbols = syntax_.symbols;
    const auto is_same = [&](const Symbol& seen) {
      return seen.name == symbol.name && seen.is_text == symbol.is_text && !seen.is_column;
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
    std::vector<std::string> names;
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
  std::size_t at_ = 0;
  // Line breaks before this token mean nothing.
  std::size_t model_end_ = 0;
  int open_brackets_ = 0;
  int depth_ = 0;
};

void check_length(const std::string& text) {
  if (text.size() > most_formula_bytes)
    throw OptionError(formatted("the formula is longer than the {} bytes that it may have.", most_formula_bytes));
}

}  // namespace

Syntax parse(std::string text, Dialect dialect) {
  check_length(text);
  Syntax syntax{std::move(text)};
  Parser(syntax, 0, dialect).read_statements();
  return syntax;
}

NodeId parse_more(Syntax& syntax, const std::string& text, NodeId model) {
  check_length(text);
  syntax.text += '\n' + text;
  return Parser(syntax, syntax.text.size() - text.size(), Dialect::formula).read_expression(model);
}

}  // namespace kernfit::formula
