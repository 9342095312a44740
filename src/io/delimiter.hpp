// Sampling the top of a file, and telling its delimiter from that.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "io/cursor.hpp"

namespace kernfit::io {

// Whether `cell` is a number, under either decimal mark, or a date.
bool is_value(std::string_view cell);
bool is_all_values(const Record& record);

// Whether the line that `text` starts with is a remark and no row, whatever follows on it.
bool is_remark(std::string_view text);

// The first rows from `cursor` on, without empty rows and remarks.
std::vector<Record> sample_records(Cursor cursor);

// The likeliest number of cells in a row: above 1, and the last of equally likely ones. 1 if no record has more.
std::size_t usual_width(std::span<const Record> records);

// The delimiter that splits the most rows alike, or `no_delimiter`.
char detect_delimiter(std::string_view text, std::optional<char> decimal);

}  // namespace kernfit::io
