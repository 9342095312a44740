#include "io/foreign_formats.hpp"

#include <algorithm>
#include <array>

#include "core/format.hpp"
#include "core/text.hpp"
#include "io/encoding.hpp"
#include "io/image/signatures.hpp"
#include "kernfit/error.hpp"

namespace kernfit::io {
namespace {

using namespace std::string_view_literals;

struct Format {
  std::string_view magic;
  // Bytes that must also be there, where the magic alone is shared or could start a header.
  std::string_view mark;
  std::string_view kind;
  std::string_view remedy;
};

constexpr std::string_view save_sheet = "Save the sheet as .xlsx or CSV.";
constexpr std::string_view export_table = "Export the table as CSV.";
constexpr std::array binary_formats{
    Format{"PK\3\4", "opendocument", "an OpenDocument file", save_sheet},
    Format{"PK\3\4", ".npy", "a NumPy .npz archive", "Save one array with numpy.save."},
    Format{"PK\3\4", "", "a zip archive", "Unpack it."},
    Format{"\xD0\xCF\x11\xE0", "E\0n\0c\0r\0y\0p\0t\0e\0d\0P\0"sv, "an encrypted workbook",
           "Save it without a password."},
    Format{"\xD0\xCF\x11\xE0", "", "an old .xls workbook", save_sheet},
    Format{"PAR1", "\0"sv, "a Parquet file", "Convert it: pandas.read_parquet(FILE).to_csv(OUT, index=False)."},
    Format{"ARROW1", "\0"sv, "an Arrow file", "Convert it: pandas.read_feather(FILE).to_csv(OUT, index=False)."},
    Format{"\x89HDF", "", "an HDF5 file", "Export the data as CSV or .npy."},
    Format{"MATLAB ", "\0"sv, "a MATLAB file", "Export it with writematrix or writetable."},
    Format{"SQLite format 3\0"sv, "", "an SQLite database", "Export a table with sqlite3 -csv -header."},
    Format{"\x80\x04\x95", "", "a Python pickle", export_table},
    Format{"\x80\x05\x95", "", "a Python pickle", export_table},
    Format{"%PDF-", "", "a PDF document", export_table},
    Format{"BZh", "1AY&SY", "packed with bzip2", "Unpack it with bunzip2."},
    Format{"\xFD\x37zXZ", "", "packed with xz", "Unpack it with unxz."},
    Format{"\x28\xB5\x2F\xFD", "", "packed with zstd", "Unpack it with unzstd."},
};

constexpr std::array text_formats{
    Format{"{", "\":", "JSON", export_table},
    Format{"[{", "\":", "JSON", export_table},
    Format{"[\n", "", "JSON", export_table},
    Format{"[[", "]", "JSON", export_table},
    Format{"<?xml", "", "XML", export_table},
    Format{"<!doctype", "", "a web page", "Download the raw file, or export the table as CSV."},
    Format{"<html", "", "a web page", "Download the raw file, or export the table as CSV."},
    Format{"version https://git-lfs", "", "a Git LFS pointer", "Fetch the data with git lfs pull."},
};

[[noreturn]] void refuse(const Format& format, std::string_view source) {
  throw InputError(formatted("{} is {}, not delimited text, .xlsx or .npy. {}", source, format.kind, format.remedy));
}

}  // namespace

void refuse_binary_formats(std::string_view bytes, std::string_view source) {
  if (is_nifti(bytes) || is_tiff(bytes))
    refuse({.kind = is_tiff(bytes) ? "a TIFF image" : "a NIfTI image", .remedy = "Only fit's --curves takes one."},
           source);
  for (const Format& format : binary_formats) {
    if (bytes.starts_with(format.magic) && bytes.find(format.mark) != std::string_view::npos) refuse(format, source);
  }
}

void refuse_for_lack_of(std::string_view library, std::string_view package, std::string_view source,
                        std::string_view format) {
  throw InputError(formatted("{}: this kernfit was built without {}, which {} need. Install {} and build it again.",
                             source, library, format, package));
}

void refuse_other_text(std::string_view text, std::string_view source) {
  const std::string_view head = text.substr(0, 4096);
  const std::string start = lower_case(trim(head));
  for (const Format& format : text_formats) {
    if (start.starts_with(format.magic) && text.find(format.mark) != std::string_view::npos) refuse(format, source);
  }
  const std::size_t zero = text.find('\0');
  const auto controls = std::ranges::count_if(head, [](unsigned char byte) { return byte < '\t'; });
  if (controls > 2 && static_cast<std::size_t>(controls) * 100 > head.size()) {
    refuse({.kind = "a binary file", .remedy = name_an_encoding}, source);
  }
  if (zero != std::string_view::npos) {
    throw InputError(formatted("{}, line {}: a zero byte, so the file is damaged or is not text. Export it as CSV.",
                               source, count_line_ends(text.substr(0, zero)) + 1));
  }
}

}  // namespace kernfit::io
