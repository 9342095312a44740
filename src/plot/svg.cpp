#include "plot/svg.hpp"

#include "core/format.hpp"
#include "core/unicode.hpp"

namespace kernfit::plot {
namespace {

// Of the characters that UTF-8 can hold, XML forbids U+FFFE, U+FFFF and most control characters.
std::string escaped(std::string_view bytes) {
  std::string text = valid_utf8(bytes);
  for (const std::string_view forbidden : {"\uFFFE", "\uFFFF"}) {
    for (std::size_t at = 0; (at = text.find(forbidden, at)) != std::string::npos;)
      text.replace(at, forbidden.size(), "\uFFFD");
  }
  std::string safe;
  for (const char letter : text) {
    const bool is_control = static_cast<unsigned char>(letter) < ' ';
    safe += letter == '&'   ? "&amp;"
            : letter == '<' ? "&lt;"
            : letter == '>' ? "&gt;"
                            : std::string(1, is_control ? ' ' : letter);
  }
  return safe;
}

// In ems, of the character that this byte of UTF-8 begins.
double letter_width(char letter) {
  const auto byte = static_cast<unsigned char>(letter);
  if (byte >= 0x80) return byte < 0xC0 ? 0 : byte < 0xE3 ? 0.7 : 1;
  if (std::string_view(" !'(),-./:;I[]fijlrt|").find(letter) != std::string_view::npos) return 0.36;
  if (std::string_view("%+<=>@MW^mw").find(letter) != std::string_view::npos) return 0.92;
  return letter >= 'A' && letter <= 'Z' ? 0.72 : 0.63;
}

}  // namespace

double text_width(std::string_view content, double font_size) {
  double ems = 0;
  for (const char letter : content) ems += letter_width(letter);
  return ems * font_size;
}

std::string elided(std::string_view content, double width, double font_size) {
  if (text_width(content, font_size) <= width) return std::string(content);
  // The middle goes, as labels often differ only at their ends.
  const double half = (width / font_size - 1) / 2;
  std::size_t head = 0;
  for (double ems = 0; head < content.size() && (ems += letter_width(content[head])) <= half;) ++head;
  std::size_t tail = content.size();
  for (double ems = 0; tail > head && (ems += letter_width(content[tail - 1])) <= half;) --tail;
  while (tail < content.size() && letter_width(content[tail]) == 0) ++tail;
  return formatted("{}…{}", content.substr(0, head), content.substr(tail));
}

std::string text(double x, double y, std::string_view anchor, std::string_view content, std::string_view style) {
  return formatted("<text x=\"{:.1f}\" y=\"{:.1f}\" text-anchor=\"{}\"{}>{}</text>\n", x, y, anchor, style,
                   escaped(content));
}

std::string segment(Point from, Point to, std::string_view colour, std::string_view style) {
  return formatted("<path d=\"M{:.1f} {:.1f}L{:.1f} {:.1f}\" stroke=\"{}\"{}/>\n", from.x, from.y, to.x, to.y, colour,
                   style);
}

std::string document(int width, int height, const std::string& elements) {
  return formatted(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"{1}\" viewBox=\"0 0 {0} {1}\" "
      "font-family=\"sans-serif\" font-size=\"12\" fill=\"#222\">\n<rect width=\"{0}\" height=\"{1}\" "
      "fill=\"#fff\"/>\n{2}</svg>\n",
      width, height, elements);
}

}  // namespace kernfit::plot
