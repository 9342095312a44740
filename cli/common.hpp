// The flags and the output that all commands share.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "arguments.hpp"
#include "kernfit/kernfit.hpp"

namespace kernfit::cli {

using Json = nlohmann::ordered_json;

// Results go to standard output, and the rest to standard error.
struct Console {
  bool json = false;
  bool quiet = false;
  // What `notes` was given, shown or not, for the JSON.
  std::vector<std::string> all_notes;

  void note(const std::string& text) const;
  void notes(const std::vector<std::string>& texts);
};

void print(const std::string& text);
// A number that is not finite becomes null.
void print_json(const Json& value);
// An array for each column, under its name.
Json columns_json(const Table& table);
const char* precision_name(Precision precision);

void add_common_flags(Arguments& arguments, Compute& compute, Console& console);
// The same for a command that has no device to choose.
void add_host_flags(Arguments& arguments, int& threads, Console& console);
void add_table_flags(Arguments& arguments, ReadOptions& options);

// Every name that a list could mean, before there is a table to tell a comma in a name from one between names.
std::vector<std::string> possible_names(const ColumnList& list);

// Reads a table and shows its notes.
Table read_noisily(const std::string& path, const ReadOptions& options, Console& console);

// Throws if the ending of `output` names a well-known format that is not the one it would get.
void check_format(const std::string& output, const std::string& format);

// Throws unless each output can be written and is none of the other files. Empty paths are passed over.
void check_outputs(const std::vector<std::string>& outputs, std::vector<std::string> inputs);

}  // namespace kernfit::cli
