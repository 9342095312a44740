// Every later release must open what this writes, so the names here never change.
#include "fit/search/grid/job/shard_file.hpp"

#include <algorithm>

#include "core/atomic_file.hpp"
#include "core/format.hpp"
#include "io/conventions_json.hpp"
#include "io/input_bytes.hpp"
#include "io/sealed_json.hpp"
#include "kernfit/error.hpp"

namespace kernfit::fitting {
namespace {

using nlohmann::json;

constexpr io::SealedFormat shard_format{"kernfit-shard", 1, "a shard, as kernfit fit --shard writes"};

json describe_table(const Table& table, const Dataset& data) {
  json columns = json::array();
  const auto add = [&](const Column& column, const std::vector<double>& values) {
    columns.push_back({{"name", column.name}, {"is_date", column.is_date}, {"values", values}});
  };
  for (std::size_t at = 0; at < data.columns.size(); ++at) add(*data.binding.columns[at], data.columns[at]);
  std::vector<std::size_t> lines;
  for (const std::size_t row : data.rows) {
    if (row < table.lines.size()) lines.push_back(table.lines[row]);
  }
  std::vector<std::string> notes = table.notes;
  notes.insert(notes.end(), data.notes.begin(), data.notes.end());
  return {{"source", table.source},
          {"columns", std::move(columns)},
          {"lines", lines},
          {"conventions", io::describe(table.conventions, data.binding.column_names)},
          {"dropped_rows", data.dropped_rows},
          {"notes", notes}};
}

void read_table_into(const json& entry, ShardFile& shard) {
  Table& table = shard.table.emplace(Table{.source = entry.at("source"),
                                           .lines = entry.at("lines"),
                                           .conventions = io::read_conventions(entry.at("conventions"))});
  for (const json& column : entry.at("columns")) {
    table.columns.push_back(Column::of_numbers(column.at("name"), column.at("values")));
    table.columns.back().is_date = column.at("is_date");
  }
  shard.dropped_rows = entry.at("dropped_rows");
  shard.notes = entry.at("notes");
}

ShardFile decode(const json& object) try {
  const json& polish = object.at("polish");
  ShardFile shard{{.record = read_record(object), .device = object.at("device"), .seconds = object.at("seconds")}};
  const SweepRecord& record = shard.swept.record;
  shard.options = {.sigma = object.at("sigma"),
                   .relative_sigma = polish.at("relative_sigma"),
                   .loss = record.job.loss,
                   .huber_delta = record.job.huber_delta,
                   .top = record.job.top,
                   .polish = polish.at("wanted"),
                   .profile = polish.at("profile"),
                   .confidence = polish.at("confidence")};
  if (record.shard.number == 1) read_table_into(object.at("table"), shard);
  if (!record.remaining.empty()) throw InputError("it is not finished");
  return shard;
} catch (const json::exception&) {
  throw InputError("it is damaged");
}

}  // namespace

void write_shard(const std::filesystem::path& path, const SweepResult& swept, const FitOptions& options,
                 const Table& table, const Dataset& data) {
  json object = describe(swept.record);
  object["device"] = swept.device;
  object["seconds"] = swept.seconds;
  object["sigma"] = options.sigma;
  object["polish"] = {{"wanted", options.polish},
                      {"relative_sigma", options.relative_sigma},
                      {"profile", options.profile},
                      {"confidence", options.confidence}};
  if (swept.record.shard.number == 1) object["table"] = describe_table(table, data);
  write_file(path, io::seal(object, shard_format));
}

ShardFile read_shard(const std::filesystem::path& path) {
  const std::string text(io::read_bytes(path));
  try {
    return decode(io::unseal(text, shard_format));
  } catch (const InputError& error) {
    throw InputError(formatted("{} cannot be merged: {}.", io::source_name(path), error.what()));
  }
}

}  // namespace kernfit::fitting
