// Files that people hold tables in, but that kernfit does not read.
#pragma once

#include <string_view>

namespace kernfit::io {

constexpr std::string_view name_an_encoding =
    "If it is text, name its --encoding. Excel's CSV is usually windows-1252 (windows-1251 for Cyrillic, gbk for "
    "Chinese, cp932 for Japanese), and its Unicode Text is utf-16.";

// Throws InputError, saying how to bring the data in, if `bytes` start like an image, an archive or the like.
void refuse_binary_formats(std::string_view bytes, std::string_view source);

// The same for decoded text: JSON, markup, or bytes that are no text at all.
void refuse_other_text(std::string_view text, std::string_view source);

// For a format whose library this build lacks. `package` is Debian's.
[[noreturn]] void refuse_for_lack_of(std::string_view library, std::string_view package, std::string_view source,
                                     std::string_view format);

}  // namespace kernfit::io
