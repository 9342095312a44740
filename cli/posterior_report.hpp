// A posterior as text and as JSON.
#pragma once

#include "reports.hpp"

namespace kernfit::cli {

Json posterior_json(const std::vector<PosteriorValue>& values);
// A row for each value, under a heading.
std::string posterior_table(const std::vector<PosteriorValue>& values);
std::string posterior_summary(const Posterior& posterior, double seconds);

}  // namespace kernfit::cli
