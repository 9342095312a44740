// Whether a curve's chains can be believed, and if not, why.
#pragma once

#include "fit/infer/posterior/target.hpp"

namespace kernfit::fitting::sampling {

struct Verdict {
  enum class Cause : unsigned char {
    none,
    interrupted,
    no_start,
    disagreement,
    many_modes,
    combined_modes,
    many_copies,
    shared_modes,
    underflow,
    unbounded_elsewhere,
    unbounded
  };
  Cause cause = Cause::interrupted;
  // The reported value that is most to blame.
  int culprit = 0;
  // If that is a shared one, at some of whose values the curves run off: their own that does.
  int escaped = 0;

  PosteriorStatus status() const;
  // Whether more steps could change it.
  bool is_final() const { return cause != Cause::disagreement && cause != Cause::many_modes; }
};

// From a curve's head alone, before its chains have run.
template <class Real>
Verdict first_verdict(const Sizes& sizes, const Real* head);

// After a round. If it `is_late`, chains that disagree in a flat direction are taken to be running off along it.
template <class Real>
Verdict judge(const Sizes& sizes, const Real* head, const Statistics<Real>* statistics, double ess, bool is_late);

// A warning about that value.
std::string explain(Verdict verdict, const Target& target, const PosteriorValue& value, double wanted_ess);

// Unset unless the posterior is nowhere near the fitted value.
std::optional<std::string> explain_distance(const PosteriorValue& value, double fitted);

template <class Real>
PosteriorValue value_of(std::string name, const Statistics<Real>& statistics, PosteriorStatus status) {
  const auto shown = [&](Real number) {
    return status == PosteriorStatus::converged ? static_cast<double>(number) : NAN;
  };
  const auto& [low, middle, high] = statistics.quantiles;
  return {std::move(name), shown(statistics.mean), shown(statistics.sd), shown(low), shown(middle),
          shown(high),     statistics.ess,         statistics.rhat};
}

}  // namespace kernfit::fitting::sampling
