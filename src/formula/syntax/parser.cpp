#include "formula/syntax/parser.hpp"

#include "formula/syntax/expressions.hpp"

namespace kernfit::formula {
namespace {

// Reads statements.
class Parser : ExpressionParser {
 public:
  using ExpressionParser::ExpressionParser;

  void read_statements() {
    if (dialect_ == Dialect::formula) declare_states(tokens_, syntax_);
    for (skip_separators(); peek().kind != Kind::end; end_statement()) {
      if (!syntax_.responses.empty() && syntax_.responses[0].measured == no_node)
        fail("nothing may follow the model. Put definitions before it.", peek().span);
      read_statement();
    }
    if (syntax_.responses.empty() && syntax_.signals.time != no_node)
      fail("the formula does not say what was measured. End it with response ~ model, as in y ~ S.", peek().span);
    if (syntax_.responses.empty() && syntax_.definitions.empty()) fail("the formula is empty.", peek().span);
    if (syntax_.responses.empty()) {
      fail("the formula has only definitions. End it with response ~ model, as in y ~ a*x.",
           syntax_.definitions.back().span);
    }
    if (dialect_ != Dialect::formula) return;
    settle_states(syntax_);
    check_quotes(syntax_.fitted());
    check_quotes(syntax_.all(&Response::measured));
  }

  NodeId read_expression(NodeId model) {
    model_ = model;
    const NodeId value = real_expression("a sigma");
    if (peek().kind != Kind::end) fail_at_stray_token();
    check_quotes(syntax_.with_parts({value}));
    return value;
  }

 private:
  static bool ends_line(const Token& token) {
    return token.is(";") || token.kind == Kind::line_break || token.kind == Kind::end;
  }
  bool starts_definition(std::size_t at) const { return tokens_[at].is_name() && tokens_[at + 1].is("="); }
  bool starts_assignment(std::size_t at) const {
    return starts_definition(at) || rate_head(from(at)) || starts_first_value(from(at)) || starts_dose(from(at));
  }

  void skip_separators() {
    while (peek().is(";") || peek().kind == Kind::line_break) ++at_;
  }

  void end_statement() {
    if (!ends_line(peek())) fail_at_stray_token();
    skip_separators();
  }

  void read_statement() {
    if (dialect_ != Dialect::formula || !starts_assignment(at_)) return add_response();
    if (const std::optional<RateHead> head = rate_head(from(at_))) return add_rate(*head);
    starts_definition(at_) ? define() : starts_dose(from(at_)) ? add_dose() : add_first_value();
  }

  void add_rate(const RateHead& head) {
    const Span span = tokens_[at_ + head.tokens - 2].span;
    at_ += head.tokens;
    const NodeId time = input_for({head.time, span});
    if (const NodeId before = std::exchange(syntax_.signals.time, time); before != no_node && before != time)
      fail("all the rates must be over the same time.", span);
    const int state = state_named(syntax_, head.state);
    if (state < 0 || state_named(syntax_, head.time) >= 0) fail("what follows /d is the column of time.", span);
    const NodeId rate = real_expression("a rate");
    syntax_.signals.list[state].parts[0] = rate;
  }

  int take_state(std::string_view statement) {
    const Token& name = tokens_[at_++];
    const int state = state_named(syntax_, name.spelling);
    if (state < 0) {
      fail(formatted("only a state can have {}, and {} has no rate. Give it one, as in d{}/dt = 0.", statement,
                     in_quotes(name.spelling), name.spelling),
           name.span);
    }
    return state;
  }

  void add_first_value() {
    const Token& name = tokens_[at_];
    const int state = take_state("a first value");
    take_start_time();
    if (!take("=")) fail_at_stray_token();
    if (syntax_.signals.list[state].parts[1] != no_node)
      fail(in_quotes(name.spelling) + " has a first value already.", name.span);
    place_ = Place::first_value;
    const NodeId value = real_expression("a first value");
    place_ = Place::model;
    syntax_.signals.list[state].parts[1] = value;
  }

  void add_dose() {
    const std::size_t first = at_;
    const int state = take_state("a dose");
    const bool is_taken_away = tokens_[at_].is("-");
    at_ += 2;
    const NodeId amount = real_expression("a dose");
    syntax_.signals.doses.push_back({state, is_taken_away ? make(Op::negate, amount) : amount, span_from(first)});
  }

  void define() {
    const Token& name = tokens_[at_];
    if (state_named(syntax_, name.spelling) >= 0)
      fail(
          formatted("{0} is a state. For its first value, write {1}(0) = ...", in_quotes(name.spelling), name.spelling),
          name.span);
    at_ += 2;
    const Complex value = either();
    if (definition_of(name) != nullptr) fail(in_quotes(name.spelling) + " is defined twice.", name.span);
    for (const Symbol& used : syntax_.symbols) {
      if (used.name == name.spelling && !used.is_text)
        fail(in_quotes(name.spelling) + " is used before it is defined.", used.span);
    }
    syntax_.definitions.push_back({name.spelling, name.span, value});
  }

  // A model goes on over line breaks, up to a line that is a statement of its own.
  std::size_t find_model_end() const {
    std::size_t line = 0;
    for (std::size_t at = at_;; ++at) {
      if (tokens_[at].is(";") || tokens_[at].kind == Kind::end) return at;
      if (tokens_[at].kind == Kind::line_break) line = at;
      if (line > 0 && (tokens_[at].is("~") || (at == line + 1 && starts_assignment(at)))) return line;
    }
  }

  void add_response() {
    const std::size_t first = at_;
    place_ = Place::response;
    Response response{real_expression("a response or a model")};
    place_ = Place::model;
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
