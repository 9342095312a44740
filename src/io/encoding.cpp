#include "io/encoding.hpp"

#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <memory>

#include "core/format.hpp"
#include "core/text.hpp"
#include "kernfit/error.hpp"

namespace kernfit::io {

std::string decode_text(std::string_view bytes, const std::string& encoding, std::string_view source,
                        std::string_view remedy) {
  iconv_t opened = ::iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(opened) == -1)
    throw OptionError(formatted("--encoding {} is not known. iconv -l lists the names.", in_quotes(encoding)));
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, ::iconv_close);
  std::string text;
  char* input = const_cast<char*>(bytes.data());
  // The last round has no input, and takes any letter that was held back for an accent.
  for (std::size_t unread = bytes.size(); input != nullptr;) {
    if (unread == 0) input = nullptr;
    std::size_t room = unread + 16;
    text.resize(text.size() + room);
    char* output = &text[text.size() - room];
    const bool failed = ::iconv(opened, &input, &unread, &output, &room) == SIZE_MAX && errno != E2BIG;
    text.resize(text.size() - room);
    if (failed)
      throw InputError(formatted("{}, line {} is not {}. {}", source, count_line_ends(text) + 1, encoding, remedy));
  }
  if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
  if (text.ends_with('\x1A')) text.pop_back();  // The end-of-file mark of DOS, which instruments still write.
  unify_line_ends(text);
  return text;
}

void unify_line_ends(std::string& text) {
  std::size_t from = text.find('\r');
  if (from == std::string::npos) return;
  std::size_t to = from;
  while (from < text.size()) {
    // Python's csv module doubles the CR when a file is opened as text on Windows.
    const std::string_view rest = std::string_view(text).substr(from);
    from += rest.starts_with("\r\n") ? 2 : rest.starts_with("\r\r\n") ? 3 : 1;
    text[to++] = '\n';
    const std::size_t length = std::min(text.find('\r', from), text.size()) - from;
    std::memmove(text.data() + to, text.data() + from, length);
    from += length;
    to += length;
  }
  text.resize(to);
}

}  // namespace kernfit::io
