#include "io/encoding.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>

#include "core/format.hpp"
#include "kernfit/error.hpp"

namespace kernfit::io {
namespace {

using namespace std::string_view_literals;

// Where Windows-1252 differs from Latin-1: the bytes 0x80 to 0x9F.
constexpr std::array<char16_t, 32> windows_1252{0x20AC, 0x81,   0x201A, 0x192,  0x201E, 0x2026, 0x2020, 0x2021,
                                                0x2C6,  0x2030, 0x160,  0x2039, 0x152,  0x8D,   0x17D,  0x8F,
                                                0x90,   0x2018, 0x2019, 0x201C, 0x201D, 0x2022, 0x2013, 0x2014,
                                                0x2DC,  0x2122, 0x161,  0x203A, 0x153,  0x9D,   0x17E,  0x178};

bool is_character(char32_t code) { return code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF); }

void append_utf8(std::string& text, char32_t code) {
  constexpr std::array<unsigned, 4> lead{0, 0xC0, 0xE0, 0xF0};
  const int tail = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  text += static_cast<char>(lead[tail] | code >> (6 * tail));
  for (int i = tail - 1; i >= 0; --i) text += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
}

// The length of the UTF-8 character that `bytes` start with, or 0.
std::size_t character_length(std::string_view bytes) {
  constexpr std::array<char32_t, 5> least{0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<unsigned char>(bytes.front());
  if (lead < 0x80) return 1;
  const std::size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC0 || lead >= 0xF8 || bytes.size() < length) return 0;
  char32_t code = lead & (0x7FU >> length);
  for (const char byte : bytes.substr(1, length - 1)) {
    if ((byte & 0xC0) != 0x80) return 0;
    code = code << 6 | (byte & 0x3F);
  }
  return code >= least[length] && is_character(code) ? length : 0;
}

std::size_t valid_length(std::string_view bytes) {
  std::array<std::uint64_t, 4> words{};
  std::size_t at = 0;
  while (at < bytes.size()) {
    if (bytes.size() - at >= sizeof words) {
      std::memcpy(words.data(), bytes.data() + at, sizeof words);
      if (((words[0] | words[1] | words[2] | words[3]) & 0x8080808080808080) == 0) {
        at += sizeof words;
        continue;
      }
    }
    const std::size_t length = character_length(bytes.substr(at));
    if (length == 0) break;
    at += length;
  }
  return at;
}

// And none is zero.
bool is_all_ascii(std::string_view bytes) {
  using Block [[gnu::vector_size(16)]] = std::uint8_t;
  std::array<Block, 4> blocks{};
  // The top bit of a byte, or of one less, is set for just the others.
  Block others{};
  for (; bytes.size() >= sizeof blocks; bytes.remove_prefix(sizeof blocks)) {
#pragma GCC unroll 4
    for (std::size_t at = 0; at < blocks.size(); ++at) {
      std::memcpy(&blocks[at], bytes.data() + at * sizeof(Block), sizeof(Block));
      others |= blocks[at] | (blocks[at] - 1);
    }
  }
  const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(others);
  return ((halves[0] | halves[1]) & 0x8080808080808080) == 0 &&
         std::ranges::all_of(bytes, [](std::int8_t byte) { return byte > 0; });
}

struct WideEncoding {
  std::size_t unit_size;
  bool big_endian;
};

std::optional<WideEncoding> wide_encoding(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE\0\0"sv)) return WideEncoding{4, false};
  if (bytes.starts_with("\0\0\xFE\xFF"sv)) return WideEncoding{4, true};
  if (bytes.starts_with("\xFF\xFE")) return WideEncoding{2, false};
  if (bytes.starts_with("\xFE\xFF")) return WideEncoding{2, true};
  // Without a mark, UTF-16 shows in the zero half of each digit and separator.
  const std::string_view head = bytes.substr(0, 1024);
  std::array<std::size_t, 2> zeros{};
  for (std::size_t i = 0; i < head.size(); ++i) zeros[i % 2] += head[i] == '\0' ? 1 : 0;
  const auto [few, many] = std::minmax(zeros[0], zeros[1]);
  if (many >= 2 && many * 4 > head.size() && few * 16 < many) return WideEncoding{2, zeros[0] > zeros[1]};
  return std::nullopt;
}

std::string from_wide(std::string_view bytes, WideEncoding encoding, std::string_view source) {
  const std::size_t size = encoding.unit_size;
  if (bytes.size() % size != 0) {
    throw InputError(formatted("{} ends in the middle of a UTF-{} character. Save it again.", source, 8 * size));
  }
  const auto unit = [&](std::size_t at) {
    char32_t code = 0;
    for (std::size_t i = 0; i < size; ++i) {
      code = code << 8 | static_cast<unsigned char>(bytes[at + (encoding.big_endian ? i : size - 1 - i)]);
    }
    return code;
  };
  std::string text;
  text.reserve(bytes.size() / size);
  for (std::size_t at = 0; at < bytes.size(); at += size) {
    char32_t code = unit(at);
    if (code >> 10 == 0xD800 >> 10 && at + size < bytes.size() && unit(at + size) >> 10 == 0xDC00 >> 10) {
      at += size;
      code = 0x10000 + ((code & 0x3FF) << 10 | (unit(at) & 0x3FF));
    }
    append_utf8(text, is_character(code) ? code : U'\uFFFD');
  }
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

}  // namespace

std::string valid_utf8(std::string_view bytes) {
  std::string text;
  while (true) {
    const std::size_t length = valid_length(bytes);
    text += bytes.substr(0, length);
    if (length == bytes.size()) return text;
    const auto byte = static_cast<unsigned char>(bytes[length]);
    append_utf8(text, byte < 0xA0 ? windows_1252[byte - 0x80] : byte);
    bytes.remove_prefix(length + 1);
  }
}

bool decode_plain_text(std::string& bytes) {
  if (!is_all_ascii(bytes) && (valid_length(bytes) < bytes.size() || bytes.find('\0') != std::string::npos))
    return false;
  if (bytes.ends_with('\x1A')) return false;
  unify_line_ends(bytes);
  return true;
}

std::string decode_text(std::string bytes, Table& table) {
  if (const auto encoding = wide_encoding(bytes)) {
    bytes = from_wide(bytes, *encoding, table.source);
  } else if (valid_length(bytes) < bytes.size()) {
    bytes = valid_utf8(bytes);
    table.notes.push_back(formatted("{} is not UTF-8, so it was read as Windows-1252.", table.source));
  }
  if (bytes.starts_with(byte_order_mark)) bytes.erase(0, byte_order_mark.size());
  if (bytes.ends_with('\x1A')) bytes.pop_back();  // The end-of-file mark of DOS, which instruments still write.
  unify_line_ends(bytes);
  return bytes;
}

std::size_t count_line_ends(std::string_view text) {
  std::size_t count = 0;
  for (std::size_t at = text.find('\n'); at != std::string_view::npos; at = text.find('\n', at + 1)) ++count;
  return count;
}

}  // namespace kernfit::io
