// An .xlsx file is a zip archive of XML parts, which name each other through lists of relationships.
#pragma once

#include <zip.h>

#include <memory>
#include <pugixml.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace kernfit::io::xlsx {

struct Part {
  // The nodes point into it.
  std::unique_ptr<std::string> text;
  pugi::xml_document document;

  pugi::xml_node root() const { return document.document_element(); }
};

struct Relationship {
  std::string id;
  // The last word of its address, such as "worksheet".
  std::string kind;
  std::string part;
};

class Archive {
 public:
  // The bytes must outlive it.
  Archive(std::string_view bytes, std::string source);

  bool has(const std::string& name) const;
  Part read(const std::string& name);
  // Those of the whole file, for an empty name.
  std::vector<Relationship> relationships(const std::string& name);
  // Throws InputError if the file may not unpack to so much.
  void check_size(std::size_t bytes) const;
  [[noreturn]] void fail(std::string_view cause) const;

 private:
  std::unique_ptr<zip_t, void (*)(zip_t*)> zip_;
  std::string source_;
  std::size_t stored_;
  std::size_t unpacked_ = 0;
};

// Some writers give every name a prefix, as in <x:row>. These pass over it.
bool is_named(const pugi::xml_node& node, std::string_view name);
pugi::xml_node child_of(const pugi::xml_node& node, std::string_view name);
std::string_view attribute_of(const pugi::xml_node& node, std::string_view name);

}  // namespace kernfit::io::xlsx
