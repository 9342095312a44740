#include "formula/syntax/states.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "core/text.hpp"
#include "core/unicode.hpp"
#include "kernfit/error.hpp"

namespace kernfit::formula {
namespace {

// Reads dS, d`S` or d(S), and moves past it.
std::optional<std::string> differential(std::span<const Token> tokens, std::size_t& at) {
  const Token& first = tokens[at];
  if (first.kind != Token::Kind::name || !first.spelling.starts_with('d')) return std::nullopt;
  if (first.spelling.size() > 1) return ++at, first.spelling.substr(1);
  if (tokens[at + 1].kind == Token::Kind::quoted_name) return at += 2, tokens[at - 1].spelling;
  if (tokens[at + 1].is("(") && tokens[at + 2].is_name() && tokens[at + 3].is(")"))
    return at += 4, tokens[at - 2].spelling;
  return std::nullopt;
}

[[noreturn]] void fail_at(const Syntax& syntax, const std::string& problem, Span span) {
  throw OptionError(problem + pointer_to(syntax.text, span));
}

// `path` has the states whose first values wait for this one.
NodeId first_value_of(Syntax& syntax, int state, std::vector<int> path) {
  Signal& signal = syntax.signals.list[state];
  if (std::ranges::count(path, state) > 0)
    fail_at(syntax, formatted("the first value of {} depends on itself.", in_quotes(signal.name)), signal.span);
  path.push_back(state);
  if (signal.parts[1] == no_node) return signal.parts[1] = syntax.graph.constant(0);
  const auto replace = [&](int input) {
    const Symbol& symbol = syntax.symbols[input];
    if (symbol.signal < 0) return no_node;
    if (symbol.is_first_value) return first_value_of(syntax, symbol.signal, path);
    fail_at(syntax, "a first value may use numbers, parameters, columns and other first values, as in S(0) = N - I(0).",
            symbol.span);
  };
  return signal.parts[1] = syntax.graph.with_inputs(signal.parts[1], replace);
}

}  // namespace

std::optional<RateHead> rate_name(std::span<const Token> tokens) {
  std::size_t at = 0;
  const std::optional<std::string> state = differential(tokens, at);
  if (!state || !tokens[at++].is("/")) return std::nullopt;
  const std::optional<std::string> time = differential(tokens, at);
  return time ? std::optional(RateHead{*state, *time, at}) : std::nullopt;
}

std::optional<RateHead> rate_head(std::span<const Token> tokens) {
  std::optional<RateHead> head = rate_name(tokens);
  return head && tokens[head->tokens++].is("=") ? head : std::nullopt;
}

bool starts_first_value(std::span<const Token> tokens) {
  if (!tokens[0].is_name() || !tokens[1].is("(")) return false;
  const auto close = std::ranges::find_if(tokens, [](const Token& token) { return token.is(")"); });
  return close != tokens.end() && close[1].is("=");
}

bool starts_dose(std::span<const Token> tokens) {
  return tokens[0].is_name() && (tokens[1].is("+") || tokens[1].is("-")) && tokens[2].is("=");
}

void declare_states(std::span<const Token> tokens, Syntax& syntax) {
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const bool starts_line = at == 0 || tokens[at - 1].is(";") || tokens[at - 1].kind == Token::Kind::line_break;
    const std::optional<RateHead> head = starts_line ? rate_head(tokens.subspan(at)) : std::nullopt;
    if (!head) continue;
    const Span span{tokens[at].span.begin, tokens[at + head->tokens - 2].span.end};
    if (head->state[0] >= '0' && head->state[0] <= '9' && head->time.ends_with(head->state[0]))
      fail_at(syntax, "write a higher derivative as states of its own, as in dx/dt = v; dv/dt = -k*x.", span);
    if (state_named(syntax, head->state) >= 0) fail_at(syntax, in_quotes(head->state) + " has a rate already.", span);
    if (std::ssize(syntax.signals.list) == most_states)
      fail_at(syntax, formatted("a model may have at most {} states.", most_states), span);
    syntax.signals.list.push_back({Signal::Kind::state, head->state, span, {no_node, no_node}});
  }
}

int state_named(const Syntax& syntax, const std::string& name) {
  const std::vector<Signal>& list = syntax.signals.list;
  const auto found = std::ranges::find_if(list, [&](const Signal& signal) {
    return signal.kind == Signal::Kind::state && composed(signal.name) == composed(name);
  });
  return found == list.end() ? -1 : static_cast<int>(found - list.begin());
}

void settle_states(Syntax& syntax) {
  Signals& signals = syntax.signals;
  for (int at = 0; at < std::ssize(signals.list) && signals.list[at].kind == Signal::Kind::state; ++at) {
    if (signals.list[at].parts[0] == no_node) fail_at(syntax, "a rate must begin a statement.", signals.list[at].span);
    first_value_of(syntax, at, {});
  }
  std::vector<NodeId> driving = signals.parts_of(Signal::Kind::state, 0);
  for (const Dose& dose : signals.doses) driving.push_back(dose.amount);
  for (const int input : syntax.graph.inputs_under(syntax.with_parts(driving))) {
    const Symbol& symbol = syntax.symbols[input];
    if (symbol.signal >= 0 && signals.list[symbol.signal].kind == Signal::Kind::convolution)
      fail_at(syntax, "conv has a value only on the rows, so a rate or a dose cannot use it.", symbol.span);
  }
  for (const int input : syntax.graph.inputs_under(syntax.all(&Response::measured))) {
    if (syntax.symbols[input].signal >= 0)
      fail_at(syntax, "a response can use only its own row's columns.", syntax.symbols[input].span);
  }
}

}  // namespace kernfit::formula
