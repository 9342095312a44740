// The statements about states: dS/dt = rate, S(0) = first value, and S += dose.
#pragma once

#include <optional>
#include <span>

#include "formula/syntax/syntax.hpp"

namespace kernfit::formula {

// These look at a statement's tokens, which run on to the formula's end.
struct RateHead {
  std::string state;
  std::string time;
  std::size_t tokens = 0;
};
// dS/dt, and the same with the = after it.
std::optional<RateHead> rate_name(std::span<const Token> tokens);
std::optional<RateHead> rate_head(std::span<const Token> tokens);
bool starts_first_value(std::span<const Token> tokens);
bool starts_dose(std::span<const Token> tokens);

// Adds a signal for each rate, so that a state may be used before its own line.
void declare_states(std::span<const Token> tokens, Syntax& syntax);
// Or -1.
int state_named(const Syntax& syntax, const std::string& name);

// Once all is read: fills in each I(0) and the defaults, and throws OptionError for a signal where none can be.
void settle_states(Syntax& syntax);

}  // namespace kernfit::formula
