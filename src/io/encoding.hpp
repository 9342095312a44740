// Turning the bytes of a text file into UTF-8.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace kernfit::io {

// UTF-8 without a byte-order mark, in which only "\n" ends a line. Bytes that are not in `encoding` give an InputError
// that names `source` and the line, and ends in `remedy`.
std::string decode_text(std::string_view bytes, const std::string& encoding, std::string_view source,
                        std::string_view remedy = "Save it as UTF-8.");

// Makes "\n" of every line end.
void unify_line_ends(std::string& text);

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

inline std::size_t count_line_ends(std::string_view text) { return std::ranges::count(text, '\n'); }

}  // namespace kernfit::io
