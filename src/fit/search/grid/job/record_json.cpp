// A record as checkpoints and shards store it. Every later release must open those, so the names here never change.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/format.hpp"
#include "core/require.hpp"
#include "fit/problem/fit_options.hpp"
#include "fit/search/grid/job/record.hpp"
#include "kernfit/error.hpp"

namespace kernfit::fitting {
namespace {

using nlohmann::json;

constexpr std::array precision_names{"mixed", "f32", "f64"};

template <class Choice, std::size_t Count>
Choice read_choice(const json& name, const std::array<const char*, Count>& names) {
  const auto found = std::ranges::find(names, name.get<std::string>());
  require<InputError>(found != names.end(), "it is damaged");
  return static_cast<Choice>(found - names.begin());
}

json describe(const std::vector<Axis>& axes) {
  json entries = json::array();
  for (const Axis& axis : axes) {
    entries.push_back(axis.values.empty() ? json{{"name", axis.name},
                                                 {"low", axis.low},
                                                 {"high", axis.high},
                                                 {"count", axis.count},
                                                 {"log", axis.log}}
                                          : json{{"name", axis.name}, {"values", axis.values}});
  }
  return entries;
}

Axis read_axis(const json& entry) {
  if (entry.contains("values")) return {.name = entry.at("name"), .values = entry.at("values")};
  return {entry.at("name"), entry.at("low"), entry.at("high"), entry.at("count"), entry.at("log")};
}

// As a file would hold it, which mends text that is not UTF-8.
std::string as_stored(const json& value) { return value.dump(-1, ' ', false, json::error_handler_t::replace); }

void check(const SweepRecord& record) {
  require<InputError>(record.counts.size() == record.job.axes.size() && !record.counts.empty() && record.job.top > 0,
                      "it is damaged");
  require<InputError>(
      record.shard.number >= 1 && record.shard.number <= record.shard.count && record.shard.count <= most_shards,
      "it is damaged");
  const Grid grid = record.grid();
  const grid::Box whole = grid::whole(grid);
  require<InputError>(whole.counts == record.counts && record.evaluated <= grid.size(), "it is damaged");
  u64 unaccounted = grid.size() - record.evaluated;
  for (const grid::Box& box : record.remaining) {
    require<InputError>(box.firsts.size() == whole.counts.size() && box.counts.size() == whole.counts.size(),
                        "it is damaged");
    require<InputError>(overlap(box, whole) == box && box.points() > 0 && box.points() <= unaccounted, "it is damaged");
    unaccounted -= box.points();
  }
  require<InputError>(
      std::ranges::all_of(record.best, [&](const GridPoint& point) { return point.index < grid.size(); }),
      "it is damaged");
}

}  // namespace

std::string difference(const SweepJob& found, const SweepJob& wanted) {
  if (as_stored(found.formula) != as_stored(wanted.formula)) return "another formula";
  if (as_stored(describe(found.axes)) != as_stored(describe(wanted.axes))) return "another grid";
  if (found.data_checksum != wanted.data_checksum) return "other data";
  if (found.loss != wanted.loss) return formatted("--loss {}", loss_names.at(static_cast<std::size_t>(found.loss)));
  if (found.huber_delta != wanted.huber_delta) return formatted("--huber-delta {}", found.huber_delta);
  return found.top != wanted.top ? formatted("--top {}", found.top) : "";
}

json describe(const SweepRecord& record) {
  json remaining = json::array();
  for (const grid::Box& box : record.remaining) remaining.push_back({{"first", box.firsts}, {"count", box.counts}});
  json best = json::array();
  for (const GridPoint& point : record.best) best.push_back({{"index", point.index}, {"cost", point.cost}});
  const SweepJob& job = record.job;
  return {
      {"formula", job.formula},
      {"axes", describe(job.axes)},
      {"data", job.data_checksum},
      {"loss", loss_names.at(static_cast<std::size_t>(job.loss))},
      {"huber_delta", job.huber_delta},
      {"top", job.top},
      {"counts", record.counts},
      {"shard", record.shard.number},
      {"shards", record.shard.count},
      {"remaining", remaining},
      {"evaluated", record.evaluated},
      {"best", best},
      {"precision", record.precision ? json(precision_names.at(static_cast<std::size_t>(*record.precision))) : json()},
      {"warnings", record.warnings}};
}

SweepRecord read_record(const json& object) try {
  // Without the type's name, GCC 12 destroys the job twice if a later member throws.
  SweepRecord record{.job = SweepJob{.formula = object.at("formula"),
                                     .data_checksum = object.at("data"),
                                     .loss = read_choice<FitLoss>(object.at("loss"), loss_names),
                                     .huber_delta = object.at("huber_delta"),
                                     .top = object.at("top")},
                     .counts = object.at("counts"),
                     .shard = {object.at("shard"), object.at("shards")},
                     .evaluated = object.at("evaluated"),
                     .warnings = object.at("warnings")};
  for (const json& entry : object.at("axes")) record.job.axes.push_back(read_axis(entry));
  for (const json& entry : object.at("remaining")) record.remaining.push_back({entry.at("first"), entry.at("count")});
  for (const json& entry : object.at("best")) record.best.push_back({entry.at("index"), entry.at("cost")});
  if (!object.at("precision").is_null())
    record.precision = read_choice<Precision>(object.at("precision"), precision_names);
  check(record);
  return record;
} catch (const json::exception&) {
  throw InputError("it is damaged");
} catch (const OptionError&) {
  throw InputError("it is damaged");
}

}  // namespace kernfit::fitting
