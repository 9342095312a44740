// Stands in for the reader of sheets in a build without pugixml.
#include "io/foreign_formats.hpp"
#include "io/workbook/sheet.hpp"

namespace kernfit::io::xlsx {

SheetText read_sheet(std::string_view, const std::string& source, const ReadOptions&) {
  refuse_for_lack_of("pugixml", "libpugixml-dev", source, "workbooks");
}

}  // namespace kernfit::io::xlsx
