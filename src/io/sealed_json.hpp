// A JSON object on one line, with its format's name and version and a checksum. docs/stored-files.md describes it.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace kernfit::io {

struct SealedFormat {
  const char* name;
  int version;
  // For messages, as in "a shard".
  const char* description;
};

std::string seal(const nlohmann::json& object, const SealedFormat& format);
// Throws InputError, whose message is a clause such as "it is damaged".
nlohmann::json unseal(std::string_view text, const SealedFormat& format);

}  // namespace kernfit::io
