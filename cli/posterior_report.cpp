#include "posterior_report.hpp"

#include <algorithm>
#include <cmath>

#include "core/format.hpp"

namespace kernfit::cli {

Json posterior_json(const std::vector<PosteriorValue>& values) {
  Json object = Json::object();
  for (const PosteriorValue& own : values) {
    object[own.name] = {{"mean", own.mean}, {"sd", own.sd},   {"q05", own.q05},  {"q50", own.q50},
                        {"q95", own.q95},   {"ess", own.ess}, {"rhat", own.rhat}};
  }
  return object;
}

std::string posterior_table(const std::vector<PosteriorValue>& values) {
  Cells rows{{"", "mean", "sd", "5%", "50%", "95%", "ESS", "R-hat"}};
  for (const PosteriorValue& own : values) {
    // With enough digits to show the spread.
    const double needed = own.sd > 0 && own.mean != 0 ? std::log10(std::abs(own.mean) / own.sd) + 3 : 0;
    const int digits = static_cast<int>(std::clamp(needed, 4.0, 13.0));
    const auto figure = [](double value, int shown) {
      return std::isnan(value) ? "-" : formatted("{:.{}g}", value, shown);
    };
    rows.push_back({own.name, figure(own.mean, digits), figure(own.sd, 4), figure(own.q05, digits),
                    figure(own.q50, digits), figure(own.q95, digits), figure(std::round(own.ess), 9),
                    std::isnan(own.rhat) ? "-" : formatted("{:.3f}", own.rhat)});
  }
  return aligned(rows, "  ");
}

std::string posterior_summary(const Posterior& posterior, double seconds) {
  if (posterior.status != PosteriorStatus::converged) {
    constexpr std::array reasons{"", "the chains did not mix", "it is improper", "it was interrupted"};
    return formatted("\nNO POSTERIOR: {}.\n", reasons.at(static_cast<std::size_t>(posterior.status)));
  }
  return formatted("\nPosterior: {} chains of {} draws, {:.2f} s on {}\n{}", with_commas(posterior.chains),
                   with_commas(posterior.draws), seconds, posterior.device, posterior_table(posterior.values));
}

}  // namespace kernfit::cli
