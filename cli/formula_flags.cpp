#include "formula_flags.hpp"

#include "core/format.hpp"
#include "core/text.hpp"

namespace kernfit::cli {
namespace {

// As --param takes it, so that a search can be repeated.
std::string axis_text(const Axis& axis) {
  if (!axis.values.empty()) return axis.name + "=" + joined(axis.values, ",");
  return formatted("{}={}:{}:{}{}", axis.name, number_text(axis.low), number_text(axis.high), axis.count,
                   axis.log ? ":log" : "");
}

}  // namespace

void FormulaFlags::add_to(Arguments& arguments, const std::string& model_help, const std::string& axis_help) {
  arguments.text("--model", "FORMULA", model_help, model);
  arguments.option("--param", "AXIS", axis_help,
                   [this](const std::string& text) { axes.push_back(Axis::parse(text)); });
}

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

std::string with_commas(std::uint64_t number) {
  std::string digits = std::to_string(number);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return digits;
}

}  // namespace kernfit::cli
