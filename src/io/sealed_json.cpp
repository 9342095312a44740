#include "io/sealed_json.hpp"

#include "core/checksum.hpp"
#include "io/encoding.hpp"
#include "io/json_depth.hpp"
#include "kernfit/error.hpp"

namespace kernfit::io {
namespace {

using nlohmann::json;

constexpr std::string_view checksum_key = R"(,"checksum":")";

}  // namespace

std::string seal(const json& object, const SealedFormat& format) {
  std::string fields = object.dump(-1, ' ', false, json::error_handler_t::replace);
  fields.front() = ',';
  fields.pop_back();
  const std::string text = formatted(R"({{"format":"{}","format_version":{}{})", format.name, format.version, fields);
  return formatted("{}{}{}\"}}\n", text, checksum_key, Checksum().add(text).text());
}

json unseal(std::string_view text, const SealedFormat& format) {
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  // The start tells a damaged file of this kind from a file of another.
  const std::size_t name_place = text.substr(0, 64).find(formatted("\"{}\"", format.name));
  if (name_place == std::string_view::npos) throw InputError(formatted("it is not {}", format.description));
  json object = is_too_deep(text) ? json() : json::parse(text, nullptr, false);
  if (!object.is_object()) throw InputError("it is damaged or cut short");
  if (const json version = object.value("format_version", json()); version.is_number() && version > format.version) {
    throw InputError(formatted("its format is version {}, which needs a newer kernfit", version.dump()));
  }
  if (object.value("checksum", json()) != Checksum().add(text.substr(0, text.rfind(checksum_key))).text()) {
    throw InputError("it is damaged, or has been edited");
  }
  return object;
}

}  // namespace kernfit::io
