#include "io/workbook/archive.hpp"

#include <algorithm>
#include <filesystem>

#include "core/format.hpp"
#include "core/text.hpp"
#include "io/input_bytes.hpp"
#include "kernfit/error.hpp"

namespace kernfit::io::xlsx {
namespace {

namespace fs = std::filesystem;

std::string_view without_prefix(std::string_view name) { return name.substr(name.find(':') + 1); }

// pugixml's tree is several times the size of its text.
std::size_t tree_bytes(const std::string& text) {
  constexpr std::size_t node_bytes = 64;
  constexpr std::size_t attribute_bytes = 40;
  return text.size() + node_bytes * std::ranges::count(text, '<') + attribute_bytes * std::ranges::count(text, '=');
}

}  // namespace

Archive::Archive(std::string_view bytes, std::string source)
    : zip_(nullptr, zip_discard), source_(std::move(source)), stored_(bytes.size()) {
  zip_source_t* const buffer = zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr);
  zip_.reset(zip_open_from_source(buffer, ZIP_RDONLY, nullptr));
  if (zip_) return;
  zip_source_free(buffer);
  fail("it is cut short, or is no zip archive");
}

bool Archive::has(const std::string& name) const {
  return zip_name_locate(zip_.get(), name.c_str(), ZIP_FL_NOCASE) >= 0;
}

Part Archive::read(const std::string& name) {
  zip_stat_t entry{};
  if (zip_stat(zip_.get(), name.c_str(), ZIP_FL_NOCASE, &entry) != 0) fail("it lacks the part " + in_quotes(name));
  check_size(entry.size);
  check_size(unpacked_ += entry.size);

  Part part{std::make_unique<std::string>(entry.size, '\0')};
  std::string& text = *part.text;
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(zip_fopen_index(zip_.get(), entry.index, 0), zip_fclose);
  if (!file) fail(zip_strerror(zip_.get()));
  // The checksum is compared only on reading past the end.
  char extra = 0;
  if (zip_fread(file.get(), text.data(), text.size()) != std::ssize(text) || zip_fread(file.get(), &extra, 1) != 0)
    fail(in_quotes(name) + " cannot be unpacked");

  check_fits_in_memory(tree_bytes(text), source_);
  constexpr unsigned options = pugi::parse_default | pugi::parse_ws_pcdata_single | pugi::parse_embed_pcdata;
  const pugi::xml_parse_result parsed = part.document.load_buffer_inplace(text.data(), text.size(), options);
  if (!parsed) fail(formatted("{} is not XML ({})", in_quotes(name), lower_case(parsed.description())));
  return part;
}

std::vector<Relationship> Archive::relationships(const std::string& name) {
  const fs::path folder = fs::path(name).parent_path();
  const Part list = read(folder / "_rels" / (fs::path(name).filename().string() + ".rels"));
  std::vector<Relationship> found;
  for (const pugi::xml_node& node : list.root()) {
    const std::string_view type = attribute_of(node, "Type");
    found.push_back({std::string(attribute_of(node, "Id")), std::string(type.substr(type.rfind('/') + 1)),
                     (folder / attribute_of(node, "Target")).lexically_normal().relative_path()});
  }
  return found;
}

void Archive::check_size(std::size_t bytes) const {
  check_unpacked_size(bytes, stored_, source_, "save the sheet as CSV");
  check_fits_in_memory(bytes, source_);
}

void Archive::fail(std::string_view cause) const {
  throw InputError(formatted("{} is a damaged workbook: {}. Copy or save it again.", source_, cause));
}

bool is_named(const pugi::xml_node& node, std::string_view name) { return without_prefix(node.name()) == name; }

pugi::xml_node child_of(const pugi::xml_node& node, std::string_view name) {
  return node.find_child([&](const pugi::xml_node& child) { return is_named(child, name); });
}

std::string_view attribute_of(const pugi::xml_node& node, std::string_view name) {
  return node.find_attribute([&](const pugi::xml_attribute& own) { return without_prefix(own.name()) == name; })
      .value();
}

}  // namespace kernfit::io::xlsx
