// Comparing names and categories, whose letters Unicode can spell in more than one way.
#pragma once

#include <string>
#include <string_view>

namespace kernfit {

// With each accent joined to its letter (NFC). Texts that are equal in this form are the same text.
std::string composed(std::string_view text);
// The same, and without letter case.
std::string case_folded(std::string_view text);
// With U+FFFD for each byte that is no part of a UTF-8 character, so that a file's name can stand in a message.
std::string valid_utf8(std::string_view bytes);

}  // namespace kernfit
