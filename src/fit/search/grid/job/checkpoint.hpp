// A sweep's checkpoint. docs/stored-files.md describes the format.
#pragma once

#include <filesystem>

#include "fit/search/grid/job/record.hpp"

namespace kernfit::fitting {

// Unset if the path is empty, or there is nothing there yet. Throws InputError unless it is of this job and shard.
std::optional<SweepRecord> load_checkpoint(const std::filesystem::path& path, const SweepJob& job, Shard shard);
void save_checkpoint(const std::filesystem::path& path, const SweepRecord& record);

std::string encode_checkpoint(const SweepRecord& record);
// Throws InputError, whose message is a clause.
SweepRecord decode_checkpoint(std::string_view text, const SweepJob& job, Shard shard);

}  // namespace kernfit::fitting
