// Turning the bytes of a text file into UTF-8.
#pragma once

#include <string>
#include <string_view>

#include "kernfit/table.hpp"

namespace kernfit::io {

// `bytes` with every byte that is not part of a UTF-8 character read as Windows-1252.
std::string valid_utf8(std::string_view bytes);

// Valid UTF-8 without a byte-order mark, in which only "\n" ends a line. A guess is added to the table's notes.
std::string decode_text(std::string bytes, Table& table);

// The same in place, for a part of a file. False if it is not UTF-8, or holds a byte that text does not.
bool decode_plain_text(std::string& bytes);

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

std::size_t count_line_ends(std::string_view text);

}  // namespace kernfit::io
