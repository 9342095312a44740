// A fit's posterior distribution. docs/posteriors.md gives the method.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kernfit {

struct PosteriorOptions {
  /// Each as in "a ~ normal(1, 0.5)". It multiplies the flat prior over the parameter's range.
  std::vector<std::string> priors;
  /// The effective draws that are wanted of each value. The default is 1,000, and for many curves 200.
  std::optional<int> ess;
  std::uint64_t seed = 0;
};

enum class PosteriorStatus {
  /// Every R-hat is under 1.01, and there are enough effective draws.
  converged,
  not_mixed,
  /// A parameter has no bound, and neither the data nor a prior holds it.
  improper,
  interrupted,
};

std::string_view name_of(PosteriorStatus status);

/// All but `ess` and `rhat` are NaN unless the chains converged.
struct PosteriorValue {
  std::string name;
  double mean = 0;
  double sd = 0;
  double q05 = 0;
  double q50 = 0;
  double q95 = 0;
  /// The bulk effective sample size and the rank-normalised split R-hat, as ArviZ has them.
  double ess = 0;
  double rhat = 0;
  /// One chain after another. Only a single fit keeps them.
  std::vector<double> draws;
};

struct Posterior {
  PosteriorStatus status = PosteriorStatus::converged;
  /// The free parameters, then any sigmas that the residuals gave, then the derived values.
  std::vector<PosteriorValue> values;
  int chains = 0;
  /// Of each chain. 0 if there are none.
  int draws = 0;
  /// Where the chains ran: "cpu" or "cuda:N".
  std::string device;
};

/// A name that ends in .npz gets an array for each value, by chain and draw. Any other gets a table with the columns
/// `chain` and `draw`, and one for each value.
void write_draws(const Posterior& posterior, const std::filesystem::path& path);

}  // namespace kernfit
