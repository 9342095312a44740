#include "io/image/image_files.hpp"

#include <algorithm>
#include <cctype>
#include <climits>
#include <deque>
#include <set>

#include "core/require.hpp"
#include "core/text.hpp"
#include "core/unicode.hpp"
#include "io/image/formats.hpp"
#include "io/npz.hpp"

namespace kernfit::io {
namespace {

bool names_tiff(const std::filesystem::path& path) { return lower_case(image_ending(path)).starts_with(".tif"); }

// A parameter such as a[run] takes its name from a cell, which may hold anything.
std::string safe_name(const std::string& name, std::size_t most_bytes) {
  std::string safe = valid_utf8(name);
  const auto is_unsafe = [](unsigned char letter) {
    return letter < 0x80 && std::isalnum(letter) == 0 &&
           std::string_view("_-+.[]").find(static_cast<char>(letter)) == std::string_view::npos;
  };
  std::ranges::replace_if(safe, is_unsafe, '_');
  if (safe.size() <= most_bytes) return safe;
  // Not within a character.
  while (most_bytes > 0 && (static_cast<unsigned char>(safe[most_bytes]) & 0xC0U) == 0x80) --most_bytes;
  return safe.substr(0, most_bytes);
}

std::vector<std::filesystem::path> paths_for(const std::vector<std::pair<std::string, ConstView>>& arrays,
                                             const std::filesystem::path& path) {
  const std::string ending = image_ending(path);
  const std::string stem = path.string().substr(0, path.string().size() - ending.size()) + '_';
  constexpr std::size_t room_for_suffix = 6;
  const std::size_t used = path.filename().string().size() + room_for_suffix;
  std::vector<std::filesystem::path> paths;
  std::set<std::string> taken;
  for (const auto& named : arrays) {
    const std::string safe = safe_name(named.first, NAME_MAX - std::min<std::size_t>(used, NAME_MAX));
    std::string name = safe;
    for (int count = 2; !taken.insert(name).second; ++count) name = formatted("{}_{}", safe, count);
    paths.emplace_back(formatted("{}{}{}", stem, name, ending));
  }
  return paths;
}

}  // namespace

std::string image_ending(const std::filesystem::path& path) {
  const std::string name = path.filename();
  for (const std::string_view ending : {".nii", ".nii.gz", ".tif", ".tiff"}) {
    if (lower_case(name).ends_with(ending)) return name.substr(name.size() - ending.size());
  }
  return "";
}

bool names_a_stack(const std::string& text) {
  return !image_ending(text).empty() || lower_case(text).ends_with(".npy") || lower_case(text).ends_with(".npy.gz");
}

void check_image_format(const std::filesystem::path& path) {
  names_tiff(path) ? require_tiff(path.string()) : require_nifti(path.string());
}

std::vector<std::filesystem::path> write_arrays(const std::vector<std::pair<std::string, ConstView>>& arrays,
                                                const Geometry* geometry, const std::filesystem::path& path) {
  if (image_ending(path).empty()) {
    write_npz(arrays, path);
    return {path};
  }
  check_image_format(path);
  const Geometry known = geometry == nullptr ? Geometry() : *geometry;
  std::vector<std::filesystem::path> paths = paths_for(arrays, path);
  std::deque<AtomicFile> files;
  for (const auto& [name, array] : arrays) {
    require<InputError>(std::ranges::count(array.shape, 0) == 0 && array.shape.size() <= 7,
                        "cannot write {}: an image has pixels and at most 7 dimensions, but the maps are {}. Use .npz.",
                        path.string(), joined(array.shape, "×"));
    AtomicFile& file = files.emplace_back(paths[files.size()]);
    names_tiff(path) ? write_tiff(array, known, file)
                     : write_nifti(array, known, lower_case(path.extension().string()) == ".gz", file);
  }
  // A full disk may show only now.
  for (AtomicFile& file : files) file.flush_and_close();
  for (AtomicFile& file : files) file.commit();
  return paths;
}

}  // namespace kernfit::io
