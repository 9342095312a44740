// Small text helpers for names, numbers and messages.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kernfit {

std::string_view trim(std::string_view text);
// Of A to Z alone, for keywords and endings. Users' names are compared by core/unicode.hpp.
std::string lower_case(std::string_view text);
std::vector<std::string> split(std::string_view text, char separator);

// The shortest text that reads back as `value`, with no exponent for numbers of everyday size.
std::string number_text(double value);
std::string number_text(float value);
// The finite number that all of `text` spells, with a decimal point and an optional sign.
std::optional<double> text_number(std::string_view text);

// "1 row", "2 rows".
std::string count_of(std::size_t count, std::string_view noun);
// Users' text in double quotes, cut short and without control characters, for a message.
std::string in_quotes(std::string_view text);
// In slips. Swapping two neighbours is one, like dropping, adding or changing a letter.
std::size_t edit_distance(std::string_view from, std::string_view to);
// ` Did you mean "x"?` for the candidate nearest to `name`, or nothing if none is near.
std::string suggestion(std::string_view name, const std::vector<std::string>& candidates);

}  // namespace kernfit
