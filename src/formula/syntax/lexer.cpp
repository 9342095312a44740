#include "formula/syntax/lexer.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <map>

#include "core/format.hpp"
#include "core/text.hpp"
#include "core/unicode.hpp"
#include "kernfit/error.hpp"

namespace kernfit::formula {
namespace {

struct Spelling {
  std::string_view written;
  std::string_view meant;
};

// The longer ones first. Those beyond ASCII come with a formula pasted from a paper; a space means a blank.
constexpr std::array<Spelling, 39> symbol_spellings{
    {{"**", "^"},          {"<=", "<="},         {">=", ">="},    {"==", "=="},    {"!=", "!="},     {"&&", "&"},
     {"||", "|"},          {"+", "+"},           {"-", "-"},      {"*", "*"},      {"/", "/"},       {"^", "^"},
     {"(", "("},           {")", ")"},           {",", ","},      {"<", "<"},      {">", ">"},       {"=", "="},
     {"~", "~"},           {";", ";"},           {"&", "&"},      {"|", "|"},      {"!", "!"},       {"\u2212", "-"},
     {"\u2013", "-"},      {"\u00D7", "*"},      {"\u00B7", "*"}, {"\u22C5", "*"}, {"\u2264", "<="}, {"\u2265", ">="},
     {"\u00B2", "\u00B2"}, {"\u00B3", "\u00B3"}, {" ", " "},      {"\t", " "},     {"\u00A0", " "},  {"\u2009", " "},
     {"\uFEFF", " "},      {"[", "["},           {"]", "]"}}};

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool continues_character(char letter) { return (static_cast<unsigned char>(letter) & 0xC0U) == 0x80U; }

bool starts_name(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || letter == '_' ||
         static_cast<unsigned char>(letter) >= 0x80;
}

class Lexer {
 public:
  Lexer(std::string_view text, std::size_t first) : text_(text), at_(first) {}

  std::vector<Token> run() {
    std::vector<Token> tokens;
    std::size_t last_end = at_;
    while (at_ < text_.size()) {
      if (peek() == '#') {
        at_ = std::min(text_.find_first_of("\r\n", at_), text_.size());
        continue;
      }
      begin_ = at_;
      Token token = next();
      token.span = {begin_, at_};
      if (token.is(" ")) continue;
      // What is missing at a line's end is missing after its last token, not after its comment.
      if (token.kind == Token::Kind::line_break) token.span = {last_end, last_end};
      last_end = token.span.end;
      // However its accents are written, a name is spelled as it first was.
      token.spelling = spellings_.try_emplace(composed(token.spelling), token.spelling).first->second;
      tokens.push_back(std::move(token));
    }
    tokens.push_back({.span = {last_end, last_end}});
    return tokens;
  }

 private:
  char peek(std::size_t ahead = 0) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }
  std::string taken() const { return std::string(text_.substr(begin_, at_ - begin_)); }

  const Spelling* symbol_here() const {
    const auto* found = std::ranges::find_if(
        symbol_spellings, [&](const Spelling& symbol) { return text_.substr(at_).starts_with(symbol.written); });
    return found == symbol_spellings.end() ? nullptr : found;
  }

  [[noreturn]] void fail(const std::string& problem) const {
    throw OptionError(problem + pointer_to(text_, {begin_, at_}));
  }

  Token next() {
    if (const Spelling* symbol = symbol_here()) {
      at_ += symbol->written.size();
      return {Token::Kind::symbol, std::string(symbol->meant)};
    }
    const char first = peek();
    if (is_digit(first) || (first == '.' && is_digit(peek(1)))) return number();
    ++at_;
    if (first == '\n' || first == '\r') return {Token::Kind::line_break};
    if (first == '`' || first == '"' || first == '\'') return quoted(first);
    if (!starts_name(first)) {
      const bool is_bracket = first == '{' || first == '}';
      fail(formatted("{} has no meaning in a formula. {}A column name that holds it goes in backticks.",
                     in_quotes(taken()), is_bracket ? "Use round brackets. " : ""));
    }
    while ((starts_name(peek()) || is_digit(peek()) || peek() == '.') && symbol_here() == nullptr) ++at_;
    return {Token::Kind::name, taken()};
  }

  Token number() {
    while (is_digit(peek()) || peek() == '.') ++at_;
    const std::size_t sign = peek(1) == '+' || peek(1) == '-' ? 1 : 0;
    if ((peek() == 'e' || peek() == 'E') && is_digit(peek(1 + sign))) {
      at_ += 1 + sign;
      while (is_digit(peek()) || peek() == '.') ++at_;
    }
    const std::optional<double> value = text_number(taken());
    if (!value) fail(in_quotes(taken()) + " is not a number that a formula can hold.");
    const bool is_imaginary =
        peek() == 'j' && !is_digit(peek(1)) && std::isalpha(static_cast<unsigned char>(peek(1))) == 0;
    at_ += is_imaginary ? 1 : 0;
    return {is_imaginary ? Token::Kind::imaginary : Token::Kind::number, taken(), *value};
  }

  Token quoted(char quote) {
    const std::size_t close = text_.find_first_of(std::string{quote, '\n', '\r'}, at_);
    if (close == std::string_view::npos || text_[close] != quote)
      fail(formatted("this {} is never closed.{}", quote,
                     quote == '\'' && begin_ > 0 && starts_name(text_[begin_ - 1]) ? " Write a rate as dx/dt." : ""));
    std::string inside(text_.substr(at_, close - at_));
    at_ = close + 1;
    return {quote == '`' ? Token::Kind::quoted_name : Token::Kind::text, std::move(inside)};
  }

  std::string_view text_;
  std::map<std::string, std::string> spellings_;
  std::size_t begin_ = 0;
  std::size_t at_;
};

std::size_t characters_in(std::string_view text) {
  return text.size() - std::ranges::count_if(text, continues_character);
}

}  // namespace

std::vector<Token> tokenize(std::string_view text, std::size_t first) { return Lexer(text, first).run(); }

std::string pointer_to(std::string_view text, Span span) {
  constexpr std::size_t context = 70;
  const std::string_view before = text.substr(0, span.begin);
  std::size_t first = std::max(before.find_last_of("\r\n") + 1, span.begin - std::min(span.begin, context));
  std::size_t last = std::min({text.find_first_of("\r\n", span.begin), span.begin + context, text.size()});
  while (first < span.begin && continues_character(text[first])) ++first;
  while (last < text.size() && continues_character(text[last])) ++last;

  std::string line(text.substr(first, last - first));
  std::ranges::replace_if(line, [](char letter) { return static_cast<unsigned char>(letter) < ' '; }, ' ');
  const std::size_t indent = characters_in(before.substr(first));
  const std::size_t width = characters_in(text.substr(span.begin, std::min(span.end, last) - span.begin));
  const bool has_lines = trim(text).find('\n') != std::string_view::npos;
  return formatted("\n    {}\n    {}{}{}", line, std::string(indent, ' '),
                   std::string(std::max<std::size_t>(width, 1), '^'),
                   has_lines ? formatted(" (line {})", std::ranges::count(before, '\n') + 1) : "");
}

}  // namespace kernfit::formula
