// A fit's result, for programs and for people.
#pragma once

#include "reports.hpp"

namespace kernfit::cli {

// By name.
Json values_json(const std::vector<FittedParameter>& values, bool has_intervals);
Json fit_json(const FitResult& result, const FitOptions& options);
std::string fit_summary(const FitResult& result, const FitOptions& options);

Json shard_json(const ShardResult& result, Shard shard, const std::string& path);
std::string shard_summary(const ShardResult& result, Shard shard, const std::string& path);

}  // namespace kernfit::cli
