#include "fit/search/grid/job/checkpoint.hpp"

#include "core/atomic_file.hpp"
#include "core/format.hpp"
#include "io/input_bytes.hpp"
#include "io/sealed_json.hpp"
#include "kernfit/error.hpp"

namespace kernfit::fitting {
namespace {

constexpr io::SealedFormat checkpoint_format{"kernfit-sweep", 1, "a checkpoint of kernfit fit"};

}  // namespace

std::string encode_checkpoint(const SweepRecord& record) { return io::seal(describe(record), checkpoint_format); }

SweepRecord decode_checkpoint(std::string_view text, const SweepJob& job, Shard shard) {
  SweepRecord record = read_record(io::unseal(text, checkpoint_format));
  if (const std::string other = difference(record.job, job); !other.empty()) throw InputError("it is for " + other);
  if (record.shard.number != shard.number || record.shard.count != shard.count) {
    throw InputError(record.shard.count == 1
                         ? "it is for the whole grid"
                         : formatted("it is for --shard {}/{}", record.shard.number, record.shard.count));
  }
  // The names may have lost bytes that are not UTF-8.
  record.job = job;
  return record;
}

std::optional<SweepRecord> load_checkpoint(const std::filesystem::path& path, const SweepJob& job, Shard shard) {
  std::error_code absent;
  if (std::filesystem::file_size(path, absent) == 0 || absent) return std::nullopt;
  const std::string text(io::read_bytes(path));
  try {
    return decode_checkpoint(text, job, shard);
  } catch (const InputError& error) {
    throw InputError(
        formatted("{} cannot be resumed: {}. Name another --checkpoint.", io::source_name(path), error.what()));
  }
}

void save_checkpoint(const std::filesystem::path& path, const SweepRecord& record) {
  write_file(path, encode_checkpoint(record));
}

}  // namespace kernfit::fitting
