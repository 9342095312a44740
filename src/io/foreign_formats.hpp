// Files that people hold tables in, but that kernfit does not read.
#pragma once

#include <string_view>

namespace kernfit::io {

// Throws InputError, saying how to bring the data in, if `bytes` start like a workbook, an archive or the like.
void refuse_binary_formats(std::string_view bytes, std::string_view source);

// The same for decoded text: JSON, markup, or bytes that are no text at all.
void refuse_other_text(std::string_view text, std::string_view source);

// If not, the rest of the file cannot make it one of the formats that those two know.
bool starts_like_other_format(std::string_view text);

}  // namespace kernfit::io
