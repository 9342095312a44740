// What `kernfit tune` prints. `model_path` is empty if no model was saved.
#pragma once

#include "reports.hpp"

namespace kernfit::cli {

Json tuning_json(const TuneResult& result, const std::string& model_path);
// With the first `top` trials.
std::string tuning_summary(const TuneResult& result, std::size_t top, const std::string& model_path);

}  // namespace kernfit::cli
