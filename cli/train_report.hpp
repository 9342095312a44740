// What kernfit train prints when it ends.
#pragma once

#include "reports.hpp"

namespace kernfit::cli {

const char* task_name(Task task);
const char* metric_name(Task task);
Json metrics_json(const Metrics& metrics);
Json seconds_json(const TrainResult::Seconds& seconds);

Json training_json(const TrainResult& result, const std::string& model_path);
std::string training_summary(const TrainResult& result, const std::string& model_path);

}  // namespace kernfit::cli
