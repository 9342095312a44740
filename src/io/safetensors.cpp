#include "io/safetensors.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <nlohmann/json.hpp>

#include "core/format.hpp"
#include "core/portable.hpp"
#include "io/json_depth.hpp"
#include "kernfit/error.hpp"

namespace kernfit::io {
namespace {

static_assert(std::endian::native == std::endian::little);
constexpr std::size_t length_bytes = sizeof(std::uint64_t);
constexpr const char* metadata_key = "__metadata__";
constexpr const char* truncated = "it is cut short. Copy it again, or train again.";

void check_header_size(std::uint64_t bytes) {
  if (bytes <= most_model_header_bytes) return;
  throw InputError(formatted("a model's names, categories and labels may take {} MiB, and this one's take more.",
                             most_model_header_bytes >> 20));
}

// The format allows no gaps, so the tensors with the widest elements go first. Then each is aligned for its type.
std::vector<const std::pair<const std::string, Tensor>*> in_file_order(const Safetensors& file) {
  std::vector<const std::pair<const std::string, Tensor>*> order;
  order.reserve(file.tensors.size());
  for (const auto& entry : file.tensors) order.push_back(&entry);
  std::ranges::stable_sort(order, std::greater(), [](const auto* entry) {
    const Tensor& tensor = entry->second;
    std::size_t elements = 1;
    for (const std::size_t extent : tensor.shape) elements *= extent;
    // An empty tensor is aligned only at the front.
    return elements == 0 ? SIZE_MAX : tensor.bytes.size() / elements;
  });
  return order;
}

Safetensors decode_tensors(const nlohmann::json& header, std::string_view data) {
  Safetensors file;
  std::size_t used = 0;
  for (const auto& [name, entry] : header.items()) {
    if (name == metadata_key) {
      entry.get_to(file.metadata);
      continue;
    }
    const auto [begin, end] = entry.at("data_offsets").get<std::pair<std::size_t, std::size_t>>();
    if (end > data.size()) throw InputError(truncated);
    // Checked as it goes, so that overlapping tensors cannot multiply the memory that a small file takes.
    used += end - begin;
    if (begin > end || used > data.size()) throw InputError("it is damaged: its tensors overlap.");
    file.tensors[name] = {entry.at("dtype").get<std::string>(), entry.at("shape").get<std::vector<std::size_t>>(),
                          std::string(data.substr(begin, end - begin))};
  }
  if (used != data.size()) throw InputError("it is damaged: it holds bytes that belong to no tensor.");
  return file;
}

}  // namespace

std::string encode_safetensors(const Safetensors& file) {
  nlohmann::json header{{metadata_key, file.metadata}};
  std::string data;
  for (const auto* entry : in_file_order(file)) {
    const auto& [name, tensor] = *entry;
    const std::size_t offset = data.size();
    header[name] = {
        {"dtype", tensor.dtype}, {"shape", tensor.shape}, {"data_offsets", {offset, offset + tensor.bytes.size()}}};
    data += tensor.bytes;
  }
  std::string text = header.dump();
  text.resize(round_up(text.size(), length_bytes), ' ');  // Aligns the tensors for readers that map the file.
  const std::uint64_t length = text.size();
  check_header_size(length);
  return std::string(reinterpret_cast<const char*>(&length), length_bytes) + text + std::move(data);
}

Safetensors decode_safetensors(std::string_view bytes) {
  if (bytes.empty()) throw InputError("it is empty.");
  if (bytes.size() <= length_bytes) throw InputError(truncated);
  if (bytes[length_bytes] != '{') throw InputError("it is not a safetensors file.");
  std::uint64_t length = 0;
  std::memcpy(&length, bytes.data(), length_bytes);
  bytes.remove_prefix(length_bytes);
  if (length > bytes.size()) throw InputError(truncated);
  check_header_size(length);
  if (is_too_deep(bytes.substr(0, length))) throw InputError("it is damaged: its header cannot be read.");
  try {
    return decode_tensors(nlohmann::json::parse(bytes.substr(0, length)), bytes.substr(length));
  } catch (const nlohmann::json::exception&) {
    throw InputError("it is damaged: its header cannot be read.");
  }
}

}  // namespace kernfit::io
