// The XML that OME and GDAL put in a TIFF's tags.
#pragma once

#include <algorithm>
#include <cmath>

#include "core/format.hpp"
#include "core/text.hpp"
#include "io/image/tiff_description.hpp"

namespace kernfit::io {

// An element's text from its attributes on, up to the next element of its name.
struct XmlElement {
  std::string_view text;

  std::string_view attribute(std::string_view name) const {
    const std::string_view tag = text.substr(0, text.find('>'));
    const std::string_view value = between(tag, formatted("{}=\"", name), '"');
    return value.empty() ? between(tag, formatted("{}='", name), '\'') : value;
  }

  std::int64_t whole(std::string_view name, std::int64_t absent) const {
    return std::llround(std::clamp(number_or(attribute(name), static_cast<double>(absent)), 0.0, 1e6));
  }

  std::string_view content() const { return trim(between(text, ">", '<')); }

  // Whatever their namespace's prefix.
  std::vector<XmlElement> find_all(std::string_view name) const {
    std::vector<XmlElement> found;
    for (std::size_t at = 0; (at = text.find('<', at)) != std::string_view::npos;) {
      const std::size_t end = std::min(text.find_first_of(" \t\r\n/<>", ++at), text.size());
      const std::string_view tag = text.substr(at, end - at);
      if (tag.substr(tag.find(':') + 1) != name) continue;
      if (!found.empty()) found.back().text.remove_suffix(text.size() - at + 1);
      found.push_back({text.substr(end)});
    }
    return found;
  }
};

}  // namespace kernfit::io
