#include "core/unicode.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "core/text.hpp"

namespace kernfit {
namespace {

const utf8proc_uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

// A column may have millions of labels, and most need no look-up in Unicode's tables.
bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
}

// Bytes that are not UTF-8 stay as they are, and so equal only themselves.
std::string mapped(std::string_view text, int options) {
  utf8proc_uint8_t* letters = nullptr;
  const auto length = utf8proc_map(bytes_of(text), std::ssize(text), &letters,
                                   static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE | options));
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(letters, std::free);
  return length < 0 ? std::string(text) : std::string(letters, letters + length);
}

}  // namespace

std::string composed(std::string_view text) { return is_ascii(text) ? std::string(text) : mapped(text, 0); }
std::string case_folded(std::string_view text) {
  return is_ascii(text) ? lower_case(text) : mapped(text, UTF8PROC_CASEFOLD);
}

std::string valid_utf8(std::string_view bytes) {
  std::string text;
  for (utf8proc_int32_t code = 0; !bytes.empty();) {
    const auto length = utf8proc_iterate(bytes_of(bytes), std::ssize(bytes), &code);
    text += length > 0 ? bytes.substr(0, length) : "\uFFFD";
    bytes.remove_prefix(std::max<std::ptrdiff_t>(length, 1));
  }
  return text;
}

}  // namespace kernfit
