// Cutting a formula's text into tokens, and pointing at a place in it.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace kernfit::formula {

// In bytes.
struct Span {
  std::size_t begin = 0;
  std::size_t end = 0;
};

struct Token {
  // A `quoted_name` was in backticks, and a `text` in single or double quotes. An `imaginary` number ends in j.
  enum class Kind { number, imaginary, name, quoted_name, text, symbol, line_break, end };

  Kind kind = Kind::end;
  // Without quotes, and with each symbol in its plain spelling.
  std::string spelling;
  double number = 0;
  Span span;

  bool is(std::string_view symbol) const { return kind == Kind::symbol && spelling == symbol; }
  bool is_name() const { return kind == Kind::name || kind == Kind::quoted_name; }
};

// From the byte `first` on. Ends with a token of kind `end`. Throws OptionError.
std::vector<Token> tokenize(std::string_view text, std::size_t first = 0);

// The line of `text` that holds `span`, and carets under it, to end a message.
std::string pointer_to(std::string_view text, Span span);

}  // namespace kernfit::formula
