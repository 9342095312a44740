// A fit's result, for programs and for people.
#pragma once

#include "common.hpp"

namespace kernfit::cli {

Json fit_json(const FitResult& result, const FitOptions& options);
std::string fit_summary(const FitResult& result, const FitOptions& options);

}  // namespace kernfit::cli
