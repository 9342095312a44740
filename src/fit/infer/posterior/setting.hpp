// What is to be sampled: a fit's problem with its unknown sigmas as more parameters, and the priors.
#pragma once

#include "fit/infer/posterior/folding.hpp"
#include "fit/problem/assembly.hpp"
#include "fit/search/shared_rival.hpp"

namespace kernfit::fitting::sampling {

// Where the size of a response's noise comes from.
struct Noise {
  enum class Kind {
    known,
    // From the parameters, by the problem's `spread`.
    fitted,
    // One more parameter is its sigma.
    own,
    // One more parameter multiplies the given sigmas of all such responses.
    scaled
  };
  Kind kind = Kind::known;
  // Of that parameter.
  std::string name;
  // What the response has been divided by.
  double unit = 1;
};

// For each response. `has_sigma` may come from a stack of them.
std::vector<Noise> noise_of(const Dataset& data, bool has_sigma, const FitOptions& options);
Noise single_noise(bool has_sigma, const FitOptions& options);

// Throws OptionError for a prior that names neither a parameter nor a sigma, or if there is nothing to sample.
void check_prior_names(const std::vector<Axis>& axes, const std::vector<Noise>& noise, const FitOptions& options);

struct Setting {
  // `responses` has each row's, and may be empty if there is one. Where there are several `curves`, which are as
  // `Plan`'s groups, the `together` parameters are common to them, and then so are the added sigmas. `answers` are the
  // fits of a few, the best first. Throws OptionError for too many parameters.
  Setting(const Assembly& fitted, std::vector<u64> curves, std::vector<int> together, const std::vector<Noise>& noise,
          std::span<const double> responses, const FitOptions& options, const std::vector<Values>& answers);

  // It has no blocks, and beside its model is what maths/likelihood.hpp needs.
  Problem problem;
  // The fit's, then the added sigmas.
  std::vector<Axis> axes;
  std::vector<std::string> derived_names;
  std::vector<u64> groups;
  std::vector<int> shared;
  std::vector<SharedRival> shared_rivals;
  Priors priors;
  Folding folding;
  // For each response, its added sigma or -1.
  std::vector<int> sigmas;
  // With errors in x or a covariance matrix, only a `Model` of this gives the residuals.
  std::optional<Problem> correlated;

  // The curves' own frequencies and places, and how many are frequencies.
  std::vector<int> spread;
  int frequencies = 0;
  // For a fit of one curve, each of the fit's values in its standard errors. Otherwise empty.
  Values scores;

  // The parameters that each curve samples for itself.
  std::vector<int> own_parameters() const;
  // With each parameter that has a prior moved to that prior's typical value.
  Values at_priors(Values values) const;
  // The longest, as a problem of its own.
  Problem one_curve() const;
  // Some of its rows, with nothing beside the model.
  Problem sample() const;

 private:
  void add_sigmas(const std::vector<Noise>& noise, bool is_shared);
  void find_spread_parameters();
  void add_weights(const Problem& fitted, const std::vector<Noise>& noise, std::span<const double> responses);
};

// The sigma that leaves this cost over so many degrees of freedom.
double likely_sigma(const FitOptions& options, double cost, double freedom);

}  // namespace kernfit::fitting::sampling
