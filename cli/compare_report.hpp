#pragma once

#include "reports.hpp"

namespace kernfit::cli {

// `names` are for the fits.
Json comparison_json(const Comparison& comparison, const std::vector<Curve>& fits,
                     const std::vector<std::string>& names);
std::string comparison_summary(const Comparison& comparison, const std::vector<std::string>& names);

}  // namespace kernfit::cli
