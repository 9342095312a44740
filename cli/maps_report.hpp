// The fits of many curves, for programs and for people. The maps are on the host.
#pragma once

#include "reports.hpp"

namespace kernfit::cli {

// `with_columns` adds every curve's numbers.
Json maps_json(const FitMaps& maps, bool with_columns);
// One line: how many curves ended in each way.
std::string maps_tally(const FitMaps& maps);
// "tau = 2.5 ± 0.01".
std::string shared_text(const FittedParameter& parameter);
std::string maps_summary(const FitMaps& maps);

}  // namespace kernfit::cli
