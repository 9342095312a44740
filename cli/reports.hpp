// What the reports share. They only make text, so that the Python package can use them too.
#pragma once

#include <nlohmann/json.hpp>

#include "kernfit/kernfit.hpp"

namespace kernfit::cli {

using Json = nlohmann::ordered_json;
using Cells = std::vector<std::vector<std::string>>;

// A number that is not finite becomes null.
std::string json_text(const Json& value);
// An array for each column, under its name.
Json columns_json(const Table& table);
Json axes_json(const std::vector<Axis>& axes);
const char* precision_name(Precision precision);
// Each column as wide as its widest cell.
std::string aligned(const Cells& rows, const std::string& indent = "");
// 1,000,000.
std::string with_commas(std::uint64_t number);

}  // namespace kernfit::cli
