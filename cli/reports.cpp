#include "reports.hpp"

#include "core/format.hpp"
#include "core/text.hpp"
#include "mlp/options/names.hpp"

namespace kernfit::cli {
namespace {

// As --param takes it, so that a search can be repeated.
std::string axis_text(const Axis& axis) {
  if (!axis.values.empty()) return axis.name + "=" + joined(axis.values, ",");
  return formatted("{}={}:{}:{}{}", axis.name, number_text(axis.low), number_text(axis.high), axis.count,
                   axis.log ? ":log" : "");
}

}  // namespace

std::string json_text(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

Json columns_json(const Table& table) {
  Json columns = Json::object();
  for (const Column& column : table.columns) {
    Json values = column.numbers;
    for (const std::int32_t code : column.codes) {
      values.push_back(code == Column::missing_code ? Json() : Json(column.labels[code]));
    }
    columns[column.name] = std::move(values);
  }
  return columns;
}

const char* precision_name(Precision precision) { return mlp::name_in(mlp::precision_names, precision); }

Json axes_json(const std::vector<Axis>& axes) {
  Json list = Json::array();
  for (const Axis& axis : axes) {
    Json& entry = list.emplace_back(Json{{"name", axis.name},
                                         {"lo", axis.at(0)},
                                         {"hi", axis.at(axis.size() - 1)},
                                         {"count", axis.size()},
                                         {"log", axis.log && axis.values.empty()},
                                         {"param", axis_text(axis)}});
    if (!axis.values.empty()) entry["values"] = axis.values;
  }
  return list;
}

std::string aligned(const Cells& rows, const std::string& indent) {
  const auto width_of = [](const std::string& cell) {
    return static_cast<std::size_t>(std::ranges::count_if(cell, [](char byte) { return (byte & 0xC0) != 0x80; }));
  };
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t at = 0; at < row.size(); ++at) widths[at] = std::max(widths[at], width_of(row[at]));
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line = indent;
    for (std::size_t at = 0; at < row.size(); ++at)
      line += row[at] + std::string(widths[at] + 2 - width_of(row[at]), ' ');
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

std::string with_commas(std::uint64_t number) {
  std::string digits = std::to_string(number);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return digits;
}

}  // namespace kernfit::cli
