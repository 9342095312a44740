#include <zip.h>

#include "core/text.hpp"
#include "fuzz/targets.hpp"
#include "io/columns.hpp"
#include "io/image/image_files.hpp"
#include "io/image/signatures.hpp"
#include "io/parse_table.hpp"
#include "linalg/text_matrix.hpp"
#include "support/scratch.hpp"

namespace kernfit::fuzz {
namespace {

void check(const Table& table) try {
  io::check_shape(table);
  require<std::logic_error>(table.lines.empty() || table.lines.size() == table.rows(), "a row has no line");
} catch (const Error& error) {
  throw std::logic_error(error.what());
}

// The flags come from the first byte: 0 for none, and 1 or 2 for just an encoding.
ReadOptions options_of(unsigned char choice) {
  ReadOptions options;
  if (choice >= '0' && choice <= '2') return {.encoding = std::array{"UTF-8", "windows-1252", "utf-16"}[choice - '0']};
  if ((choice & 1U) != 0) options.delimiter = ",; \t"[choice >> 6U];
  if ((choice & 2U) != 0) options.decimal = (choice & 64U) != 0 ? ',' : '.';
  if ((choice & 4U) != 0) options.header = (choice & 128U) != 0;
  if ((choice & 8U) != 0) options.text_columns = options.verbatim_columns = {"c1", "x"};
  if ((choice & 16U) != 0) ((choice & 1U) == 0 ? options.skip : options.skip_footer) = choice >> 6U;
  if ((choice & 32U) != 0) options.na = {"***", "-99.99"};
  if ((choice & 34U) == 32) options.numeric_inputs = {"c2", "x"};
  return options;
}

// Checksums would stop every change to a real archive, so the parts come as text, with a form feed after each.
void pack_workbook(const std::string& bytes, const std::filesystem::path& path) {
  constexpr std::array names{"_rels/.rels",   "xl/_rels/workbook.xml.rels", "xl/workbook.xml",
                             "xl/styles.xml", "xl/sharedStrings.xml",       "xl/worksheets/sheet1.xml"};
  const std::vector<std::string> parts = split(bytes, '\f');
  zip_t* const archive = zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
  for (std::size_t at = 0; at < std::min(parts.size(), names.size()); ++at) {
    zip_source_t* const part = zip_source_buffer(archive, parts[at].data(), parts[at].size(), 0);
    zip_set_file_compression(archive, zip_file_add(archive, names[at], part, 0), ZIP_CM_STORE, 0);
  }
  zip_close(archive);
}

}  // namespace

void table(const std::string& bytes) {
  if (bytes.empty()) return;
  const ReadOptions options = options_of(bytes[0]);
  check(io::parse_table(bytes.substr(1), "fuzz", options));
  if ((bytes[0] & 32) == 0) linalg::parse_text_matrix(bytes.substr(1), "fuzz", std::nullopt, options);
}

void npy(const std::string& bytes) {
  static const testing::Scratch folder;
  const auto path = folder.write("array.npy", bytes);
  if (!bytes.starts_with("\x93") && !bytes.starts_with("\x1f\x8b")) return;
  try {
    check(read_table(path));
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): what is no table may still be an array.
  }
  const Array copy(MappedArray(path).view());
}

void workbook(const std::string& bytes) {
  static const testing::Scratch folder;
  const auto path = folder.write("book.xlsx", bytes);
  if (!bytes.starts_with("PK")) pack_workbook(bytes, path);
  check(read_table(path));
}

// A file must also do as sigmas, for itself and for another scan, and its geometry must go into either format.
void image(const std::string& bytes) {
  static const testing::Scratch folder;
  if (!io::is_nifti(bytes) && !io::is_tiff(bytes)) return;
  const auto path = folder.write("image", bytes);
  const Image stack = read_stack(path);
  const Array copy(read_sigmas(path, stack).view);
  require<std::logic_error>(copy.shape() == stack.view.shape, "a stack has another shape as sigmas");
  const Array map(DType::uint8, Shape(copy.shape().size() - 1, 2));
  for (const char* name : {"maps.nii", "maps.tif"})
    io::write_arrays({{"status", map}}, stack.geometry.get(), folder.path(name));
  static const Image scan = read_stack("tests/fuzz/corpus/image/scaled.nii");
  const Array turned(read_sigmas(path, scan).view);
}

}  // namespace kernfit::fuzz
