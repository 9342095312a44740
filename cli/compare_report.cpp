#include "compare_report.hpp"

#include "core/format.hpp"
#include "core/text.hpp"

namespace kernfit::cli {

Json comparison_json(const Comparison& comparison, const std::vector<Curve>& fits,
                     const std::vector<std::string>& names) {
  Json report{
      {"fits", Json::array()}, {"f_test", nullptr}, {"likelihood_ratio_test", nullptr}, {"notes", comparison.notes}};
  for (const Comparison::Entry& entry : comparison.ranking) {
    report["fits"].push_back({{"name", names[entry.index]},
                              {"formula", fits[entry.index].formula().text()},
                              {"parameters", entry.parameters},
                              {"cost", entry.cost},
                              {"aicc", entry.aicc},
                              {"delta_aicc", entry.delta_aicc},
                              {"weight", entry.weight},
                              {"bic", entry.bic}});
  }
  if (!comparison.test) return report;
  const auto& [kind, statistic, extra, freedom, p] = *comparison.test;
  if (kind == Comparison::Test::Kind::f) {
    report["f_test"] = {{"f", statistic}, {"extra_parameters", extra}, {"degrees_of_freedom", freedom}, {"p", p}};
  } else {
    report["likelihood_ratio_test"] = {{"chi_square", statistic}, {"extra_parameters", extra}, {"p", p}};
  }
  return report;
}

std::string comparison_summary(const Comparison& comparison, const std::vector<std::string>& names) {
  Cells rows{{"fit", "parameters", "cost", "AICc", "ΔAICc", "weight", "BIC"}};
  for (const auto& [index, parameters, cost, aicc, bic, delta, weight] : comparison.ranking) {
    rows.push_back({names[index], std::to_string(parameters), formatted("{:.7g}", cost), formatted("{:.2f}", aicc),
                    formatted("{:.2f}", delta), formatted("{:.3f}", weight), formatted("{:.2f}", bic)});
  }
  if (!comparison.test) return aligned(rows);
  const auto& [kind, statistic, extra, freedom, p] = *comparison.test;
  const std::string test =
      kind == Comparison::Test::Kind::f
          ? formatted("F-test of {}: F({}, {})", count_of(extra, "extra parameter"), extra, freedom)
          : formatted("Likelihood-ratio test of {}: chi-square", count_of(extra, "extra parameter"));
  return formatted("{}\n{} = {:.5g}, p = {:.3g}. It holds if the smaller model is a case of the larger.\n",
                   aligned(rows), test, statistic, p);
}

}  // namespace kernfit::cli
