#include "io/npz.hpp"

#include <algorithm>

#include "core/atomic_file.hpp"
#include "core/checksum.hpp"
#include "core/dtype.hpp"
#include "io/npy.hpp"

namespace kernfit::io {
namespace {

using std::uint16_t;
using std::uint32_t;
using std::uint64_t;

constexpr uint16_t zip64_version = 45;
// In a 32-bit field, it sends the reader to the 64-bit one.
constexpr uint32_t see_zip64 = 0xFFFFFFFF;
constexpr uint16_t zip64_field = 1;

// Each in its own width, little-endian.
template <class... Numbers>
std::string packed(Numbers... numbers) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&numbers), sizeof(numbers)), ...);
  return bytes;
}

// What a member's own header and its entry in the directory have in common. The date is zip's first, 1 January 1980.
std::string member_fields(uint32_t checksum, const std::string& name, const std::string& extra) {
  constexpr uint16_t names_are_utf8 = 1U << 11;
  constexpr uint32_t first_date = 0x00210000;
  return packed(zip64_version, names_are_utf8, uint16_t{0}, first_date, checksum, see_zip64, see_zip64,
                static_cast<uint16_t>(name.size()), static_cast<uint16_t>(extra.size()));
}

}  // namespace

void write_npz(const std::vector<std::pair<std::string, ConstView>>& arrays, const std::filesystem::path& path) {
  AtomicFile file(path);
  std::string directory;
  uint64_t offset = 0;
  for (const auto& [key, array] : arrays) {
    // A slash would make a folder of the name.
    std::string name = key + ".npy";
    std::ranges::replace_if(name, [](char letter) { return letter == '/' || letter == '\\'; }, '_');
    const std::string header = npy_header(array.type, {array.shape.begin(), array.shape.end()});
    std::size_t bytes = size_of(array.type);
    for (const std::int64_t extent : array.shape) bytes *= extent;
    const std::string_view data(static_cast<const char*>(array.data), bytes);
    const uint32_t checksum = Checksum().add(header).add(data).value();
    const uint64_t size = header.size() + bytes;

    const std::string sizes = packed(zip64_field, uint16_t{16}, size, size);
    const std::string opening = formatted("PK\3\4{}{}{}{}", member_fields(checksum, name, sizes), name, sizes, header);
    file.write(opening);
    file.write(data);
    const std::string place = packed(zip64_field, uint16_t{24}, size, size, offset);
    directory += formatted("PK\1\2{}{}{}{}{}", packed(zip64_version), member_fields(checksum, name, place),
                           packed(uint16_t{0}, uint16_t{0}, uint16_t{0}, uint32_t{0}, see_zip64), name, place);
    offset += opening.size() + bytes;
  }
  const uint64_t count = arrays.size();
  const uint64_t length = directory.size();
  file.write(directory);
  file.write("PK\6\6" + packed(uint64_t{44}, zip64_version, zip64_version, uint64_t{0}, count, count, length, offset));
  file.write("PK\6\7" + packed(uint32_t{0}, offset + length, uint32_t{1}));
  file.write("PK\5\6" + packed(uint32_t{0}, static_cast<uint16_t>(count), static_cast<uint16_t>(count), see_zip64,
                               see_zip64, uint16_t{0}));
  file.commit();
}

}  // namespace kernfit::io
