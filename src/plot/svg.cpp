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

}  // namespace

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
