// Ranking fits of the same data.
#include "kernfit/compare.hpp"

#include <algorithm>
#include <cmath>

#include "core/require.hpp"
#include "core/text.hpp"
#include "fit/infer/distributions.hpp"
#include "fit/infer/measures.hpp"
#include "fit/problem/fit_options.hpp"
#include "fit/report/curve_data.hpp"

namespace kernfit {
namespace fitting {
namespace {

void check_comparable(const CurveData& fit, const std::string& name, const CurveData& first,
                      const std::string& first_name) {
  const CurveData::Measures& own = fit.measures;
  require<InputError>(!own.data_checksum.empty(),
                      "{} was saved by kernfit 0.1, which kept no record of its data. Fit it again.", name);
  require<InputError>(
      fit.rows == first.rows,
      "{} and {} are fits of different data: they have {} and {} rows. Fit the same rows, with --where if need be.",
      first_name, name, first.rows, fit.rows);
  const bool has_same_trials = own.loss != FitLoss::binomial || own.loss != first.measures.loss ||
                               own.sigma_checksum == first.measures.sigma_checksum;
  require<InputError>(
      own.data_checksum == first.measures.data_checksum && has_same_trials,
      "{} and {} are fits of different data: their responses have other values. Note that y and log(y) differ.",
      first_name, name);
  require<InputError>(own.loss == first.measures.loss,
                      "{} has --loss {} and {} has --loss {}, so their costs cannot be compared.", first_name,
                      loss_name(first.measures.loss), name, loss_name(own.loss));
  require<InputError>(own.loss != FitLoss::huber,
                      "--loss huber is no likelihood, so {} has no AICc. Use --loss absolute or cauchy.", name);
  require<InputError>(fit.rows > own.parameters + own.estimated_sigmas + 1,
                      "{} has too few rows for its {} to have an AICc.", name, count_of(own.parameters, "parameter"));
}

bool has_same_sigmas(const CurveData& a, const CurveData& b) {
  return a.measures.sigma == b.measures.sigma && a.measures.sigma_checksum == b.measures.sigma_checksum &&
         a.measures.delta == b.measures.delta &&
         (a.measures.sigma != SigmaUse::likelihood || a.noise.sigmas == b.noise.sigmas);
}

// With `is_whole`, from the whole likelihood, and counting estimated sigmas as parameters.
Comparison::Entry entry_of(const CurveData& fit, std::size_t index, bool is_whole) {
  const CurveData::Measures& own = fit.measures;
  Comparison::Entry entry{index, own.parameters, fit.cost, own.aicc, own.bic};
  if (is_whole) {
    entry.parameters += own.estimated_sigmas;
    const auto count = static_cast<double>(entry.parameters);
    entry.aicc = 2 * own.nll + 2 * count + small_sample_penalty(fit.rows, entry.parameters);
    entry.bic = 2 * own.nll + count * std::log(static_cast<double>(fit.rows));
  }
  // An exact fit, which a file stores as null.
  if (std::isnan(entry.aicc)) entry.aicc = entry.bic = -INFINITY;
  return entry;
}

Comparison::Test test_of(const CurveData& small, const CurveData& large, std::size_t extra, bool is_whole) {
  const auto top = static_cast<double>(extra);
  const SigmaUse use = large.measures.sigma;
  const double gain = std::max(2 * (small.measures.nll - large.measures.nll), 0.0);
  if (is_whole || use == SigmaUse::poisson || use == SigmaUse::binomial || use == SigmaUse::likelihood)
    return {Comparison::Test::Kind::likelihood_ratio, gain, extra, 0, chi_square_tail(gain, top)};
  const std::size_t freedom = large.rows - large.measures.parameters;
  // Several responses, each in its own sigma, always have the same cost.
  const double excess = large.measures.estimated_sigmas > 1 ? std::expm1(gain / static_cast<double>(large.rows))
                        : small.cost <= large.cost          ? 0
                                                            : small.cost / large.cost - 1;
  const double f = excess * static_cast<double>(freedom) / top;
  return {Comparison::Test::Kind::f, f, extra, freedom, f_tail(f, top, static_cast<double>(freedom))};
}

}  // namespace
}  // namespace fitting

Comparison compare(const std::vector<Curve>& fits, const std::vector<std::string>& names) {
  using namespace fitting;
  require<OptionError>(fits.size() > 1, "a comparison needs two fits or more.");
  const auto name_of = [&](std::size_t at) { return at < names.size() ? names[at] : formatted("fit {}", at + 1); };
  const auto data_of = [&](std::size_t at) -> const CurveData& { return CurveData::of(fits[at]); };
  Comparison comparison;
  bool is_whole = false;
  for (std::size_t at = 0; at < fits.size(); ++at) {
    check_comparable(data_of(at), name_of(at), data_of(0), name_of(0));
    is_whole |= !has_same_sigmas(data_of(at), data_of(0));
    if (data_of(at).status != "converged")
      comparison.notes.push_back(formatted("the status of {} was {}.", name_of(at), in_quotes(data_of(at).status)));
  }
  if (is_whole) {
    comparison.notes.emplace_back(
        "the fits have different sigmas, so AICc and BIC are those of the whole likelihood, and an "
        "estimated sigma counts as a parameter.");
  }
  std::vector<Comparison::Entry>& ranking = comparison.ranking;
  for (std::size_t at = 0; at < fits.size(); ++at) ranking.push_back(entry_of(data_of(at), at, is_whole));
  std::ranges::stable_sort(ranking, {},
                           [](const Comparison::Entry& entry) { return std::pair(entry.aicc, entry.parameters); });
  double total = 0;
  for (Comparison::Entry& entry : ranking) {
    entry.delta_aicc = entry.aicc == ranking[0].aicc ? 0 : entry.aicc - ranking[0].aicc;
    total += entry.weight = std::exp(-entry.delta_aicc / 2);
  }
  for (Comparison::Entry& entry : ranking) entry.weight /= total;
  const auto [small, large] = std::ranges::minmax(ranking, {}, &Comparison::Entry::parameters);
  if (fits.size() == 2 && small.parameters < large.parameters && !is_robust(data_of(0).measures.loss))
    comparison.test =
        test_of(data_of(small.index), data_of(large.index), large.parameters - small.parameters, is_whole);
  return comparison;
}

}  // namespace kernfit
