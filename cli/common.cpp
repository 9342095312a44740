#include "common.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <filesystem>

#include "core/atomic_file.hpp"
#include "core/text.hpp"

namespace kernfit::cli {
namespace {

namespace fs = std::filesystem;

char parse_delimiter(const std::string& text) {
  const Choices<char> names{{"comma", ','}, {"semicolon", ';'}, {"tab", '\t'},
                            {"\\t", '\t'},  {"space", ' '},     {"pipe", '|'}};
  const auto named = std::ranges::find(names, lower_case(text), &Choices<char>::value_type::first);
  if (named != names.end()) return named->second;
  if (text.size() == 1) return text[0];
  throw OptionError("--delimiter takes one character, or tab or space, not " + in_quotes(text) + ".");
}

// Devices and pipes lose nothing by being named twice.
bool is_same_file(const fs::path& first, const fs::path& second) {
  std::error_code error;
  if (fs::exists(first, error)) return fs::is_regular_file(first, error) && fs::equivalent(first, second, error);
  return fs::weakly_canonical(fs::absolute(first), error) == fs::weakly_canonical(fs::absolute(second), error) &&
         !error;
}

}  // namespace

void Console::note(const std::string& text) const {
  if (!quiet) std::fprintf(stderr, "kernfit: %s\n", text.c_str());
}

void Console::notes(const std::vector<std::string>& texts) {
  for (const std::string& text : texts) note(all_notes.emplace_back(text));
}

void print(const std::string& text) { write_file("-", text); }
void print_json(const Json& value) { print(json_text(value) + '\n'); }

void add_common_flags(Arguments& arguments, Compute& compute, Console& console, ReadOptions* reading) {
  arguments.group("Running");
  arguments.text("--device", "auto|cpu|cuda|cuda:N", "Where to run [auto: what should finish first]", compute.device);
  add_host_flags(arguments, compute.threads, console, reading);
}

void add_host_flags(Arguments& arguments, int& threads, Console& console, ReadOptions* reading) {
  arguments.group("Running");
  arguments.option("--threads", "N", "The most CPU threads to use [0: one for each core]",
                   [&threads, reading](const std::string& text) {
                     threads = parse_int("--threads", text);
                     if (reading != nullptr) reading->threads = threads;
                   });
  arguments.flag("--json", "Print the result as JSON", console.json);
  arguments.flag("-q,--quiet", "No progress or notes", console.quiet);
}

void add_data_flags(Arguments& arguments, ReadOptions& options, Compute& compute, Console& console) {
  arguments.group("Reading tables (the layout is detected where it is not given)");
  arguments.text("--encoding", "NAME", "Of the text, such as windows-1252 or utf-16 [UTF-8]", options.encoding);
  arguments.text("--sheet", "NAME", "Of an .xlsx workbook, by name or by place from 1 [the only one with a table]",
                 options.sheet);
  arguments.option("--skip", "N", "Lines to pass over at the top",
                   [&](const std::string& text) { options.skip = parse_count("--skip", text, SIZE_MAX); });
  arguments.option("--skip-footer", "N", "Lines to pass over at the bottom", [&](const std::string& text) {
    options.skip_footer = parse_count("--skip-footer", text, SIZE_MAX);
  });
  arguments.option("--columns", "a,b,c", "Names for the columns [the header's, or c1, c2, ...]",
                   [&](const std::string& text) { options.columns = split(text, ','); });
  arguments.option("--delimiter", "CHAR", "What separates cells: a character, tab or space",
                   [&](const std::string& text) { options.delimiter = parse_delimiter(text); });
  arguments.choice("--decimal", "The decimal mark", options.decimal, {{".", '.'}, {",", ','}});
  arguments.choice("--header", "Whether the first row holds names", options.header, {{"yes", true}, {"no", false}});
  arguments.choice("--day-first", "Whether 01/02/2024 is in February", options.day_first,
                   {{"yes", true}, {"no", false}});
  arguments.option(
      "--na", "a,b", "More cells that mean a missing value, such as '***,-99.99'",
      [&](const std::string& text) { std::ranges::move(split(text, ','), std::back_inserter(options.na)); });
  arguments.flag("--na-is-text", "Take NA among text as a category, not as a missing value", options.na_is_text);
  add_common_flags(arguments, compute, console, &options);
}

Table read_noisily(const std::string& path, const ReadOptions& options, Console& console) {
  Table table = read_table(path, options);
  const auto is_one_number = [](const std::string& whole, const std::string& part) {
    return text_number(whole + "." + part).has_value();
  };
  if (table.conventions.decimal == ',' && std::ranges::adjacent_find(options.na, is_one_number) != options.na.end())
    throw OptionError("in --na a comma parts the list, so write each number with a point, as in -99.99 or 99.0.");
  console.notes(table.notes);
  return table;
}

void check_format(const std::string& output, const std::string& format) {
  constexpr std::array others{".gz",  ".zip", ".npy",  ".npz", ".xlsx", ".xls", ".parquet", ".json",
                              ".png", ".jpg", ".jpeg", ".pdf", ".nii",  ".tif", ".tiff"};
  const std::string extension = lower_case(fs::path(output).extension().string());
  if (std::ranges::find(others, extension) == others.end()) return;
  throw OptionError(output + " would hold " + format + ", not what " + extension +
                    " promises. Give it another ending.");
}

void check_outputs(const std::vector<std::string>& outputs, std::vector<std::string> inputs) {
  std::erase_if(inputs, [](const std::string& path) { return path.empty(); });
  if (std::ranges::count(inputs, "-") > 1) throw OptionError("only one file can come from standard input.");
  std::ranges::replace(inputs, "-", "/dev/stdin");
  for (const std::string& output : outputs) {
    if (output.empty() || output == "-") continue;
    if (std::ranges::any_of(inputs, [&](const std::string& other) { return is_same_file(output, other); })) {
      throw OptionError(output + " is named twice, and writing it would destroy the other. Choose another output.");
    }
    check_writable(output);
    inputs.push_back(output);
  }
}

std::vector<std::string> possible_names(const ColumnList& list) {
  std::vector<std::string> names = list;
  for (const std::string& entry : list) std::ranges::move(split(entry, ','), std::back_inserter(names));
  return names;
}

}  // namespace kernfit::cli
