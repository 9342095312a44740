// Reading an option's value from text, strictly.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace kernfit {

// These throw OptionError, naming `flag`.
double parse_number(const std::string& flag, const std::string& text);
std::uint64_t parse_count(const std::string& flag, const std::string& text, std::uint64_t most);
int parse_int(const std::string& flag, const std::string& text);
std::size_t parse_choice(const std::string& flag, const std::string& text, const std::vector<std::string>& names);

}  // namespace kernfit
