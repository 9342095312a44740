#include "fuzz/targets.hpp"
#include "io/columns.hpp"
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

}  // namespace kernfit::fuzz
