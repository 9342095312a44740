// The flags and the output that all commands share.
#pragma once

#include <string>
#include <vector>

#include "arguments.hpp"
#include "reports.hpp"

namespace kernfit::cli {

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
void print_json(const Json& value);

void add_common_flags(Arguments& arguments, Compute& compute, Console& console, ReadOptions* reading = nullptr);
// The same for a command that has no device to choose.
void add_host_flags(Arguments& arguments, int& threads, Console& console, ReadOptions* reading = nullptr);
// The common flags, after those for reading tables.
void add_data_flags(Arguments& arguments, ReadOptions& options, Compute& compute, Console& console);

// Every name that a list could mean, before there is a table to tell a comma in a name from one between names.
std::vector<std::string> possible_names(const ColumnList& list);

// Reads a table and shows its notes.
Table read_noisily(const std::string& path, const ReadOptions& options, Console& console);

// Throws if the ending of `output` names a well-known format that is not the one it would get.
void check_format(const std::string& output, const std::string& format);

// Throws unless each output can be written and is none of the other files. Empty paths are passed over.
void check_outputs(const std::vector<std::string>& outputs, std::vector<std::string> inputs);

}  // namespace kernfit::cli
