#include "io/workbook/sheet.hpp"

#include <algorithm>
#include <map>

#include "core/require.hpp"
#include "core/text.hpp"
#include "core/unicode.hpp"
#include "io/workbook/cells.hpp"

namespace kernfit::io::xlsx {
namespace {

bool is_true(std::string_view attribute) { return attribute == "1" || attribute == "true"; }

std::vector<NumberFormat> formats_of(const pugi::xml_node& styles) {
  std::map<int, NumberFormat> custom;
  for (const pugi::xml_node& format : child_of(styles, "numFmts"))
    custom[format.attribute("numFmtId").as_int()] = NumberFormat::of_code(attribute_of(format, "formatCode"));
  std::vector<NumberFormat> formats;
  for (const pugi::xml_node& style : child_of(styles, "cellXfs")) {
    const int id = style.attribute("numFmtId").as_int();
    formats.push_back(custom.contains(id) ? custom[id] : NumberFormat::built_in(id));
  }
  return formats;
}

class Workbook {
 public:
  Workbook(std::string_view bytes, const std::string& source, char decimal)
      : archive_(bytes, source), source_(source), decimal_(decimal) {
    const std::vector<Relationship> tops = archive_.relationships("");
    const auto main = std::ranges::find(tops, "officeDocument", &Relationship::kind);
    if (main == tops.end()) archive_.fail("it has no list of sheets");
    require<InputError>(!main->part.ends_with(".bin"), "{} is a binary .xlsb workbook. Save it as .xlsx or CSV.",
                        source);
    const Part book = archive_.read(main->part);
    shared_.counts_from_1904 = is_true(attribute_of(child_of(book.root(), "workbookPr"), "date1904"));
    shared_.asks_to_recalculate = is_true(attribute_of(child_of(book.root(), "calcPr"), "fullCalcOnLoad"));

    std::map<std::string, std::string, std::less<>> worksheets;
    for (const Relationship& link : archive_.relationships(main->part)) {
      if (link.kind == "worksheet") worksheets[link.id] = link.part;
      if (link.kind == "styles") shared_.formats = formats_of(archive_.read(link.part).root());
      // Writers of inline strings may list this part and leave it out.
      if (link.kind == "sharedStrings" && archive_.has(link.part)) read_strings(archive_.read(link.part));
    }
    for (const pugi::xml_node& sheet : child_of(book.root(), "sheets")) {
      const auto part = worksheets.find(attribute_of(sheet, "id"));
      sheets_.push_back({valid_utf8(attribute_of(sheet, "name")), part == worksheets.end() ? "" : part->second,
                         attribute_of(sheet, "state").ends_with("idden")});
    }
  }

  SheetText read_named(const std::string& wanted) {
    const auto folded = [](const Sheet& sheet) { return case_folded(trim(sheet.name)); };
    auto sheet = std::ranges::find(sheets_, wanted, &Sheet::name);
    if (sheet == sheets_.end()) sheet = std::ranges::find(sheets_, case_folded(trim(valid_utf8(wanted))), folded);
    const bool is_by_name = sheet != sheets_.end();
    for (std::ptrdiff_t at = 0; !is_by_name && at < std::ssize(sheets_); ++at) {
      if (std::to_string(at + 1) == wanted) sheet = sheets_.begin() + at;
    }
    if (sheet == sheets_.end())
      throw InputError(formatted("{} has no sheet {}. It has {}.", source_, in_quotes(wanted), names()));
    SheetText cells = read(*sheet);
    if (cells.text.empty()) {
      throw InputError(
          formatted("{}: the sheet {} has no cells. The sheets are {}.", source_, in_quotes(sheet->name), names()));
    }
    // pandas counts them from 0.
    if (!is_by_name) cells.notes.push_back(formatted("{}: sheet {} is {}.", source_, wanted, in_quotes(sheet->name)));
    return cells;
  }

  SheetText read_the_only_one() {
    SheetText found;
    std::string name;
    std::size_t filled = 0;
    const auto several = [&] {
      return InputError(formatted("{} has several sheets: {}. Name one with --sheet.", source_, names()));
    };
    for (const Sheet& sheet : sheets_) {
      SheetText cells = sheet.is_hidden ? SheetText() : read(sheet);
      if (cells.text.empty() || (++filled > 1 && cells.is_prose)) continue;
      if (filled > 1 && !found.is_prose) throw several();
      found = std::move(cells);
      name = sheet.name;
    }
    if (filled > 1 && found.is_prose) throw several();
    if (filled > 1) {
      found.notes.push_back(formatted("{}: of the sheets {}, only {} holds a table. --sheet names another.", source_,
                                      names(), in_quotes(name)));
    }
    if (filled > 0) return found;
    if (std::ranges::none_of(sheets_, &Sheet::is_hidden)) throw InputError(source_ + " is empty.");
    throw InputError(formatted("{} has no visible sheet with cells: {}. Name one with --sheet.", source_, names()));
  }

 private:
  struct Sheet {
    std::string name;
    // Empty for a sheet that is a chart.
    std::string part;
    bool is_hidden = false;
  };

  void read_strings(const Part& list) {
    for (const pugi::xml_node& item : list.root()) {
      if (is_named(item, "si")) shared_.strings.push_back(string_of(item));
    }
  }

  SheetText read(const Sheet& sheet) {
    if (sheet.part.empty()) return {};
    return cells_as_text(archive_.read(sheet.part).root(), shared_, decimal_, archive_);
  }

  std::string names() const {
    constexpr std::size_t most_shown = 30;
    std::vector<std::string> shown;
    for (std::size_t at = 0; at < std::min(sheets_.size(), most_shown); ++at)
      shown.push_back(in_quotes(sheets_[at].name) + (sheets_[at].is_hidden ? " (hidden)" : ""));
    if (sheets_.size() > most_shown) shown.push_back(formatted("and {} more", sheets_.size() - most_shown));
    return shown.empty() ? "none" : joined(shown, ", ");
  }

  Archive archive_;
  const std::string& source_;
  char decimal_;
  Shared shared_;
  std::vector<Sheet> sheets_;
};

}  // namespace

SheetText read_sheet(std::string_view bytes, const std::string& source, const ReadOptions& options) {
  Workbook book(bytes, source, options.decimal.value_or('.'));
  return options.sheet.empty() ? book.read_the_only_one() : book.read_named(options.sheet);
}

}  // namespace kernfit::io::xlsx
